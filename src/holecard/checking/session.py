"""The stages of one check: find the calls, the actions and the layout, then play and analyse."""

import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from holecard._util.errors import InputError
from holecard._util.parallel import Progress
from holecard.checking.adapter import Adapter, Calls
from holecard.checking.analysis import Analysis, analyse
from holecard.checking.decoding import Decoder
from holecard.checking.double_surrender import effect_of
from holecard.checking.fields import Keys
from holecard.checking.layout_inference import LayoutNotInferred, infer_decoder
from holecard.checking.play import MAX_STEPS, Trace, hit_then_scripts, play, random_scripts
from holecard.checking.probing import InterfaceNotUnderstood, find_calls, possible_actions
from holecard.checking.result import Check
from holecard.checking.splits import find_split, split_scripts
from holecard.checking.steps import Finding, Steps, describe_round
from holecard.checking.supervision import (
    FAILURES,
    AskedForInput,
    Stuck,
    describe_exception,
    supervised,
)
from holecard.envs.counting import CountingEnv
from holecard.game.rules import Rules
from holecard.readers.layout import Layout

DEFAULT_ROUNDS = 200_000
DEFAULT_SECONDS = 60.0  # The limit on play, unless the number of rounds is given.
_PILOT_ROUNDS = 4_000  # With every action at random, to find the layout.
_TRIAL_ROUNDS = 60  # To reject a guess at the actions.
_FEWEST_ROUNDS = 100  # From which a layout is inferred.
_SPLIT_SHARE = 0.25  # Of the rounds, in a game that has splits.
# To see whether a fault needs an earlier round: it must show in so many rounds of one environment,
# and not in these many more first rounds of new ones, which may take so many seconds.
_EARLY_ROUNDS, _FRESH_ROUNDS, _FRESH_SECONDS = 1_000, 4_000, 10.0
_START_PATIENCE = 4  # A constructor may take this many times as long as a step.


class Session:
    """A run of `holecard.check` on one environment, which plays the rounds and has them analysed.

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
        self._make, self._rules, self._layout, self._progress = make, rules, layout, progress
        self._rounds, self._seed = rounds or DEFAULT_ROUNDS, seed % 2**31
        self._rng = np.random.default_rng([seed, 1])
        self._deadline = time.monotonic() + (np.inf if rounds else DEFAULT_SECONDS)
        self._name = getattr(make, "__name__", "The environment")
        self._calls, self._actions_are_declared = Calls(), True
        self._traces: list[Trace] = []
        self._decoder: Decoder | None = None
        self._others: list[int] = []  # The actions that do something besides hit, stand and split.

    def run(self) -> Check:
        """Check the environment and return the result. Exceptions and hangs become findings."""
        try:
            analysis = self._analyse()
        except FAILURES as error:
            if not isinstance(
                error, LayoutNotInferred | InterfaceNotUnderstood | Stuck
            ) and not _came_from_environment(error):
                raise
            findings: tuple[Finding, ...] = (self._describe_failure(error),)
            if self._fails_only_later(error):
                findings = (
                    _blame_reset(findings[0]),
                    *(findings if _came_from_environment(error) else ()),
                )
            result = Check(self._name, findings)
        else:
            result = analysis.result(self._name, self._layout, self._actions_are_declared)
            if analysis.findings and self._shows_only_later(analysis):
                crashes = (finding for finding in result.findings if finding.kind == "api")
                result = replace(result, findings=(_blame_reset(result.findings[0]), *crashes))
            if self._played < self._rounds:
                note = (
                    f"Play was cut short by the limit on memory, or by that of {DEFAULT_SECONDS:g} "
                    "seconds, which giving a number of rounds lifts."
                )
                result = replace(result, notes=(*result.notes, note))
        traces, decoder = tuple(self._traces), self._decoder
        return replace(
            result, rounds=self._played, calls=self._calls, traces=traces, decoder=decoder
        )

    @property
    def _played(self) -> int:
        return sum(len(trace.starts) for trace in self._traces)

    def _new_env(self) -> Any:
        env = supervised(self._make, patience=_START_PATIENCE)
        base = getattr(env, "unwrapped", env)
        if hasattr(env, "num_envs") or isinstance(base, CountingEnv):
            raise InputError(
                "Give a single environment whose episode is one round, and not a vector of them "
                "or Counting-v0."
            )
        if getattr(base, "render_mode", None) == "human":
            with suppress(AttributeError):
                base.render_mode = None
        self._name = getattr(getattr(env, "spec", None), "id", None) or type(base).__name__
        return env

    def _play(
        self, env: Any, scripts: Callable[[Trace], Iterable[Any]], time_share: float
    ) -> Trace:
        """Play rounds of `env`, and return their log.

        Args:
            env: The user's environment.
            scripts: Given the new log, returns the action indices to play in each round.
            time_share: The share of the check's remaining time that these rounds may take.
        """
        trace, done = Trace(), self._played
        seed = self._seed + len(self._traces) * 10**7
        self._traces.append(trace)

        def report(rounds: int) -> None:
            if self._progress:
                self._progress(min(done + rounds, self._rounds), self._rounds)

        adapter = Adapter(env, self._calls, self._make if self._calls.reset == "__init__" else None)
        seconds = (self._deadline - time.monotonic()) * time_share
        return play(adapter, scripts(trace), trace, seed, seconds, report)

    def _infer(self, trace: Trace) -> Decoder:
        counts = trace.counts(self._calls.actions)
        if not counts.steps or counts.rounds < _FEWEST_ROUNDS:
            raise LayoutNotInferred("total")
        return infer_decoder(counts, self._calls.actions, trace.example, self._layout)

    def _pilot_scripts(self, trace: Trace) -> Iterator[list[int]]:
        """Yield random actions for each round of the pilot run, from which the layout is inferred.

        It stops early if the rounds logged in `trace` show that the guessed actions do not work.
        """
        rounds = min(_PILOT_ROUNDS, self._rounds // 2)
        scripts = random_scripts(len(self._calls.actions), rounds, self._rng)
        for number, script in enumerate(scripts):
            if number == _TRIAL_ROUNDS and not trace.has_moved_and_ended():
                return
            yield script

    def _find_layout(self, env: Any) -> tuple[Any, Decoder]:
        """Find the environment's actions, and how to decode its observations, by random play.

        Each guess at the set of actions is tried until one works.

        Returns:
            A new environment, which no wrong action has disturbed, and the decoder.
        """
        guesses: Iterable[tuple[tuple[Any, ...], bool]] = possible_actions(env)
        if self._layout.actions:
            guesses = [(_declared_actions(self._layout), True)]
        failures = []
        for actions, self._actions_are_declared in guesses:
            self._traces = []
            beats: list[None] = []
            try:
                probe = partial(find_calls, env, actions, self._make, beats)
                self._calls = supervised(probe, beats.__len__, owners=(env,))
                trace = self._play(self._new_env(), self._pilot_scripts, 1 / 3)
                return self._new_env(), self._infer(trace)
            except (Exception, SystemExit) as error:
                only_hits = isinstance(error, LayoutNotInferred) and error.missing == "stand"
                if not only_hits and any(trace.has_moved_and_ended() for trace in self._traces):
                    raise
                failures.append((error, self._calls, self._traces))
            env = self._new_env()
        failure, self._calls, self._traces = failures[0]
        raise failure

    def _scripts(self, rounds: int) -> Iterable[tuple[int, ...]]:
        """Return the actions for each of the main `rounds`: some hits, then any other action."""
        assert self._decoder
        hit, stand = map(self._calls.actions.index, (self._decoder.hit, self._decoder.stand))
        return hit_then_scripts(hit, stand, self._others, rounds, self._rng)

    def _steps(self, trace: Trace, rounds: int | None = None) -> Steps:
        assert self._decoder
        return Steps(trace, self._decoder, self._calls.actions, self._layout.unit, rounds)

    def _analyse(self) -> Analysis:
        """Play the rounds that the tests need, and run the tests."""
        # The pilot run, of random actions, shows the layout and which actions are worth testing.
        env, decoder = self._find_layout(self._new_env())
        self._decoder, actions = decoder, self._calls.actions
        pilot = self._steps(self._traces[0])
        named = {"hit": actions.index(decoder.hit), "stand": actions.index(decoder.stand)}
        others = [one for one in range(len(actions)) if one not in named.values()]
        split = find_split(pilot, others)
        self._others = [one for one in others if one != split and _does_something(pilot, one)]

        # The main run tests the cards, the dealer, the payoffs, doubling and surrender.
        share = 1 - _SPLIT_SHARE * (split is not None)
        rounds = int(share * (self._rounds - self._played))
        main = self._steps(self._play(env, lambda _: self._scripts(rounds), share))
        analysis = analyse(main, self._others, self._rules, _stated_rules(env), pilot)

        # Pairs are rare, so splitting gets a run of its own.
        if split is not None:
            named |= {name: one for one, name in analysis.extras.names.items()} | {"split": split}
            rounds = self._rounds - self._played
            trace = self._play(env, lambda trace: split_scripts(trace, decoder, named, rounds), 1)
            analysis.add_splits(self._steps(trace), split)

        if self._actions_are_declared:
            for action in set(others) - analysis.extras.names.keys():
                analysis.faults += self._works_only_at_first(action, named["stand"], pilot)
        return analysis

    def _first_rounds(self, scripts: Iterable[Any], rounds: int = _FRESH_ROUNDS) -> Trace | None:
        """Play each of `rounds` lists of actions in a newly made environment, and return the log.

        Such rounds cannot be affected by state that survives `reset`. The result is None if they
        fail, take too long, or hardly vary.
        """
        try:
            adapter = Adapter(self._new_env(), self._calls, self._make)
            trace = play(adapter, scripts, Trace(), self._seed, _FRESH_SECONDS)
        except FAILURES:
            return None
        # Copies of one environment may all hold the same shuffled deck.
        is_varied = len(trace.counts(self._calls.actions).starts) > _FEWEST_ROUNDS / 2
        return trace if len(trace.starts) == rounds and is_varied else None

    def _works_only_at_first(self, action: int, stand: int, pilot: Steps) -> list[Finding]:
        """Return a finding if `action` doubles or surrenders only in an environment's first round.

        Args:
            action: The index of an action that seemed to do nothing.
            stand: The index of the action that stands.
            pilot: The rounds of random play, all from one environment.
        """
        script = action, *[stand] * MAX_STEPS
        if not (trace := self._first_rounds([script] * _FEWEST_ROUNDS, _FEWEST_ROUNDS)):
            return []
        fresh, rows = self._steps(trace), pilot.first & (pilot.action == action)
        effect = effect_of(fresh, fresh.first)
        if effect not in ("double", "surrender") or effect == effect_of(pilot, rows):
            return []
        message = (
            f"Action {self._calls.actions[action]!r} can {effect} in a new environment's first "
            "round, but not in later rounds. reset must clear the flag for a round's first move."
        )
        return [Finding("reset", message, pilot.example(rows & (pilot.round > _TRIAL_ROUNDS)))]

    def _fails_only_later(self, error: BaseException) -> bool:
        """Return whether `reset` is to blame for `error`: new environments' first rounds work."""
        is_early = isinstance(error, LayoutNotInferred) or 1 < self._played < _EARLY_ROUNDS
        if isinstance(error, Stuck) or not is_early or not self._traces:
            return False
        scripts = random_scripts(len(self._calls.actions), _FRESH_ROUNDS, self._rng)
        try:
            return bool((trace := self._first_rounds(scripts)) and self._infer(trace))
        except LayoutNotInferred:
            return False

    def _shows_only_later(self, analysis: Analysis) -> bool:
        """Return whether `reset` is to blame for the first finding of an analysis.

        It is if the fault shows early in one environment's rounds, but not in new environments'
        first rounds.
        """
        fault = analysis.findings[0]
        if fault.kind in ("reset", "leak") or self._calls.reset == "__init__":
            return False

        def shows(steps: Steps) -> bool:
            found = analyse(steps, self._others, self._rules, analysis.expected, None).findings
            if fault.kind != "hand":
                return any(one.kind == fault.kind for one in found)
            # An impossible hand is described by the first sentence of its message.
            return any(one.message.split(".")[0] == fault.message.split(".")[0] for one in found)

        is_early = shows(self._steps(self._traces[1], _EARLY_ROUNDS))
        # A raised bet that is never cleared looks like a larger unit, and a double that pays one.
        if not (is_early or fault.kind == "payoff"):
            return False
        if not (trace := self._first_rounds(self._scripts(_FRESH_ROUNDS))):
            return False
        fresh = self._steps(trace)
        return (is_early or fresh.unit != analysis.steps.unit) and not shows(fresh)

    def _describe_failure(self, error: BaseException) -> Finding:
        """Turn an exception that ended the check into a finding."""
        trace = self._traces[-1] if self._traces and self._traces[-1].log else None
        example = describe_round(trace, self._calls.actions, len(trace.starts) - 1) if trace else ""
        if isinstance(error, LayoutNotInferred) and trace:
            return _describe_unreadable(error.missing, trace, self._calls.actions, example)
        if isinstance(error, Stuck):
            message = (
                f"A call does not return, and was stopped at {error}. Look for an endless loop."
            )
        elif isinstance(error, AskedForInput):
            message = "It calls input(). An environment must take its action from step's argument."
        elif isinstance(error, InterfaceNotUnderstood):
            message = str(error)
        else:
            when = f" after {self._played:,} rounds" if trace else ""
            called = {frame.f_code.co_name for frame, _ in traceback.walk_tb(error.__traceback__)}
            names = self._calls.reset, self._calls.step, "__init__"
            call = next((name for name in names if name in called), "The environment")
            message = f"{call} raised an exception{when}: {describe_exception(error)}."
            if isinstance(error, ModuleNotFoundError):
                message += f" Install the package {error.name}."
            elif isinstance(error, TypeError) and "__init__" in str(error):
                message += " Give an instance, or a function that makes one."
        return Finding("api", message, example or describe_exception(error))


def _describe_unreadable(
    missing: str, trace: Trace, actions: tuple[Any, ...], example: str
) -> Finding:
    """Explain why a layout could not be inferred.

    Args:
        missing: The part that was not found, as `LayoutNotInferred` names it.
        trace: The random play from which it was to be inferred.
        actions: The actions that were tried.
        example: One of its rounds, in words.
    """
    counts = trace.counts(actions)
    ends = sum(count for transition, count in counts.steps.items() if transition[-1])
    never_ends = ends < counts.rounds / 2 or missing == "stand"
    if trace.errors and (never_ends or not trace.has_moved_and_ended()):
        action, error = next(iter(trace.errors.items()))
        message = f"step({actions[action]!r}) raised an exception: {describe_exception(error)}."
    elif counts.rounds < _TRIAL_ROUNDS or _TRIAL_ROUNDS < counts.rounds < _FEWEST_ROUNDS:
        message = (
            f"It is too slow: it played only {counts.rounds} rounds. To lift the time limit, give "
            "a number of rounds, with rounds= or --rounds."
        )
    elif never_ends:
        message = (
            f"None of the actions {list(actions)} ends a round by standing. An episode must be one "
            "round, at whose end step returns done. If it has other actions, declare them, as in "
            "Layout(actions={'H': 'hit', 'S': 'stand'}) or --actions H=hit,S=stand."
        )
    elif len(counts.starts) <= 2 and len(trace.numbers) < _FEWEST_ROUNDS:
        message = (
            "Every round starts with the same observation. Either reset seeds the generator again "
            "each time, or it does not deal new cards."
        )
        return Finding("reset", message, example)
    elif len(counts.starts) == 1:
        message = (
            "reset returns before the cards are dealt, as if the first action were a bet. Wrap the "
            "environment so that reset places one bet and returns the player's first hand."
        )
    elif missing == "total" and _keeps_growing(Keys([*counts.starts])):
        message = "A total keeps growing from round to round. reset must empty the player's hand."
        return Finding("reset", message, example)
    elif missing == "new upcard":
        message = "The upcard is the same in every round. reset must deal the dealer a new hand."
        return Finding("reset", message, example)
    else:
        part = "looks like an upcard" if missing == "upcard" else "changes as a total does on a hit"
        message = (
            f"The layout could not be inferred: no part of the observation {part}, with the "
            f"actions {list(actions)}. Declare the parts, as in Layout(state=('upcard', 'total', "
            "'soft')) or --state upcard,total,soft, and any other actions with --actions. In "
            "Python, state may be a function from an observation to a dict of those parts."
        )
    return Finding("api", message, example)


def _keeps_growing(firsts: Keys) -> bool:
    """Return whether some number or list grows by two or more from each deal to the next.

    `firsts` are the rounds' first observations. Such growth shows a hand that is never emptied.
    """
    paths, lists = firsts.places()
    sizes = [np.array([*map(len, firsts.values(path))]) for path in lists]
    return any(np.diff(one).min() >= 2 for one in (*map(firsts.numbers, paths), *sizes))


def _came_from_environment(error: BaseException) -> bool:
    """Return whether an exception came from calling the environment, and not from the analysis."""
    frames = traceback.walk_tb(error.__traceback__)
    return any(frame.f_code is supervised.__code__ for frame, _ in frames)


def _blame_reset(symptom: Finding) -> Finding:
    """Return a `reset` finding to replace `symptom`, a fault that first rounds never show."""
    if symptom.kind == "reset":
        return symptom
    message = (
        "State survives reset: a new environment's first round is sound, but later rounds are not. "
        "reset must set up all that __init__ does: the hands, the flags, the bet, and a deck that "
        "has run low."
    )
    if not symptom.message.startswith("The layout"):
        message += f" The symptom: {symptom.message.partition('. ')[0].rstrip('.')}."
    return Finding("reset", message, symptom.example)


def _does_something(pilot: Steps, action: int) -> bool:
    """Return whether the action with this index ever ended a round or changed a dealt hand.

    `pilot` has rounds of random play.
    """
    rows = pilot.first & (pilot.action == action) & (pilot.total < 21)
    return bool((rows & (pilot.ended | pilot.goes_on & ~pilot.unchanged)).any())


def _stated_rules(env: Any) -> Rules | None:
    """Return the `Rules` that an environment says it plays, as holecard's own do."""
    rules = getattr(getattr(env, "unwrapped", env), "rules", None)
    return rules if isinstance(rules, Rules) else None


def _declared_actions(layout: Layout) -> tuple[Any, ...]:
    """Return the environment's own actions that a layout names, with text such as "1" as 1."""
    return tuple(
        int(own) if isinstance(own, str) and own.lstrip("-").isdigit() else own
        for own in layout.action_names
    )
