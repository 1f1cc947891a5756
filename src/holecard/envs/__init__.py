"""Thin adapters over the engine: Gymnasium, its vector API, and PettingZoo."""

from typing import TYPE_CHECKING, Any

from holecard.support.errors import missing_extra

if TYPE_CHECKING:
    from holecard.envs.table import TableEnv


def table_env(seats: int = 2, **options: Any) -> "TableEnv":
    """A PettingZoo table of up to seven seats. `holecard.envs.table.TableEnv` has the options."""
    try:
        from holecard.envs.table import TableEnv
    except ModuleNotFoundError as error:
        raise missing_extra("A table of several seats", "table") from error
    return TableEnv(seats=seats, **options)
