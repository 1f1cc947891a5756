"""Thin adapters over the engine: Gymnasium, its vector API, and PettingZoo."""

from typing import TYPE_CHECKING

from holecard._util.errors import missing_extra

if TYPE_CHECKING:
    from holecard.envs.render import RenderMode
    from holecard.envs.table import TableEnv
    from holecard.game.rules import RulesLike
    from holecard.game.situations import Observe


def table_env(
    seats: int = 2,
    rules: "RulesLike" = None,
    observe: "Observe" = "total",
    strict: bool = False,
    render_mode: "RenderMode" = None,
) -> "TableEnv":
    """A PettingZoo table of up to seven seats. `holecard.envs.table.TableEnv` says more."""
    try:
        from holecard.envs.table import TableEnv
    except ModuleNotFoundError as error:
        raise missing_extra("A table of several seats", "table") from error
    return TableEnv(seats, rules, observe, strict, render_mode)
