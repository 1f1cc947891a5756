import re

import numpy as np
import pytest

import holecard
from holecard import InputError
from holecard.exact.score import chart_against_basic
from holecard.game.situations import reachable
from holecard.readers.reader import read_chart
from holecard.strategy.cells import Row
from holecard.strategy.chart import Chart, chart_of
from tests.helpers import random_strategy, unusual_rules

HEADER = "Hand,2,3,4,5,6,7,8,9,10,A\n"
PLAIN = HEADER + "".join(
    f"{label}{f',{code}' * 10}\n"
    for label, code in (("5-13", "H"), ("15+", "S"), ("A2-A6", "H"), ("A7", "S"))
)
STAND, HIT = ",S" * 10 + "\n", ",H" * 10 + "\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "chart.csv").write_text(text)
        return read_chart(tmp_path / "chart.csv")

    return read


@pytest.fixture(scope="module")
def spanish():
    return holecard.solve("spanish-21")


@pytest.mark.parametrize("seed", range(16))
def test_what_is_written_reads_back(seed, read):
    lacking = {"deck": [4 * (card != seed % 10) for card in range(10)]} if seed % 3 == 0 else {}
    rules = unusual_rules(seed, **lacking)
    for chart in (holecard.solve(rules).chart, chart_of(random_strategy(seed, True, rules), rules)):
        back = read(chart.to_csv())
        np.testing.assert_array_equal(back.strategy(rules).actions, chart.strategy(rules).actions)


@pytest.mark.parametrize("seed", [93, 103, 111, 177, 190, 193])
def test_the_chart_nearest_to_a_chart_plays_as_it_does(seed):
    rules = unusual_rules(seed)
    strategy = chart_of(random_strategy(seed, True, rules), rules).strategy(rules)
    again = chart_of(strategy, rules).strategy(rules)
    assert (again.actions == strategy.actions)[reachable(rules)].all()


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("+", ""),
        lambda text: text.replace(",", ";").upper(),
        lambda text: re.sub(r"(?m)^(\w+),(\w+),([\w+]*),", r"\3,\1,\2,", text),
        lambda text: "\n".join([text.splitlines()[0], *sorted(text.splitlines()[1:])]),
    ],
)
def test_after_a_spreadsheet(edit, read, spanish):
    assert read(edit(spanish.chart.to_csv())) == spanish.chart


@pytest.mark.parametrize(
    "rows",
    [
        f"14{STAND}14 (4+ cards){HIT}",
        f"14{STAND}14 (4+){HIT}",
        f'14{STAND}"hard 14, 4+ cards"{HIT}',
        f"14{STAND}hard 14, 4+ cards{HIT}",
        f"14 with 4 or more cards{HIT}14{STAND}",
        f"14 (2-3 cards){STAND}14 (4 cards){HIT}14 (5+ cards){HIT}",
        "14" + ",S4" * 10,
        "14" + ",S4" * 10 + '\n"S = stand; S4 = stand, but hit with 4 or more cards"',
    ],
)
def test_ways_to_say_four_cards_or_more(rows, read):
    cells = read(PLAIN + rows).cells
    ours = {row.cards: set(codes) for row, codes in cells.items() if row[:2] == ("hard", 14)}
    assert ours == {0: {"S"}, 4: {"H"}}


def test_a_row_for_exactly_so_many_cards_ends_there(read):
    chart = read(f"{PLAIN}14{STAND}14 (3 cards){HIT}")
    assert [chart.codes(Row("hard", 14, cards))[0] for cards in (2, 3, 4)] == ["S", "H", "S"]


def test_published_codes(read):
    chart = read(PLAIN + "14,D3,D4,S5,S,H,H,H,H,H,RH")
    assert ["".join(chart.codes(Row("hard", 14, cards))[:4]) for cards in (2, 3, 4, 5)] == [
        *("RhDhDhS", "RhHDhS", "RhHHS", "RhHHH")
    ]


@pytest.mark.parametrize(
    "block",
    [
        "Rescue\n" + HEADER + "12-16,S,S,S,S,S,S,R,R,R,R\n17,S,S,S,S,S,S,S,S,S,R",
        "Doubled,8,9,10,A\n12 to 16,R,R,R,R\n17,,,,R",
        "Double Down Surrender\n" + HEADER + "Hard 12-16,,,,,,,Y,Y,Y,Y\nHard 17,,,,,,,,,,Y",
        "rescue 12-16,-,-,-,-,-,-,R,R,R,R\nrescue 17,-,-,-,-,-,-,-,-,-,R",
    ],
)
def test_ways_to_give_rescues(block, read, spanish):
    def rescues(chart):
        rows = (row for row in chart.cells if row.kind == "doubled" and row.value >= 12)
        return {row: chart.cells[row] for row in rows}

    assert rescues(read(f"{PLAIN}14{STAND}\n{block}")) == rescues(spanish.chart)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        *(
            (f"14,{code}" + ",S" * 9, "suits or on a possible 6-7-8")
            for code in ("S4*", "S5'", "P$")
        ),
        ("14" + ",D4" * 10 + "\nD4 = double with up to 4 cards", "legend says of D4"),
        (f"14 (4+ cards){HIT}", "hard 14 with 2 cards against A, 2, .* is missing"),
        (f"14{STAND}Rescue\n12{HIT}", "only stand or be given up"),
        (f"14{STAND}Rescue 12-16 against 8 to ace", "Rescue 12-16"),
    ],
)
def test_what_cannot_be_played_is_refused(rows, message, read):
    with pytest.raises(InputError, match=message):
        read(PLAIN + rows)


@pytest.mark.parametrize(
    ("row", "upcard", "code", "title", "label", "hand"),
    [
        (Row("hard", 15, 6), 5, "S", "Hard totals", "15 (6+)", "hard 15, 6+ cards"),
        (Row("hard", 15, 5), 2, "S", "Hard totals", "15 (5+)", "hard 15, 5 cards"),
        (Row("hard", 12, 4), 9, "S", "Hard totals", "12 (4+)", "hard 12, 4+ cards"),
        (Row("doubled", 14), 10, "S", "Doubled hands", "14", "doubled 14"),
    ],
)
def test_a_mistake_is_named_and_marked_in_its_row(row, upcard, code, title, label, hand, spanish):
    codes = list(spanish.chart.codes(row))
    codes[upcard - 1] = code
    chart = Chart(spanish.chart.cells | {row: tuple(codes)})
    strategy = chart.strategy(spanish.rules)
    grid = chart_against_basic(spanish, strategy, chart)
    ours, basic = grid.panels, grid.reference
    assert [name for name, _ in ours[title]] == [name for name, _ in basic[title]]
    marked = [
        (section, name, place + 2, "costs 0.0000 " in cell.note)
        for section, rows in ours.items()
        for name, cells in rows
        for place, cell in enumerate(cells)
        if cell.mark
    ]
    assert marked == [(title, label, upcard, False)]
    mistakes = holecard.score(strategy, spanish.rules).mistakes
    assert (hand, str(upcard), "stand") in [(m.hand, m.upcard, m.played) for m in mistakes]


def test_what_only_two_cards_may_do_is_no_difference_in_a_further_row(spanish):
    row = Row("hard", 17, 6)
    chart = Chart(spanish.chart.cells | {row: ("Rh", *spanish.chart.cells[row][1:])})
    grid = chart_against_basic(spanish, chart.strategy(spanish.rules), chart)
    ours, basic = grid.panels, grid.reference
    assert ours == basic
