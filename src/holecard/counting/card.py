"""The `indices` command, which makes a one-page reference card for a card counter.

The card shows the counting system's tags, the strategy chart and the index plays (deviations from
the chart at certain counts). It is made either for a game and a system, or from a run of `count`,
in which case it also shows that run's bets.
"""

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import SkipValidation

from holecard._util.errors import InputError, Interrupted
from holecard._util.files import as_json
from holecard._util.parallel import Progress, no_progress
from holecard._util.validation import PathLike, checked, without_none
from holecard.counting.betting import SPREAD, Betting, SpreadLike, signed
from holecard.counting.count import count
from holecard.counting.efficiency import (
    betting_correlation,
    insurance_correlation,
    playing_efficiency,
)
from holecard.counting.indices import Top, index_origin, indices_for, with_values
from holecard.counting.loading import open_counter, saved_kind
from holecard.counting.player import describe_habits, system_facts
from holecard.counting.pricing import MAX_STEPS
from holecard.counting.ranking import Ranking
from holecard.counting.run import (
    CountRun,
    format_bankroll,
    format_hourly,
    format_ruin,
    pace_line,
    ramp_steps,
    unit_suffix,
)
from holecard.counting.sections import HOW_TO_PLAY_INDICES, INDEX_VALUE, index_section
from holecard.exact.solution import solution_of
from holecard.game.actions import ACTIONS
from holecard.game.count import (
    LOWEST,
    DeckEstimate,
    Rounding,
    System,
    SystemLike,
    SystemOptions,
    betting_tags,
    check_side_count,
)
from holecard.game.rules import PRESETS, Rules, RulesLike, read_rules
from holecard.report.blocks import ChartCell, Facts, Note, Report, Section, Verdict
from holecard.report.html import Reportable, render_template
from holecard.report.progress import with_progress_bar
from holecard.simulation.habits import Habits, SideCount
from holecard.simulation.result import FEWEST_ROUNDS
from holecard.storage.folder import Folder, run_and_save
from holecard.storage.sources import known_name
from holecard.strategy.cells import LETTERS, Row, grid_of_rows
from holecard.strategy.chart import Chart, chart_of
from holecard.strategy.index_plays import Indices

_MAX_REMEASURED_ROUNDS = 10_000_000


class IndexRow(NamedTuple):
    """One row of a counter's list of index plays, such as "hard 16 against 10: stand at 0".

    The player takes the action `at_or_above` when the count is at least `index`, and the action
    `below` otherwise. `worth` is what the row adds to SCORE, the counter's risk-adjusted win rate.
    """

    hand: str
    upcard: str
    index: int  # type: ignore[assignment]
    at_or_above: str
    below: str
    worth: float


@dataclass(frozen=True)
class Card(Reportable):
    """A card counter's reference card: the tags, the chart, the index plays and perhaps the bets.

    An index play is a deviation from the chart at certain counts. `holecard.indices` makes a card.

    Attributes:
        rules: The game.
        system: The counting system.
        chart: The strategy where no index applies.
        indices: A row for each index play and for insurance, with the `hand`, the `upcard`, the
            `index`, the actions `at_or_above` and `below` it, and as `worth` what it adds to SCORE,
            the counter's risk-adjusted win rate.
        spread: The largest bet, in minimum bets, for which each `worth` was computed.
        side_count: "aces" if the bets also follow a separate count of the aces.
        run: The counting run from which the card was made, if any.
        ramp: That run's bets, as {count: the bet from that count up}.
        measured: The simulation whose win rate and risk the card quotes. It is `run`, unless the
            card's indices differ from the run's and so were simulated afresh.
        notes: Sentences that say how the card differs from its run.

    Example:
        >>> import holecard
        >>> holecard.indices(top=1).indices[0][:5]
        ('insurance', 'A', 3, 'insure', 'decline')
    """

    rules: Rules
    system: System
    chart: Chart = field(repr=False)
    listed: Indices = field(repr=False)
    side_count: SideCount = None
    run: CountRun | None = field(default=None, repr=False)
    measured: CountRun | None = field(default=None, repr=False)
    notes: tuple[str, ...] = field(default=(), repr=False)

    @property
    def indices(self) -> list[IndexRow]:
        """The card's table of index plays: a row for each deviation, and one for any insurance."""
        rows = zip(self.listed.rows(), self.listed.worths, strict=True)
        return [IndexRow(*row, worth) for row, worth in rows]

    @property
    def spread(self) -> float:
        """The largest bet, in minimum bets, that was assumed in valuing the index plays."""
        return self.listed.spread

    @property
    def ramp(self) -> dict[int, float] | None:
        """The card's bets, as {count: the bet from that count up}, or None if it shows no bets."""
        return self.run.ramp if self.run else None

    @cached_property
    def betting_correlation(self) -> float:
        """How well the count predicts the player's edge, as a correlation of at most 1.

        The system's tags, adjusted for any side count of aces, are correlated with the effect on EV
        of removing each card from the shoe.
        """
        tags = betting_tags(self.system, self.rules) if self.side_count else self.system.tags
        return betting_correlation(self.rules, tags)

    @cached_property
    def playing_efficiency(self) -> float:
        """How well the count guides deviations from basic strategy, from 0 to 1.

        It is the gain from deviating by the count, as a share of the gain from deviating with
        knowledge of exactly which cards are left.
        """
        return playing_efficiency(self.rules, self.system.tags)

    @cached_property
    def insurance_correlation(self) -> float:
        """How well the count tells when to insure: its tags' correlation with not being a ten."""
        return insurance_correlation(self.rules, self.system.tags)

    def as_json(self) -> dict[str, Any]:
        """Return the counter's reference card as JSON data: index plays, tags, rules and any bets.

        Returns:
            What `holecard indices --json` prints.

        Example:
            >>> import holecard
            >>> holecard.indices(top=1).as_json()["indices"][0]["index"]
            3
        """
        results = {
            "indices": [row._asdict() for row in self.indices],
            "betting_correlation": self.betting_correlation,
            "playing_efficiency": self.playing_efficiency,
            "insurance_correlation": self.insurance_correlation,
            "rules": self.rules.as_json(),
            "system": self.system.model_dump(),
            "tags": self.system.by_card,
            "side_count": self.side_count,
            "spread": self.spread,
            "ramp": self.ramp,
            "index_origin": index_origin(self.listed),
        }
        if run := self.measured:
            names = "per_hour", "sd_per_hour", "rounds_per_hour", "risk_of_ruin", "unit"
            results |= {name: getattr(run, name) for name in names}
        return results

    def report(self) -> Report:
        """Describe the card as a report, for display in a terminal or a notebook.

        Returns:
            A report of the counting system and the bets, with sections for the index plays and the
            chart.

        Example:
            >>> import holecard
            >>> holecard.indices(top=1).report().title
            'Card for hi-lo'
        """
        facts = {
            "Rules": f"{self.rules}.",
            **system_facts(self.system, self.rules, self.side_count),
            "Efficiency": _efficiency(self),
        }
        if run := self.measured:
            bets = "; ".join(f"{bet} {counts}" for counts, bet in ramp_steps(run).items())
            facts["Bets"] = f"{bets}. {_outlook(run)}"
        return Report(
            f"Card for {self.system.name}",
            [
                Verdict(_total_value(self)),
                Facts(facts),
                Note(_index_notes(self)),
                index_section(self.listed),
                Section("Chart", [self.chart.grid()]),
            ],
        )


@with_progress_bar("Measuring the card")
@checked
def indices(
    rules: SkipValidation[RulesLike | CountRun | Ranking] = None,
    system: SystemLike | None = None,
    *,
    top: Top | None = None,
    spread: SpreadLike | None = None,
    rounding: Rounding | None = None,
    deck_estimate: DeckEstimate | None = None,
    initial_count: float | None = None,
    side_count: SideCount = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress = no_progress,
) -> Card:
    """Make a counter's reference card, with the counts at which to deviate from the chart.

    Such a deviation is an index play, as in "stand on 16 against 10 at a count of 0 or more". Given
    a game and a counting system, this derives the index plays for basic strategy. Given a run of
    `count`, it makes the card of that run's player, with its bets.

    Args:
        rules: The game's rules, or else a counting run or its folder. With a run, `top` is the only
            option that may change the card. A result of `rank` stands for its best run.
        system: A system's name or ten tags. Default: Hi-Lo.
        top: How many of the best indices to keep, insurance included. Default: all that are worth
            learning.
        spread: The largest bet, in minimum bets, for which the indices are chosen. Default: 12.
        rounding: How the count is made whole: "floor" (the default), "truncate" or "round".
        deck_estimate: How the decks left are estimated: "exact" (the default), "half" or "whole".
        initial_count: An unbalanced system's running count after a shuffle.
        side_count: "aces", to adjust the bets by a separate count of the aces.
        out: A folder for `card.html`, which prints on one page, `indices.csv` and `chart.csv`.
        force: Whether to replace a different result in `out`. The run itself is never replaced.
        progress: Called with the rounds done and their total, if the card has to be simulated.

    Returns:
        The card, whose `indices` are best first.

    Raises:
        InputError: The game has nothing to count, or the run has no tags and chart to show.

    Example:
        >>> import holecard
        >>> card = holecard.indices(top=3)
        >>> [(row.hand, row.upcard, row.index) for row in card.indices]
        [('insurance', 'A', 3), ('hard 16', '10', 0), ('hard 14', '10', 3)]
    """
    options = SystemOptions(
        system=system, rounding=rounding, deck_estimate=deck_estimate, initial_count=initial_count
    )
    if run := _run_in(rules):
        if changes := without_none(dict(options) | {"spread": spread, "side_count": side_count}):
            raise InputError(
                f"A run's card shows it as it was measured, with its own {', '.join(changes)}. "
                "Count it again with the change, or leave out the run."
            )
        card = _card_of_run(run, top)
    else:
        assert not isinstance(rules, CountRun | Ranking)
        game = read_rules(rules)
        system, solution = options.apply(game), solution_of(game)
        if side_count:
            check_side_count(system, game)
        listed = indices_for("best", solution.basic, game, system, float(spread or SPREAD), top)
        card = Card(game, system, solution.chart, listed, side_count)
    inputs = [rules, out if out and run and _holds(out, run) else None]
    folder = Folder(out, "indices", card_request(card), force, inputs=inputs) if out else None
    return run_and_save(lambda: _measure_card(card, progress), write_card, folder)


def _holds(folder: PathLike, run: CountRun) -> bool:
    """Return whether `folder` holds the saved counting run `run`, which must not be overwritten.

    This is checked before a counter's reference card is written there. The caller may have passed
    the run as an object and not as a path. So the run saved in the folder, or the best run of a
    saved ranking, is compared with it by their settings.
    """
    with suppress(InputError):
        saved = _run_in(Path(folder))
        return saved is not None and as_json(saved.request) == as_json(run.request)
    return False


def _run_in(source: object) -> CountRun | None:
    """Return the card-counting run that `source` is or names, or None for a game's rules.

    `holecard.indices` accepts either as its first argument, and uses this to tell them apart.

    Args:
        source: A counting run, a ranking of counting systems (which gives its best run), or the
            folder where either is saved. Anything else gives None, and so does the name of a preset
            set of rules, even if a folder has the same name.
    """
    is_path = isinstance(source, str | Path) and not known_name(source, tuple(PRESETS))
    if is_path and source and Path(str(source)).is_dir():
        if saved_kind(Path(str(source))) not in ("count", "rank"):
            raise InputError(
                f"{source} holds no counter. Name a folder made by count, or by "
                "train --observe count."
            )
        source = open_counter(Path(str(source)))
    if isinstance(source, Ranking):
        return source.best
    return source if isinstance(source, CountRun) else None


def _card_of_run(run: CountRun, top: int | None) -> Card:
    player, rules = run.player, run.rules
    if player.tracks_cards or run.of_agent:
        raise InputError(
            "This player has no tags, chart and indices that a card could show. "
            "Name a run of count with a system, or of train --observe count."
        )
    notes = []
    sizes = sum(bet > 0 for bet in run.ramp.values())
    if run.learned and sizes > (run.betting.max_steps or MAX_STEPS):
        run = run.reprice(max_steps=run.betting.max_steps or MAX_STEPS)
        notes.append(f"The run's ramp has {sizes} bet sizes, so a shorter one was found for it.")
    spread = run.betting.model_copy(update={"ramp": run.ramp}).index_spread
    own, strategy, system = player.indices, player.strategy, player.system
    if own.rows():
        listed = with_values(own, strategy, rules, system, spread, drop_harmful=True)
    else:
        listed = indices_for("best", strategy, rules, system, spread)
    if harmful := [row for row in own.rows() if row not in listed.rows()]:
        plays = ", ".join(f"{hand} v {up} at {signed(index)}" for hand, up, index, *_ in harmful)
        notes.append(f"Left off, because they lower the SCORE: {plays}.")
    chart, side_count = chart_of(strategy, rules), player.habits.side_count
    return Card(rules, system, chart, listed.first(top), side_count, run, run, tuple(notes))


def _measure_card(card: Card, progress: Progress) -> Card:
    """Return a counter's reference card, with a win rate and risk that match its index plays.

    A card that is made from a counting run may list more or fewer index plays (deviations from the
    chart at certain counts) than the run used. The run's bets are then simulated again with the
    card's list. Any other card is returned as it is.
    """
    run = card.run
    if not run or run.player.indices.rows() == card.listed.rows():
        return card
    as_printed = replace(run, player=run.player._replace(indices=card.listed))
    rounds = max(min(run.rounds, _MAX_REMEASURED_ROUNDS), FEWEST_ROUNDS)
    try:
        measured = count(as_printed, rounds=rounds, ramp=run.ramp, progress=progress)
    except Interrupted:
        raise KeyboardInterrupt from None  # A partial run is not a card, and takes only seconds.
    note = (
        f"The run chose these bets with {len(run.player.indices.rows()) or 'no'} indices, "
        f"so the card was measured afresh, on {rounds:,} rounds."
    )
    return replace(card, measured=measured, notes=(*card.notes, note))


# The card's sentences, which the report and the printed page share.


def _efficiency(card: Card) -> str:
    with_side_count = " with the side count" * bool(card.side_count)
    return (
        f"Betting correlation {card.betting_correlation:.2f}{with_side_count}, playing efficiency "
        f"{card.playing_efficiency:.2f}, insurance correlation {card.insurance_correlation:.2f}."
    ).replace("-", "−")


def _outlook(run: CountRun) -> str:
    return (
        f"Bets are in {run.unit}. This card wins {format_hourly(run.price)}{unit_suffix(run)} an "
        f"hour, with a standard deviation of {run.sd_per_hour:,.0f}, at {pace_line(run)} With a "
        f"bankroll of {format_bankroll(run)}, the risk of ruin is {format_ruin(run)}. "
        f"{describe_habits(run.player.habits)}"
    ).rstrip()


def _total_value(card: Card) -> str:
    bets, rows = f"bets from 1 to {round(card.spread, 1):g}", card.indices
    if not rows:
        return "No index play is worth learning with these tags."
    if not any(row.worth for row in rows):
        return f"With {bets} these tags cannot beat this game, so no index adds any SCORE."
    total = sum(row.worth for row in rows)
    subject = "This index adds" if len(rows) == 1 else f"These {len(rows)} indices add"
    return f"{subject} about {total:.1f} to the SCORE, with {bets}."


def _index_notes(card: Card) -> str:
    notes = list(card.notes)
    if card.listed.insurance is None:
        notes.append("Never insure.")
    if any(row.index == LOWEST for row in card.indices):
        notes.append(f"An index of {signed(LOWEST)} holds at every count.")
    return " ".join(notes)


# The printed page. card.html sets the sizes that are assumed here.

_PAGE_WIDTH, _PAGE_HEIGHT = 186, 250  # In millimetres: what A4 and Letter both hold.
_LINE_HEIGHT, _LETTER_WIDTH, _INDEX_WIDTH, _BET_WIDTH = 1.3, 0.6, 17.5, 4.6  # In ems.
_FIXED_LINES = 12  # The title, the headings, the tags and the gaps.
_LETTER_OF = dict(zip(ACTIONS, LETTERS, strict=True)) | {"insure": "Y", "decline": "N"}
_HOW_TO_PLAY = f"Play ≥ at the index or above, and < below it. {HOW_TO_PLAY_INDICES} {INDEX_VALUE} "


def _largest_font(paragraphs: list[str], chart_lines: float, indices: int, bets: int) -> float:
    """Return the largest font size, in millimetres, at which a counter's card fits on one page.

    Args:
        paragraphs: The card's paragraphs of text.
        chart_lines: The height of the strategy chart, in lines.
        indices: The number of rows in the table of index plays.
        bets: The number of steps in the table of bets.
    """
    for tenths in range(31, 5, -1):
        width = 10 * _PAGE_WIDTH / tenths
        lines = _FIXED_LINES + chart_lines + math.ceil(indices / (width // _INDEX_WIDTH))
        lines += 2.5 * math.ceil(bets / (width // _BET_WIDTH))
        lines += sum(math.ceil(len(text) * _LETTER_WIDTH / width) for text in paragraphs)
        if lines * _LINE_HEIGHT * tenths / 10 <= _PAGE_HEIGHT:
            break
    return tenths / 10


def _printed_page(card: Card) -> str:
    indexed = {(play.row, play.upcard) for play in card.listed.plays}

    def chart_cell(row: Row, upcard: int) -> ChartCell:
        code = card.chart.cells[row][upcard - 1]
        return ChartCell(code, "slight" if (row, upcard) in indexed else "")

    chart, run = grid_of_rows(card.chart.cells, chart_cell), card.measured
    key = ", ".join(f"{letter} {action}" for letter, action in chart.actions.items())
    counting = system_facts(card.system, card.rules, card.side_count)
    text = {
        "rules": f"{card.rules}.",
        "count": f"Use {counting['Count']} {_efficiency(card)}",
        "bets": _outlook(run) if run else "",
        "key": " ".join([f"{key}. A boxed cell has an index.", *chart.key_notes]),
        "indices": _HOW_TO_PLAY * bool(card.indices) + f"{_total_value(card)} {_index_notes(card)}",
    }
    rows = [
        (
            "Insure" if hand == "insurance" else f"{hand.removeprefix('hard ')} v {upcard}",
            signed(index),
            _LETTER_OF[above],
            _LETTER_OF[below],
            f"{worth:z.2f}",
        )
        for hand, upcard, index, above, below, worth in card.indices
    ]
    hard, soft, *others = chart.panels
    chart_columns = [[hard], [soft], others]
    chart_lines = max(
        sum(len(chart.panels[title]) + 2.5 for title in each) for each in chart_columns
    )
    bets = ramp_steps(run).items() if run else ()
    font_size = _largest_font([*text.values()], math.ceil(chart_lines), len(rows), len(bets))
    index_columns = int(_PAGE_WIDTH / font_size / _INDEX_WIDTH)
    return render_template(
        "counting/card.html",
        system=card.system.name,
        text=text,
        tags=[(name, signed(tag)) for name, tag in card.system.by_card.items()],
        bets=bets,
        chart=chart,
        chart_columns=chart_columns,
        index_rows=rows,
        index_columns=index_columns,
        width=_PAGE_WIDTH,
        font_size=font_size,
    )


# The card's folder. `loading.py` reads it back.


def card_request(card: Card) -> dict[str, Any]:
    """Return the settings that determine a counter's card, such as its rules, system and bets.

    They are saved in the card's folder, to tell later whether the folder holds the same card.
    """
    run = card.run
    betting = run.betting if run else Betting(spread=card.spread)
    habits = run.player.habits if run else Habits(side_count=card.side_count)
    return {
        "rules": card.rules.as_json(),
        "system": card.system.model_dump(mode="json"),
        "top": card.listed.top,
        "habits": habits.model_dump(exclude_defaults=True),
        "betting": betting.as_json() | ({"ramp": card.ramp, "risk": None} if run else {}),
        "run": run and run.request,
    }


def write_card(card: Card, folder: Folder) -> None:
    """Save a counter's card as a printable `card.html`, `indices.csv`, `chart.csv` and JSON."""
    files = {
        "indices.csv": card.listed.to_csv(),
        "chart.csv": card.chart.to_csv(),
        "card.html": _printed_page(card),
    }
    is_basic = not card.run or card.run.player.origin == "basic"
    folder.write(card.as_json() | {"basic": is_basic}, files)
