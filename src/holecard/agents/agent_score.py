"""A score with all that its page shows."""

from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Self

from holecard.agents.estimates import Estimates
from holecard.exact.score import Score

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class AgentScore(Score):
    """What `holecard.score` gives. `curve` is that of a `Watch`, as (rounds, regret)."""

    curve: tuple[tuple[int, float], ...] = field(default=(), repr=False)
    estimates: Estimates | None = field(default=None, repr=False)

    @classmethod
    def of(cls, score: Score, **more: Any) -> Self:
        return cls(**{part.name: getattr(score, part.name) for part in fields(score)} | more)

    def __eq__(self, other: object) -> bool:
        compared = (part.name for part in fields(Score) if part.compare)
        return isinstance(other, Score) and all(
            getattr(self, name) == getattr(other, name) for name in compared
        )

    @property
    def value_error(self) -> float | None:
        """The root mean square error of its action values against Q*, in bets, if it has any.

        A state counts as often as best play meets it, and its legal actions count equally.
        """
        return self.estimates.errors(self.rules).root_mean_square if self.estimates else None

    def figures(self) -> dict[str, "Figure"]:
        """The pictures of its page: regret, policy, values and errors, where they apply."""
        from holecard.agents.figures import figures_of

        return figures_of(self)
