"""Everything that decides a training run's result."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic_core import to_jsonable_python

from holecard._util.errors import InputError
from holecard._util.validation import Rounds, RoundsLike, check, without_none
from holecard.counting.bets.betting import Spread
from holecard.counting.job import CountRounds, changed_system
from holecard.counting.learned.learning import Counting, for_the_plays
from holecard.counting.measure import TEST_ROUNDS
from holecard.game.count import NO_COUNT, System, check_countable
from holecard.game.rules import CaseInsensitive, Rules
from holecard.learners.interface import Learner
from holecard.learners.loop import TrainingLoop
from holecard.learners.registry import checked_settings, learner_class, name_of, track_of
from holecard.learners.states import COUNTING, Observed

Observing = Annotated[Observed, CaseInsensitive]
_OF_A_SYSTEM = "system", "rounding", "deck_estimate"
COUNTING_OPTIONS = *_OF_A_SYSTEM, "spread", "test_rounds"


@dataclass(frozen=True)
class Training:
    rules: Rules
    algo: str
    observe: Observed
    rounds: int
    seed: int
    settings: dict[str, Any]  # Those that were given.
    track: str
    kind: type[Learner] | None = field(default=None, compare=False)  # None if it was loaded.
    counting: Counting | None = None

    def describe(self) -> dict[str, Any]:
        described = {
            "rules": self.rules.as_json(),
            "algo": self.algo,
            "observe": self.observe,
            "rounds": self.rounds,
            "seed": self.seed,
            "settings": to_jsonable_python(self.settings, fallback=repr),
        }
        if self.counting:
            described |= self.counting.describe() | {"track": self.track}
        return described

    def loop(self) -> TrainingLoop:
        assert self.kind
        rounds = for_the_plays(self.kind, self.rounds) if self.counting else self.rounds
        system = self.counting.system if self.counting else NO_COUNT
        return TrainingLoop(
            self.kind, self.settings, self.rules, self.observe, rounds, self.seed, system
        )


def _refuse(options: dict[str, Any], names: tuple[str, ...], reason: str) -> None:
    for name in names:
        if name in options:
            raise InputError(f"{name} {reason}. Leave it out.")


def _counting(
    rules: Rules, observe: Observed, options: dict[str, Any], test_rounds: int
) -> Counting:
    if observe == "shoe":
        _refuse(options, _OF_A_SYSTEM, "does not apply to observe shoe, which learns its own")
        system = NO_COUNT
    else:
        system = changed_system(rules, System(), *map(options.get, _OF_A_SYSTEM))
    spread = check("spread", options.get("spread", 12), Spread)
    test_rounds = check("test_rounds", options.get("test_rounds", test_rounds), CountRounds)
    return Counting(system, spread, test_rounds)


def training_for(
    rules: Rules,
    algo: str | type[Learner],
    observe: Observed,
    rounds: RoundsLike | None,
    seed: int,
    options: dict[str, Any],
) -> Training:
    """`options` holds the learner's settings and any of COUNTING_OPTIONS. None is the default."""
    kind, options = learner_class(algo, observe), without_none(options)
    budget = check("rounds", rounds or kind.default_rounds, Rounds)
    counting = None
    if observe in COUNTING:
        check_countable(rules)
        check("rounds", budget, CountRounds)
        counting = _counting(
            rules, observe, options, min(budget, TEST_ROUNDS) if rounds else TEST_ROUNDS
        )
    else:
        _refuse(options, COUNTING_OPTIONS, "needs observe count or shoe")
    own = {name: value for name, value in options.items() if name not in COUNTING_OPTIONS}
    settings = checked_settings(kind, own)
    return Training(
        rules, name_of(algo), observe, budget, seed, settings, track_of(kind), kind, counting
    )
