"""Indices for a game and a system, or the card of a run."""

from pathlib import Path

from pydantic import SkipValidation

from holecard._util.errors import InputError
from holecard._util.validation import PathLike, checked, without_none
from holecard.counting.betting import SPREAD, SpreadLike
from holecard.counting.card.card import Card
from holecard.counting.card.saved import card_request, write_card
from holecard.counting.indices.best import with_worths
from holecard.counting.indices.choose import Top, indices_for
from holecard.counting.ranking import Ranking, load_ranking
from holecard.counting.run import CountRun, load_count
from holecard.exact.solution import solution_of
from holecard.game.count import DeckEstimate, Rounding, SystemLike, SystemOptions, check_side_count
from holecard.game.rules import PRESETS, RulesLike, normalise_word, read_rules
from holecard.simulation.habits import SideCount
from holecard.storage.folder import Folder, run_and_save
from holecard.storage.manifest import kind_of
from holecard.strategy.chart import chart_of


def _run_in(source: object) -> CountRun | None:
    """A preset's name is that preset, and a `Path` is never one."""
    if isinstance(source, CountRun):
        return source
    if isinstance(source, Ranking):
        return source.best
    if isinstance(source, str) and normalise_word(source) in PRESETS:
        return None
    if not (source and isinstance(source, str | Path) and Path(source).is_dir()):
        return None
    if kind_of(Path(source)) == "rank":
        return load_ranking(Path(source)).best
    if kind_of(Path(source)) != "count":
        raise InputError(
            f"{source} holds no counter. Name a folder made by count, or by train --observe count."
        )
    return load_count(Path(source))


def _card_of(run: CountRun, top: int | None) -> Card:
    player, rules = run.player, run.rules
    if player.tracks_cards or run.of_agent:
        raise InputError(
            "This player goes by no tags, chart and indices that a card could show. "
            "Name a run of count with a system, or of train --observe count."
        )
    spread = run.betting.model_copy(update={"ramp": run.price.ramp}).index_spread
    game = player.strategy, rules, player.system, spread
    listed = player.indices if player.indices.rows() else indices_for("best", *game)
    if not listed.worths:
        listed = with_worths(listed, *game)
    chart = chart_of(player.strategy, rules)
    return Card(rules, player.system, chart, listed.first(top), player.habits.side_count, run)


@checked
def indices(
    rules: SkipValidation[RulesLike | CountRun | Ranking] = None,
    system: SystemLike | None = None,
    *,
    top: Top | None = None,
    spread: SpreadLike | None = None,
    rounding: Rounding | None = None,
    deck_estimate: DeckEstimate | None = None,
    side_count: SideCount = None,
    out: PathLike | None = None,
    force: bool = False,
) -> Card:
    """Basic strategy's index plays for a game and a system, from the solver, best first.

    `indices` has the `top` ones, each with its worth in SCORE for bets from 1 to `spread` (12).
    There are also `betting_correlation`, `playing_efficiency` and `insurance_correlation`.
    `out` gets `indices.csv`, `chart.csv` and `card.html`, which prints on one page.

    In place of rules, a counting run or its folder gives the card of that run, with its bets. A
    ranking gives that of its best.
    """
    counted = {"system": system, "rounding": rounding, "deck_estimate": deck_estimate}
    if run := _run_in(rules):
        if changes := without_none(counted | {"spread": spread, "side_count": side_count}):
            raise InputError(
                f"A run's card shows it as it was measured, with its own {', '.join(changes)}. "
                "Count it again with the change, or leave out the run."
            )
        card = _card_of(run, top)
    else:
        assert not isinstance(rules, CountRun | Ranking)
        rules, spread = read_rules(rules), float(spread or SPREAD)
        system = SystemOptions(**counted).apply(rules)
        if side_count:
            check_side_count(system, rules)
        solution = solution_of(rules)
        listed = indices_for("best", solution.basic, rules, system, spread, top)
        card = Card(rules, system, solution.chart, listed, side_count)
    folder = Folder(out, "indices", card_request(card), force) if out else None
    return run_and_save(lambda: card, write_card, folder)
