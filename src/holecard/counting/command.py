"""count."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import holecard
from holecard.terminal.options import (
    NO_COUNT_FLAGS,
    NO_RULE_FLAGS,
    CountFlags,
    Force,
    Json,
    Out,
    Rounds,
    RuleFlags,
    Workers,
)

if TYPE_CHECKING:
    from holecard.counting.run import CountRun


def print_count(run: "CountRun", out: Path | None, json: bool) -> None:
    from holecard.counting import words
    from holecard.counting.saved import count_results
    from holecard.counting.setup import indices_table, setup_lines
    from holecard.terminal import printing

    if json:
        printing.print_json(count_results(run) | {"out": str(out)})
        return
    for line in setup_lines(run):
        printing.say(line)
    if run.player.indices.rows():
        printing.print_table(indices_table(run))
    printing.print_table(words.counts_table(run))
    printing.print_table(words.price_table(run.price))
    printing.say(words.count_verdict(run), "bold")
    printing.say(words.losing_runs(run.price))
    printing.say_where(out)


def count(
    strategy: str = "basic",
    /,
    *,
    indices: str | None = None,
    ramp: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    sit_out_below: str | None = None,
    bankroll: str | None = None,
    others: str | None = None,
    rounds: Rounds = None,
    seed: str | None = None,
    workers: Workers = None,
    out: Out = None,
    force: Force = False,
    json: Json = False,
    counting: CountFlags = NO_COUNT_FLAGS,
    flags: RuleFlags = NO_RULE_FLAGS,
) -> int:
    """Measure a card counter: edge by count, bet ramp, win rate, SCORE and risk of ruin.

    Args:
        strategy: A chart, a run folder or a name; basic by default. A counting run's folder is
            repriced without playing if you change only the ramp, spread, sitting out or bankroll.
            The name perfect gives the ceiling: play and bets by the exact values of the cards left.
        indices: A file of index plays, well-known for the Illustrious 18 and Fab 4, or none.
        ramp: Your own bets as count:bet, such as 1:2,2:4,3:8, or a file. With none, the default,
            the best is found.
        sit_out_below: Bet nothing below this count. With none, every round is played.
        bankroll: In the units of the bets. Default: 1000.
        others: Other players at the table, up to 6.
        rounds: Default: 100M. The same command carries on a run that was stopped.
        seed: The same seed gives the same result.
    """
    from holecard.counting.measure import PERFECT
    from holecard.runs.folder import new_path
    from holecard.runs.sources import open_source, own_rules
    from holecard.terminal import printing

    source = open_source(strategy, also=(PERFECT,))
    rules = flags.over(own_rules(source)) if flags.given() else None
    run, out, status = printing.finished(
        "Counting",
        partial(holecard.count, source, rules),
        indices=indices,
        ramp=ramp,
        # Numbers arrive as text, because the parser would take `none` for an option left out.
        sit_out_below=sit_out_below,
        bankroll=bankroll,
        others=0 if others == "none" else others,
        seed=seed,
        rounds=rounds,
        workers=workers,
        out=out or new_path("count"),
        force=force,
        **asdict(counting),
    )
    print_count(run, out, json)
    return status
