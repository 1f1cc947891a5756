"""What every learner is: something that plays rounds and has a strategy to show for it."""

from abc import ABC, abstractmethod
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from holecard.game.observations import Observe
from holecard.game.rules import Rules
from holecard.learners.states import states_of
from holecard.simulation.tally import Tally
from holecard.strategy.table import Strategy
from holecard.support.checks import Checked, Real, Share, Whole
from holecard.support.compiled import Array
from holecard.support.errors import InputError


class Settings(Checked):
    """What a user may set. A learner follows its own schedule for anything left out."""

    step_size: Annotated[Real, Field(gt=0, le=1)] | None = None
    discount: Share | None = None
    exploration: Share | None = None
    hidden: Annotated[Whole, Field(ge=0, le=1024)] | None = None

    def given(self) -> dict[str, float]:
        return self.model_dump(exclude_none=True)


class Learner(ABC):
    """Subclass this and pass the class to `holecard.train` as `algo`."""

    default_rounds: ClassVar[int] = 100_000_000
    takes: ClassVar[tuple[str, ...]] = ("step_size", "discount", "exploration")

    def __init__(
        self,
        rules: Rules,
        observe: Observe,
        rounds: int,
        seed: int,
        settings: Settings,
        workers: int | None = None,
    ) -> None:
        self.check(settings)
        self.rules, self.observe, self.budget, self.seed = rules, observe, rounds, seed
        self.settings, self.workers = settings, workers
        self.discount = 1.0 if settings.discount is None else settings.discount
        self.states = states_of(rules, observe)
        self.visits = np.zeros(self.states.legal.shape)  # [state, action]
        self.start()

    @classmethod
    def check(cls, settings: Settings) -> None:
        for name in settings.given().keys() - set(cls.takes):
            raise InputError(f"This algorithm has no {name}. It takes {', '.join(cls.takes)}.")

    @abstractmethod
    def start(self) -> None:
        """Set up, knowing nothing."""

    @abstractmethod
    def learn(self, rounds: int) -> Tally:
        """Play this many more rounds and learn from them. Asked for 0, it only compiles."""

    @abstractmethod
    def values(self) -> Array:
        """[state, action]: action values or, for a policy learner, preferences."""

    def strategy(self) -> Strategy:
        return self.states.greedy(self.values())
