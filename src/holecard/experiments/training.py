"""The specification of one training run: the learner, the game, the budget and the seed."""

import ast
import inspect
import random
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import Field
from pydantic_core import to_jsonable_python

from holecard._util.errors import InputError, short_repr
from holecard._util.validation import Rounds, RoundsLike, check, without_none
from holecard.counting.betting import TEST_ROUNDS, Counting, CountRounds, Spread
from holecard.game.count import NO_COUNT, SystemOptions, check_countable
from holecard.game.rules import CaseInsensitive, Rules
from holecard.learners.interface import Learner
from holecard.learners.loop import TrainingLoop
from holecard.learners.registry import (
    TRACKS,
    checked_settings,
    learner_class,
    name_of,
    track_of,
    training_function,
)
from holecard.learners.states import COUNTING, Observed

Observation = Annotated[Observed, CaseInsensitive]
# A user's `train(env, rounds, seed)`, which trains on a Gymnasium environment and returns an agent.
TrainingFunction: TypeAlias = Callable[..., Any]


def describe_tracks(tracks: Collection[str]) -> str:
    """Return a sentence for each of `tracks` that says what information its learners are given.

    A track is a category of learners that can fairly be compared: "model-free" or "knows-rules".
    """
    return " ".join(
        f"A {name} learner is given {TRACKS[name]}." for name in TRACKS if name in tracks
    )


class CounterOptions(SystemOptions):
    """The extra training options of a learner that counts cards.

    They set the counting system, the largest bet, and the length of the test after training.
    """

    spread: Spread | None = Field(
        None, description="The largest bet, in minimum bets. Default: 12."
    )
    test_rounds: CountRounds | None = Field(
        None, description="How many new rounds to measure a learned counter on."
    )


@dataclass(frozen=True)
class Training:
    """Everything that decides the result of one training run.

    Attributes:
        rules: The game.
        algo: The learner's name.
        observe: What the learner is shown: its hand's "total" or "composition" (the cards); or, to
            count cards, also the "count" or the "shoe" (the cards left).
        rounds: The number of rounds to train for.
        seed: The seed of the cards and of the learner's random choices.
        settings: The learner's settings that were given. The others have their defaults.
        track: "model-free", or "knows-rules" if the learner is told how hands add up and are paid.
            It is "unknown" for a user's learner that release 0.1.0 saved.
        kind: The learner's class. None once the run has ended.
        counting: The counting system, the largest bet and the length of the test after training.
            None unless the learner observes the count or the shoe.
        function: The user's `train(env, rounds, seed)`, if that is the learner, and not a class.
    """

    rules: Rules
    algo: str
    observe: Observed
    rounds: int
    seed: int
    settings: dict[str, Any]
    track: str
    kind: type[Learner] | None = field(default=None, compare=False)
    counting: Counting | None = None
    function: TrainingFunction | None = field(default=None, compare=False)

    @property
    def learner(self) -> type[Learner]:
        """The class of the learner to train. It is unavailable once the run has ended."""
        assert self.kind
        return self.kind

    def describe(self) -> dict[str, Any]:
        """Return the run's rules, learner, settings, length and seed as JSON data.

        This is saved with the results as their `request`, to record what was asked for.
        """
        request = {
            "rules": self.rules.as_json(),
            "algo": self.algo,
            "observe": self.observe,
            "rounds": self.rounds,
            "seed": self.seed,
            "settings": to_jsonable_python(self.settings, fallback=repr),
        }
        if self.counting:
            request |= self.counting.describe() | {"track": self.track}
        if self.function:
            request["function"] = True
        return request

    def loop(self) -> TrainingLoop:
        """Create an untrained learner, and return the training loop that will deal it rounds."""
        rounds, system = self.rounds, NO_COUNT
        if self.counting:
            from holecard.counting.learned import learning_rounds  # Slow to import.

            rounds, system = learning_rounds(self.learner, rounds), self.counting.system
        return TrainingLoop(
            self.learner, self.settings, self.rules, self.observe, rounds, self.seed, system
        )


def plan_training(
    rules: Rules,
    algo: str | type[Learner],
    observe: Observed,
    rounds: RoundsLike | None,
    seed: int,
    options: dict[str, Any],
) -> Training:
    """Validate the arguments of a training run, and return them as a `Training` with defaults set.

    Args:
        rules: The game.
        algo: A built-in learner's name, a class, or "FILE.py:Class".
        observe: What the learner is shown: "total", "composition", "count" or "shoe".
        rounds: The number of rounds to train for, or None for the learner's default.
        seed: The run's seed.
        options: The learner's settings, and any fields of `CounterOptions`. None means default.
    """
    kind = learner_class(algo, observe)
    budget, counting, settings = _read_options(rules, observe, rounds, kind.default_rounds, options)
    settings = checked_settings(kind, settings)
    return Training(
        rules, name_of(algo), observe, budget, seed, settings, track_of(kind), kind, counting
    )


def plan_experiment_run(
    rules: Rules,
    algo: Any,
    observe: Observed,
    rounds: RoundsLike | None,
    seed: int,
    options: dict[str, Any],
) -> Training:
    """Validate the arguments of one run of a comparison or a benchmark, and return its `Training`.

    The arguments are those of `plan_training`, but `algo` may also be a user's function
    `train(env, rounds, seed)`, or "FILE.py:function".
    """
    if not (function := training_function(algo)):
        return plan_training(rules, algo, observe, rounds, seed, options)
    name, track = name_of(algo), track_of(function)
    budget, counting, given = _read_options(rules, observe, rounds, Learner.default_rounds, options)
    settings = _function_settings(function, name, given)
    return Training(rules, name, observe, budget, seed, settings, track, None, counting, function)


def _read_options(
    rules: Rules,
    observe: Observed,
    rounds: RoundsLike | None,
    default_rounds: int,
    options: dict[str, Any],
) -> tuple[int, Counting | None, dict[str, Any]]:
    """Return a run's budget, its options for counting cards, and the learner's own settings."""
    settings = without_none(options)
    budget = check("rounds", rounds or default_rounds, Rounds)
    counter = {name: settings.pop(name) for name in CounterOptions.model_fields if name in settings}
    counting = None
    if observe in COUNTING:
        check_countable(rules)
        check("rounds", budget, CountRounds)
        counter.setdefault("test_rounds", min(budget, TEST_ROUNDS) if rounds else TEST_ROUNDS)
        counting = _counting(rules, observe, counter)
    elif counter:
        raise InputError(f"{min(counter)} needs observe count or shoe. Leave it out.")
    return budget, counting, settings


def takes_by_name(function: TrainingFunction) -> bool:
    """Return whether a training function names its arguments `rounds` and `seed`.

    They are then passed by name, so that their order does not matter.
    """
    parameters = inspect.signature(function).parameters.values()
    return {"rounds", "seed"} <= {one.name for one in parameters if one.kind != one.POSITIONAL_ONLY}


def _function_settings(
    function: TrainingFunction, name: str, given: Mapping[str, Any]
) -> dict[str, Any]:
    """Check that a training function can be called with the settings `given`, and convert them.

    A setting is a further keyword argument. Text from a command line, such as "0.1", is read as a
    Python literal, unless the argument's default is text too.
    """
    try:
        signature = inspect.signature(function)
        if takes_by_name(function):
            signature.bind("env", rounds=0, seed=0, **given)
        else:
            signature.bind("env", "rounds", "seed", **given)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} cannot be called as train(env, rounds, seed) with the settings "
            f"{short_repr(given)}: {error}."
        ) from None
    settings = dict(given)
    for key, value in given.items():
        default = getattr(signature.parameters.get(key), "default", None)
        if isinstance(default, bool):
            settings[key] = check(key, value, bool)
        elif isinstance(value, str) and not isinstance(default, str):
            with suppress(ValueError, SyntaxError):
                settings[key] = ast.literal_eval(value)
    return settings


def _counting(rules: Rules, observe: Observed, fields: dict[str, Any]) -> Counting:
    if observe == "shoe" and (needless := fields.keys() & SystemOptions.model_fields):
        raise InputError(
            f"{min(needless)} does not apply to observe shoe, which learns its own count. "
            "Leave it out."
        )
    options = CounterOptions(**fields)
    assert options.test_rounds
    system = NO_COUNT if observe == "shoe" else options.apply(rules)
    return Counting(system, options.spread or 12.0, options.test_rounds)


def is_built_in(kind: type) -> bool:
    """Return whether a class is part of holecard."""
    return kind.__module__.startswith("holecard.")


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed the global generators of Python, NumPy and, if it is imported, PyTorch.

    A user's learner that draws from them then depends only on its run's seed. The caller's own
    states are put back afterwards.
    """
    (short_seed,) = np.random.SeedSequence(seed).generate_state(1).tolist()
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        random.seed(short_seed)
        np.random.seed(short_seed)
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_rng_state, torch.get_rng_state())
            torch.default_generator.manual_seed(short_seed)
        yield
