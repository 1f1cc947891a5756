"""A card that prints on one sheet of Letter or A4, however much is on it."""

import math
from itertools import chain
from typing import NamedTuple

from holecard.counting.betting import signed
from holecard.counting.card import words as card_words
from holecard.counting.card.card import Card, IndexRow
from holecard.game.actions import ACTIONS
from holecard.game.hands import UPCARDS
from holecard.report.charts import TITLES, Sections, laid_out, row_notes
from holecard.report.render import page
from holecard.strategy.cells import LETTERS

WIDTH, HEIGHT = 186, 250  # In millimetres: what both papers hold inside their margins.
_LINE = 1.3  # Sizes from here on are in ems, as card.html sets them.
_LETTER = 0.6  # A generous width.
_INDEX_WIDTH, _BET_WIDTH = 17.5, 4.6
_HEADINGS = 12  # Lines for the title, headings, tags and gaps.
_SIZES = [tenths / 10 for tenths in range(31, 5, -1)]  # Of an em, in millimetres.
_LETTER_OF = dict(zip(ACTIONS, LETTERS, strict=True)) | {"insure": "Y", "decline": "N"}


class _Layout(NamedTuple):
    size: float
    columns: int  # Of indices.


def _layout(paragraphs: list[str], chart_lines: int, indices: int, bets: int) -> _Layout:
    """The largest type in which it all fits."""
    for size in _SIZES:
        width = WIDTH / size
        columns = int(width / _INDEX_WIDTH)
        lines: float = _HEADINGS + chart_lines + math.ceil(indices / columns)
        lines += 2.5 * math.ceil(bets / int(width / _BET_WIDTH))
        lines += sum(math.ceil(len(text) * _LETTER / width) for text in paragraphs)
        if lines * _LINE * size <= HEIGHT:
            break
    return _Layout(size, columns)


def _marked_chart(card: Card) -> Sections:
    sections, rows = laid_out(card.chart), card.chart.rows()
    lines = dict(zip(rows, chain(*sections.values()), strict=True))
    for row, upcard, *_ in card.listed.plays:
        if row in lines:
            (_, cells), place = lines[row], UPCARDS.index(upcard)
            cells[place] = cells[place]._replace(mark="indexed")
    return sections


def _line(row: IndexRow) -> list[str]:
    hand = (
        "Insure" if row.hand == "insurance" else f"{row.hand.removeprefix('hard ')} v {row.upcard}"
    )
    worth = f"{row.worth:z.2f}".replace("-", "−")
    return [hand, signed(row.index), _LETTER_OF[row.at_or_above], _LETTER_OF[row.below], worth]


def card_page(card: Card) -> str:
    sections = _marked_chart(card)
    hard, soft, *rest = ([title] for title in TITLES.values() if title in sections)
    blocks = [hard, soft, [*chain(*rest)]]
    chart_lines = max(sum(len(sections[title]) + 2.5 for title in block) for block in blocks)
    key = (
        "S stand, H hit, D double, P split, R surrender; a small letter if that is not allowed. "
        "A boxed cell has an index."
    )
    use = (
        "Count the cards on the table first. Play ≥ at the index or above, and < below it. "
        "Surrender, doubles and splits come before hit or stand. "
        "An index on a total does not undo a split."
    )
    text = {
        "rules": f"{card.rules}.",
        "counting": " ".join([*card_words.counting_lines(card), card_words.efficiency_line(card)]),
        "betting": " ".join(card_words.betting_lines(card)),
        "key": " ".join([key, *row_notes(sections)]),
        "use": " ".join(
            [
                *[use] * bool(card.indices),
                card_words.worth_line(card),
                *card_words.index_notes(card),
            ]
        ),
    }
    lines, bets = [*map(_line, card.indices)], card_words.bets_table(card)
    steps = bets.rows if bets else []
    size, columns = _layout([*text.values()], math.ceil(chart_lines), len(lines), len(steps))
    depth = max(math.ceil(len(lines) / columns), 1)
    return page(
        "counting/card/card",
        card=card,
        text=text,
        tags={name: signed(tag) for name, tag in card.system.by_card.items()},
        bets=steps,
        blocks=[{title: sections[title] for title in block} for block in blocks if block],
        lists=[lines[first : first + depth] for first in range(0, len(lines), depth)],
        width=WIDTH,
        size=size,
        columns=columns,
    )
