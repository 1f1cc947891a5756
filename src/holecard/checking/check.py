"""`holecard.check`: play a home-made environment from outside, and say what is wrong with it."""

import copy
import time
import traceback
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import SkipValidation

from holecard._util.errors import InputError, short_repr
from holecard._util.modules import describe_error
from holecard._util.parallel import Progress
from holecard._util.validation import PathLike, Rounds, Seed, checked
from holecard.checking.adapter import Adapter, Calls, Unplayable, find_calls, possible_actions
from holecard.checking.analysis import Analysis, analyse, unreadable_finding
from holecard.checking.guard import AskedForInput, Stuck, seeded, supervised
from holecard.checking.play import Trace, hit_then_scripts, play, random_scripts
from holecard.checking.reading import Reading, Unreadable, infer_reading
from holecard.checking.result import Check, write_check
from holecard.checking.splits import find_split, split_scripts
from holecard.checking.steps import Finding, Steps, describe_round
from holecard.envs.counting import CountingEnv
from holecard.game.rules import Rules, RulesLike, read_rules
from holecard.readers.layout import Layout
from holecard.report.progress import with_progress_bar
from holecard.storage.folder import Folder

DEFAULT_ROUNDS = 200_000
MIN_ROUNDS, MAX_ROUNDS = 1_000, 10_000_000
DEFAULT_SECONDS = 60.0  # The limit on play, unless the number of rounds is given.
_PILOT_ROUNDS = 4_000  # With every action at random, to find the layout.
_TRIAL_ROUNDS = 60  # To reject a guess at the actions.
_SPLIT_SHARE = 0.25  # Of the rounds, in a game that has splits.
_FRESH_ROUNDS = 2_000  # Each in a new environment, to see whether a fault needs an earlier round.
_START_PATIENCE = 4  # A constructor may take this many times as long as a step.


class _Session:
    """The stages of one check: find the calls, the actions and the layout, then play and analyse.

    Args:
        make: Returns a new environment.
        rules: The rules that the user gave, if any.
        layout: What the user declared.
        rounds: The number of rounds to play, or None for the default.
        seed: The seed of the cards and of the actions.
        progress: Called with the rounds done and the rounds in all.
    """

    def __init__(
        self,
        make: Callable[[], Any],
        rules: Rules | None,
        layout: Layout,
        rounds: int | None,
        seed: int,
        progress: Progress | None,
    ) -> None:
        self.make, self.rules, self.layout, self.progress = make, rules, layout, progress
        self.rounds, self.seed = rounds or DEFAULT_ROUNDS, seed
        self.rng = np.random.default_rng([seed, 1])
        self.deadline = time.monotonic() + (np.inf if rounds else DEFAULT_SECONDS)
        self.traces: list[Trace] = []
        self.calls, self.name = Calls(), getattr(make, "__name__", "The environment")
        self.reading: Reading | None = None

    @property
    def played(self) -> int:
        """The number of rounds so far."""
        return sum(len(trace.starts) for trace in self.traces)

    def _new_env(self) -> Any:
        env = supervised(self.make, patience=_START_PATIENCE)
        base = getattr(env, "unwrapped", env)
        if hasattr(env, "num_envs") or isinstance(base, CountingEnv):
            raise InputError(
                "Give a single environment whose episode is one round, and not a vector of them "
                "or Counting-v0."
            )
        self.name = getattr(getattr(env, "spec", None), "id", None) or type(base).__name__
        return env

    def _play(
        self, env: Adapter, scripts: Callable[[Trace], Iterable[Any]], time_share: float
    ) -> Trace:
        """Play the `scripts` that are made for a new trace, for at most a share of the time left."""
        trace, done = Trace(), self.played
        self.traces.append(trace)

        def report(rounds: int) -> None:
            if self.progress:
                self.progress(min(done + rounds, self.rounds), self.rounds)

        seconds = (self.deadline - time.monotonic()) * time_share
        seed = (self.seed + (len(self.traces) - 1) * 10**6) % 2**32
        return play(env, scripts(trace), trace, seed, seconds, report)

    def _pilot(self, env: Any, actions: tuple[Any, ...]) -> Reading:
        """Play the `actions` at random, and infer the layout from that."""
        trial = self._new_env()
        beats: list[None] = []
        calls = supervised(
            lambda: find_calls(trial, actions, self.make, beats), beats.__len__, owners=(trial,)
        )
        self.calls, self.traces = calls, []
        adapter = Adapter(env, calls, self.make if calls.reset == "__init__" else None)
        most = min(_PILOT_ROUNDS, self.rounds // 2)

        def scripts(trace: Trace) -> Iterable[Any]:
            for number, script in enumerate(random_scripts(len(actions), most, self.rng)):
                if number == _TRIAL_ROUNDS and not trace.has_moved_and_ended():
                    return
                yield script

        trace = self._play(adapter, scripts, 1 / 3)
        if not (counts := trace.counts(actions)).steps:
            raise Unreadable("total")
        return infer_reading(counts, actions, trace.example, self.layout)

    def _find_layout(self, env: Any) -> Reading:
        """Try each guess at the environment's actions, until one lets its layout be inferred."""
        guesses: Iterable[tuple[tuple[Any, ...], bool]] = possible_actions(env)
        if self.layout.actions:
            guesses = [(_declared_actions(env, self.layout), True)]
        failures = []
        for actions, self.declared in guesses:
            self.traces = []
            try:
                return self._pilot(env, actions)
            except (Exception, SystemExit) as error:
                if isinstance(error, InputError) and self.layout.state:
                    raise
                promising = any(trace.has_moved_and_ended() for trace in self.traces)
                failures.append(
                    ((promising, self.declared, bool(self.traces)), error, self.calls, self.traces)
                )
                if promising:
                    break
        _, error, self.calls, self.traces = max(failures, key=lambda failure: failure[0])
        raise error

    def _analyse(self, env: Any) -> Analysis:
        """Play the rounds that the tests need, and run the tests."""
        self.reading = reading = self._find_layout(env)
        actions = self.calls.actions
        adapter = Adapter(env, self.calls, self.make if self.calls.reset == "__init__" else None)
        pilot = Steps(self.traces[0], reading, actions, self.layout.unit)
        named = {"hit": actions.index(reading.hit), "stand": actions.index(reading.stand)}
        others = [one for one in range(len(actions)) if one not in named.values()]
        split = find_split(pilot, others)
        self.others = others = [one for one in others if one != split and _acts(pilot, one)]
        left = self.rounds - self.played
        split_rounds = 0 if split is None else int(_SPLIT_SHARE * left)
        self.script = lambda rounds: hit_then_scripts(*named.values(), others, rounds, self.rng)
        main = self._play(
            adapter,
            lambda _: self.script(left - split_rounds),
            1 - _SPLIT_SHARE * bool(split_rounds),
        )
        analysis = analyse(
            Steps(main, reading, actions, self.layout.unit),
            others,
            self.rules,
            _own_rules(env),
            pilot,
        )
        if split is not None:
            named |= {name: one for one, name in analysis.options.names.items()} | {"split": split}
            named.pop("surrender", None)
            trace = self._play(
                adapter, lambda trace: split_scripts(trace, reading, named, split_rounds), 1
            )
            analysis.add_splits(
                Steps(trace, reading, actions, analysis.steps.unit if self.layout.unit else None),
                split,
            )
        return analysis

    def run(self) -> Check:
        """Check the environment. Whatever it does wrong becomes a finding."""
        try:
            analysis = self._analyse(self._new_env())
        except (InputError, KeyboardInterrupt) as error:
            if not isinstance(error, InputError) or not self._is_theirs(error):
                raise
            result = Check(self.name, (self._failure(error),))
        except BaseException as error:
            if self.reading and not self._is_theirs(error):
                raise
            result = Check(self.name, (self._failure(error),))
        else:
            result = analysis.result(self.name, self.layout, self.declared)
        if result.findings and self._needs_earlier_round(result):
            result = replace(result, findings=_blame_reset(result.findings))
        notes = result.notes
        if result.ok and self.played < self.rounds:
            notes += (f"Play stopped after {DEFAULT_SECONDS:g} seconds. Give rounds to play more.",)
        details = {"calls": self.calls, "traces": tuple(self.traces), "reading": self.reading}
        return replace(result, rounds=self.played, notes=notes, **details)

    @staticmethod
    def _is_theirs(error: BaseException) -> bool:
        """Return whether an exception came from calling the environment."""
        frames = (frame.f_code.co_name for frame, _ in traceback.walk_tb(error.__traceback__))
        return isinstance(error, Stuck) or "supervised" in frames

    def _failure(self, error: BaseException) -> Finding:
        """Describe an exception that ended the check."""
        trace = self.traces[-1] if self.traces and self.traces[-1].log else None
        example = describe_round(trace, self.calls.actions, len(trace.starts) - 1) if trace else ""
        if isinstance(error, Unreadable) and trace:
            return unreadable_finding(error.missing, trace, self.calls.actions)
        if isinstance(error, Stuck):
            message = (
                f"A call does not return. It was stopped at {error}: look for an endless loop."
            )
        elif isinstance(error, AskedForInput):
            message = "It calls input(). An environment must take its action from step's argument."
        elif isinstance(error, Unplayable):
            message = str(error)
        else:
            when = f" after {len(trace.starts):,} rounds" if trace else ""
            message = f"It raised an exception{when}: {describe_error(error)}."
            if isinstance(error, ModuleNotFoundError):
                message += f" Install the package {error.name}."
            elif isinstance(error, TypeError) and "__init__" in str(error):
                message += " Give an instance, or a function that makes one."
        return Finding("api", message, example)

    def _needs_earlier_round(self, result: Check) -> bool:
        """Return whether the faults show within a few rounds, but never in a new environment's first."""
        if (
            not self.traces
            or self.calls.reset == "__init__"
            or result.findings[0].kind in ("reset", "rules", "leak")
        ):
            return False
        if result.findings[0].message.startswith("A call does not return"):
            return False
        actions, deadline = self.calls.actions, time.monotonic() + 3
        try:
            if self.reading and len(self.traces) > 1 and result.layout:
                early = Steps(
                    self.traces[1], self.reading, actions, self.layout.unit, _FRESH_ROUNDS // 5
                )
                if not analyse(early, self.others, self.rules, None, None).findings:
                    return False
            adapter = Adapter(self._new_env(), self.calls, self.make)
            seconds = min(deadline, self.deadline) - time.monotonic()
            reading = self.reading
            scripts = (
                self.script(_FRESH_ROUNDS)
                if reading
                else random_scripts(len(actions), _FRESH_ROUNDS, self.rng)
            )
            trace = play(adapter, scripts, Trace(), self.seed % 2**31, seconds)
            if len(trace.starts) < _FRESH_ROUNDS:
                return False
            if not reading:
                return bool(
                    infer_reading(trace.counts(actions), actions, trace.example, self.layout)
                ) and result.findings[0].message.startswith(("It raised", "The layout"))
            fresh = Steps(trace, reading, actions, self.layout.unit)
            return not analyse(fresh, self.others, self.rules, None, None).findings
        except (Exception, SystemExit, Stuck, AskedForInput):
            return False


def _blame_reset(findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
    """Replace findings that never show in a new environment's first round with their one cause."""
    symptom = findings[0]
    message = (
        "State survives reset: a new environment's first round is sound, but later rounds are not. "
        "reset must set up everything that __init__ does: the hands, the flags, the bet, and a "
        f"deck that has run low. The symptom: {symptom.message}"
    )
    crashes = [symptom] if symptom.kind == "api" and "exception" in symptom.message else []
    return Finding("reset", message, symptom.example), *crashes


def _acts(pilot: Steps, action: int) -> bool:
    """Return whether an action ever did anything as the first of a round."""
    rows = pilot.first & (pilot.action == action)
    return bool((rows & (pilot.ended | pilot.goes_on & ~pilot.unchanged)).sum() > 0.02 * rows.sum())


def _own_rules(env: Any) -> Rules | None:
    """Return the `Rules` that an environment says it plays, as holecard's own do."""
    rules = getattr(getattr(env, "unwrapped", env), "rules", None)
    return rules if isinstance(rules, Rules) else None


def _declared_actions(env: Any, layout: Layout) -> tuple[Any, ...]:
    """Return the actions that a layout names. On the command line, `1=hit` means the number 1."""
    return tuple(
        int(own) if isinstance(own, str) and own.lstrip("-").isdigit() else own
        for own in layout.action_names
    )


def _maker(env: Any) -> Callable[[], Any]:
    """Return a function that makes environments, from a class, a function or an instance."""
    if isinstance(env, type) or (callable(env) and not hasattr(env, "step")):
        return env
    if env is None or isinstance(env, str | int | float | dict | list | tuple):
        raise InputError(
            f"{short_repr(env)} is not an environment. Give its class, an instance, or a function "
            "that makes one."
        )

    def make() -> Any:
        try:
            return copy.deepcopy(env)
        except Exception:  # It may hold a window or a file.
            return env

    return make


@with_progress_bar("Checking")
@checked
def check(
    env: Any,
    *,
    rules: RulesLike = None,
    layout: Layout | None = None,
    rounds: Rounds | None = None,
    seed: Seed = 0,
    out: PathLike | None = None,
    force: bool = False,
    progress: SkipValidation[Progress | None] = None,
) -> Check:
    """Play a blackjack environment through `reset` and `step`, and find its rules and its faults.

    The environment may follow Gymnasium's API or old Gym's, or return three values. What it prints
    is hidden, and an exception or an endless loop becomes a finding. An instance is copied, and the
    global random generators are restored, so a check does not disturb training.

    Args:
        env: The environment's class, a function that makes one, or an instance.
        rules: The game that it is meant to be. Default: any sound game is accepted.
        layout: The format of its observations and actions. Default: inferred.
        rounds: How many rounds to play, from 1,000 to 10 million. Default: 200,000, or as many as
            fit in a minute.
        seed: The seed of the cards and of the actions.
        out: A folder in which to save the result and its page.
        force: Whether to replace a different result in `out`.
        progress: Called with the rounds done and the rounds in all.

    Returns:
        The findings, the simplest rules that fit, and the layout.

    Raises:
        InputError: `env` is not an environment, or another argument is not valid.

    Example:
        >>> import gymnasium as gym, holecard
        >>> report = holecard.check(gym.make("Blackjack-v1"), rules="gymnasium", rounds=5000)
        >>> report.ok, report.layout.actions
        (True, ('stand', 'hit'))
    """
    if rounds and not MIN_ROUNDS <= rounds <= MAX_ROUNDS:
        raise InputError(f"rounds cannot be {rounds:,}: it should be from 1,000 to 10 million.")
    given = None if rules is None else read_rules(rules)
    session = _Session(_maker(env), given, layout or Layout(), rounds, seed, progress)
    request = {
        "env": getattr(env, "__name__", type(getattr(env, "unwrapped", env)).__name__),
        "rules": given and given.as_json(),
        "layout": layout and layout.as_json(),
        "rounds": rounds,
        "seed": seed,
    }
    folder = out and Folder(out, "check", request, force)
    with seeded(seed):
        result = replace(session.run(), request=request)
    if folder:
        write_check(result, folder)
    return result
