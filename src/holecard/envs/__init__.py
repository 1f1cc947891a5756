"""Reinforcement-learning environments: thin adapters over the game engine.

The modules, in reading order:

    handle           one table of the engine, driven and read from Python
    render           a table as text or as an image
    base             what the single-seat Gymnasium environments share
    blackjack        `holecard/Blackjack-v0`
    classic          `holecard/Classic-v0`
    counting         `holecard/Counting-v0`
    budget           those three with a budget of rounds, for a user's training function
    vector           what the vector environments share, and vectorised `Blackjack-v0`
    counting_vector  vectorised `Counting-v0`
    table            the PettingZoo environment of several seats
"""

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
    """Make a PettingZoo environment in which several players share one shoe.

    Args:
        seats: The number of players, from 1 to 7.
        rules: A `Rules`, a preset's name, a dict or a rules file.
        observe: Whether a hand is observed by its "total" or its "composition".
        strict: Whether an illegal action raises instead of being replaced.
        render_mode: "ansi", "human", "rgb_array" or None.

    Returns:
        A `holecard.envs.table.TableEnv`, whose docstring specifies the environment.

    Raises:
        InputError: If an argument is invalid, or the extra `table` is not installed.

    Example:
        >>> import holecard
        >>> holecard.envs.table_env(seats=2).possible_agents
        ['player_0', 'player_1']
    """
    try:
        from holecard.envs.table import TableEnv
    except ModuleNotFoundError as error:
        raise missing_extra("A table of several seats", "table") from error
    return TableEnv(seats, rules, observe, strict, render_mode)
