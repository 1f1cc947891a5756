"""The `holecard indices` command, which makes a printable strategy card for a card counter."""

from pathlib import Path

from holecard._util.errors import InputError
from holecard.cli.options import (
    RULE_FLAGS,
    Force,
    Json,
    Options,
    Out,
    flags_of,
    rules_from,
    with_flags,
)
from holecard.cli.output import run_with_progress, show
from holecard.counting.card import indices as make_card
from holecard.game.count import SystemOptions
from holecard.storage.folder import new_path

_COUNTING_FLAGS = flags_of(
    SystemOptions,
    "Counting",
    top="Keep only this many indices, insurance included. Default: all that are worth learning.",
    spread="The largest bet, in minimum bets, for which the indices are chosen. Default: 12.",
    side_count="aces, to bet by a side count of them.",
)


@with_flags(counting=_COUNTING_FLAGS, rules=RULE_FLAGS)
def indices(
    run: str | None = None,
    /,
    *,
    out: Out = None,
    force: Force = False,
    json: Json = False,
    counting: Options,
    rules: Options,
) -> int:
    """Find a game's index plays, best first, and make a strategy card that prints on one page.

    An index play is a departure from basic strategy that pays above or below a certain count.

    Args:
        run: A folder saved by count or train. The card then shows that counter's rules, system,
            index plays and bets. If the folder ranks several counters, the best is used.
    """
    is_folder = run and Path(run).is_dir()
    if is_folder and rules:
        raise InputError(
            "A run's card shows it as it was measured, with its own rules. "
            "Count it again with the change, or leave out the run."
        )
    if run and "rules" in rules:
        raise InputError(f"{run} is not a run's folder. Give a folder or --rules, not both.")
    source = Path(run) if run and is_folder else rules_from(rules, run)
    options = counting | {"out": out or new_path("indices"), "force": force}
    outcome = run_with_progress("Measuring the card", make_card, source, **options)
    show(outcome.result, json, page="card.html", out=outcome.folder)
    return outcome.status
