"""What was logged, and where."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from holecard._util.shown import shown
from holecard.game.rules import Rules
from holecard.report.words import percent
from holecard.strategy.strategy import Strategy

if TYPE_CHECKING:
    from minari import MinariDataset


@shown
@dataclass(frozen=True)
class Log:
    """`behaviour` is what played: the strategy with its random play. Its exact value is `ev`."""

    path: Path
    rounds: int
    steps: int
    ev: float
    epsilon: float
    seed: int
    env: str = field(repr=False)
    observe: str = field(repr=False)
    rules: Rules = field(repr=False)
    behaviour: Strategy = field(repr=False, compare=False)

    @property
    def dataset_id(self) -> str:
        """What `minari.load_dataset` takes, once MINARI_DATASETS_PATH is `path.parent`."""
        return self.path.name

    def dataset(self) -> "MinariDataset":
        """Open it, wherever Minari is pointed."""
        from minari import MinariDataset

        return MinariDataset(self.path / "data")

    def as_json(self) -> dict[str, Any]:
        plain = "dataset_id", "rounds", "steps", "ev", "epsilon", "seed", "env", "observe"
        where = {"path": str(self.path), "out": str(self.path.parent)}
        return (
            {name: getattr(self, name) for name in plain} | where | {"rules": self.rules.as_json()}
        )


def log_words(log: Log) -> tuple[str, list[str]]:
    """The verdict, and the lines that go with it."""
    verdict = (
        f"Logged {log.rounds:,} rounds, {log.steps:,} steps. "
        f"The behaviour is worth exactly {percent(log.ev)} a round."
    )
    return verdict, [
        f"Rules: {log.rules}.",
        f"Played on {log.env}, observing the {log.observe}, with epsilon {log.epsilon:g} and "
        f"seed {log.seed}. Every round is dealt from a full shoe.",
        f"Set MINARI_DATASETS_PATH to {log.path.parent}, "
        f'and call minari.load_dataset("{log.dataset_id}").',
    ]
