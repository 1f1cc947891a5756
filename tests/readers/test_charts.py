import csv
import io
import json
import random
import zipfile

import openpyxl
import pytest

import holecard
from holecard import InputError, Rules
from holecard.readers.labels import letters_in, rows_in
from holecard.readers.reader import read_chart
from holecard.strategy.cells import Row
from holecard.strategy.chart import chart_of
from tests.helpers import BASIC_CHART, BASIC_EV, DATA, random_rules

CHARTS = DATA / "charts"
HEADER, *BODY = csv.reader(BASIC_CHART.read_text().splitlines())
UPCARDS, CLEAN = HEADER[2:], read_chart(BASIC_CHART)


def read(tmp_path, rows, separator=",", encoding="utf-8", newline="\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=newline).writerows(rows)
    (tmp_path / "chart.csv").write_bytes(text.getvalue().encode(encoding))
    return read_chart(tmp_path / "chart.csv")


def label(kind, value):
    return {"hard": value, "pair": f"{value},{value}"}.get(kind) or f"A,{int(value) - 11}"


def block(kind):
    return [[kind.title(), *UPCARDS], *(row[1:] for row in BODY if row[0] == kind)]


GRID = [["Hand", *UPCARDS], *([label(*row[:2]), *row[2:]] for row in BODY)]


def changed(name, upcard, code):
    return [
        [
            code if (row[0], column) == (name, upcard) else cell
            for column, cell in zip(GRID[0], row, strict=True)
        ]
        for row in GRID
    ]


@pytest.mark.parametrize(
    "path",
    sorted(p for p in CHARTS.iterdir() if p.name not in ("refused", "others")),
    ids=lambda p: p.name,
)
def test_every_layout_scores_the_same(path):
    assert holecard.score(path).ev == pytest.approx(BASIC_EV, abs=1e-10)


@pytest.mark.parametrize(
    ("name", "ev"),
    [
        ("impossible_totals.csv", -0.005356330),
        ("chart_with_workings.xlsx", -0.005356330),
        ("surrender_prefix.csv", -0.004721995),
        ("long_with_hard_flag.csv", -0.010681571),
        ("legend_double.csv", -0.005415145),
        ("merged_cells.ods", -0.003332156),
        ("empty_last_row.xlsx", -0.003332156),
        ("hidden_sheet.xlsx", -0.003332156),
    ],
)
def test_charts_as_they_are_published(name, ev):
    assert holecard.score(CHARTS / "others" / name).ev == pytest.approx(ev, abs=1e-9)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("ranges_as_dates.xlsx", "line 3: .*made a date"),
        ("pair_as_date.xlsx", "line 40: .*made a date"),
        ("far_cell.xlsx", "past the limit"),
        ("far_cell.xls", "past the limit"),
    ],
)
def test_refused_workbooks(name, message):
    with pytest.raises(InputError, match=message):
        read_chart(CHARTS / "refused" / name)


def test_split_if_doubling_after_a_split_is_allowed():
    score = holecard.score(CHARTS / "split_if_das.csv", Rules(double_after_split=False))
    assert score.ev == pytest.approx(-0.0047492217, abs=1e-10)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("missing_column", "no column for upcard 7"),
        ("missing_row", "hard 14 is missing"),
        ("no_labels", "line 1: .* no column labels"),
        ("two_answers", "line 37: hard 12 against 2, 3, 7, .* has two answers"),
        ("unknown_code", "line 13: hard 16 against 10 holds 'X'"),
    ],
)
def test_refused_samples(name, message):
    with pytest.raises(InputError, match=message):
        read_chart(CHARTS / "refused" / f"{name}.csv")


def side_by_side():
    blocks = [block(kind) for kind in ("hard", "soft", "pair")]
    return [
        [cell for b in blocks for cell in [*(b[n] if n < len(b) else [""] * 11), ""]]
        for n in range(18)
    ]


def with_surrender_apart():
    plain = [[cell.replace("Rh", "H") for cell in row] for row in GRID]
    marks = [[row[0], *("SUR" * (cell == "Rh") for cell in row[1:])] for row in GRID if "Rh" in row]
    return [*plain, ["Late surrender", *UPCARDS], *marks]


def recoded(**codes):
    return [GRID[0], *([row[0], *(codes.get(cell, cell) for cell in row[1:])] for row in GRID[1:])]


NO_SURRENDER = recoded(Rh="H")
LAYOUTS = {
    "side by side": side_by_side(),
    "sideways": list(zip(*GRID, strict=True)),
    "headings on their own lines": [
        GRID[0],
        *(r for k in ("pair", "soft", "hard") for r in [[f"{k} totals"], *block(k)[1:]]),
    ],
    "kind named once": [
        HEADER,
        *([row[0] * (n == 0 or BODY[n - 1][0] != row[0]), *row[1:]] for n, row in enumerate(BODY)),
    ],
    "a title that names a kind": [
        ["Dealer stands on soft 17, double after split"],
        [],
        *GRID,
        [],
        ["H", "Hit", "P", "Split"],
    ],
    "a legend above": [["S", "Stand"], ["P", "Split"], ["R", "Surrender"], *GRID],
    "notes to the right": [[*row, "check this" * (n == 4)] for n, row in enumerate(GRID)],
    "notes on the rules": [*GRID, ["6 decks", "S17"], ["H17"]],
    "no corner cell": [UPCARDS, *GRID[1:]],
    "unquoted labels": [[*row[0].split(","), *row[1:]] for row in GRID],
    "a data frame's index": [["", *HEADER], *([str(n), *row] for n, row in enumerate(BODY))],
    "surrender apart": with_surrender_apart(),
    "long, shuffled columns": [
        ["Action", "Dealer card", "Hand"],
        *([c, up, row[0]] for row in GRID[1:] for up, c in zip(UPCARDS, row[1:], strict=True)),
    ],
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_other_layouts(tmp_path, name):
    assert read(tmp_path, LAYOUTS[name]) == CLEAN


MORE_LAYOUTS = {
    "only the upcards that are surrendered to": [
        *NO_SURRENDER,
        ["Surrender", "9", "10", "A"],
        ["16", "Y", "Y", "Y"],
        ["15", "", "Y", ""],
    ],
    "S is split": [*recoded(S="St", P="S"), ["S = Split, St = Stand, H = Hit"]],
    "P is pass": [["P", "Stand"], ["V", "Split"], *recoded(S="P", P="V")],
    "the letter after its word": [*recoded(S="St", P="S"), ["Stand (St), Split (S)"]],
    "pairs by total, soft hands by card": [
        *block("hard"),
        ["Soft", *UPCARDS],
        *([int(total) - 11, *codes] for total, *codes in block("soft")[1:]),
        ["Pairs", *UPCARDS],
        *([card if card == "A" else 2 * int(card), *codes] for card, *codes in block("pair")[1:]),
    ],
    "numbers": [*recoded(S="0", H="1"), [], ["0", "Stand"], ["1", "Hit"]],
    "numbers, in rows such as H17": [
        ["0 = stand, 1 = hit"],
        GRID[0],
        *(
            [kind[0].upper() + value, *({"S": "0", "H": "1"}.get(code, code) for code in codes)]
            for kind, value, *codes in BODY
        ),
    ],
    "a legend beside the rows": [
        [*row, "", *(["X", "Surrender if allowed, otherwise hit"] if n == 3 else [])]
        for n, row in enumerate(recoded(Rh="X"))
    ],
    "the usual legend": [
        *GRID,
        ["Key:"],
        ["S = Stand"],
        ["Dh = Double (if not allowed, then hit)"],
        ["Ds", "Double"],
        ["P: Split the pair"],
        ["Rh - Surrender if allowed, otherwise hit"],
        ["Hit", "Stand", "Double", "Split"],
    ],
    "totals with exponents": [
        GRID[0],
        *([f"{int(row[1]):e}", *row[2:]] for row in BODY if row[0] == "hard"),
        *block("soft"),
        *block("pair"),
    ],
    "no header": GRID[1:],
    "no headings": [GRID[0], *(row[1:] for row in BODY)],
    "bust totals": [*GRID, *([f"hard {total}", *"S" * 10] for total in (23, 26))],
    "a grid of values below": [*GRID, ["EV", *UPCARDS], ["16", *["-0.25"] * 10]],
}


@pytest.mark.parametrize("name", MORE_LAYOUTS)
def test_legends_and_extra_tables(tmp_path, name):
    assert read(tmp_path, MORE_LAYOUTS[name]) == CLEAN


def by_kind(row=lambda codes: dict(zip(UPCARDS, codes, strict=True)), names=str):
    return {
        names(kind): {value: row(codes) for value, *codes in block(kind)[1:]}
        for kind in ("hard", "soft", "pair")
    }


CELLS = [(*row[:2], up, code) for row in BODY for up, code in zip(UPCARDS, row[2:], strict=True)]
WORDS = {"H": "HIT", "S": "STAND", "P": "SPLIT", "Dh": "DOUBLE_OR_HIT", "Ds": "doubleStand"}
WORDS["Rh"] = "surrender_hit"
NESTED = {
    "by kind": by_kind(names="{}_totals".format),
    "lists": {"dealer": UPCARDS, **by_kind(list)},
    "lists with the ace first": by_kind(lambda codes: codes[-1:] + codes[:-1]),
    "strings": by_kind(" ".join),
    "wrapped": {"rules": {"decks": 6, "h17": False}, "strategy": by_kind()},
    "a legend": {
        "legend": {"X": "Surrender, otherwise hit"},
        **by_kind(
            lambda codes: dict(
                zip(UPCARDS, " ".join(codes).replace("Rh", "X").split(), strict=True)
            )
        ),
    },
    "words": by_kind(lambda codes: dict(zip(UPCARDS, map(WORDS.get, codes), strict=True))),
    "true and false": by_kind()
    | {"pair": {v: {u: c == "P" for u, c in row.items()} for v, row in by_kind()["pair"].items()}},
    "matrices": {kind: block(kind) for kind in ("hard", "soft", "pair")},
    "one matrix": GRID,
    "rows as records": [dict(zip(GRID[0], row, strict=True)) for row in GRID[1:]],
    "records with lists": [{"hand": row[0], "plays": row[1:]} for row in GRID[1:]],
    "records with dicts": [
        {"type": row[0], "value": row[1], "vs": dict(zip(UPCARDS, row[2:], strict=True))}
        for row in BODY
    ],
    "records by kind": {
        kind: [{"player": v, "dealer": u, "action": c} for k, v, u, c in CELLS if k == kind]
        for kind in ("hard", "soft", "pair")
    },
    "upcard first": {
        up: {row[0]: row[at + 1] for row in GRID[1:]} for at, up in enumerate(UPCARDS)
    },
    "keys with underscores": {f"{k}_{v}_{u}": c for k, v, u, c in CELLS},
    "keys with vs": {f"{label(k, v)} vs {u}": c for k, v, u, c in CELLS},
    "keys with letters": {f"{k[0].upper()}{v}-{u}": c for k, v, u, c in CELLS},
    "keys with commas": {f"{label(k, v).replace(',', '')},{u}": c for k, v, u, c in CELLS},
    "keys of numbers and flags": {
        str(
            (
                int(v) if k != "pair" else 2 * int(v.replace("A", "6")),
                u,
                k == "soft" or v == "A",
                k == "pair",
            )
        ): c
        for k, v, u, c in CELLS
    },
    "records with flags": [
        {
            "total": v if k != "pair" else 2 * int(v.replace("A", "6")),
            "is_soft": k == "soft" or v == "A",
            "is_pair": k == "pair",
            "dealer": u,
            "action": c,
        }
        for k, v, u, c in CELLS
    ],
    "printed tuples": {str((label(k, v), u)): c for k, v, u, c in CELLS},
}


@pytest.mark.parametrize("name", NESTED)
def test_nested_data_from_a_file_and_from_python(tmp_path, name):
    (tmp_path / "chart.json").write_text(json.dumps(NESTED[name]))
    for source in (tmp_path / "chart.json", NESTED[name]):
        assert holecard.score(source).ev == pytest.approx(BASIC_EV, abs=1e-10)


@pytest.mark.parametrize(
    "part", [{"pair": ["8,8", "A,A"]}, {"surrender": {"16": [9, 10]}}, {"double": {"11": [5, 6]}}]
)
def test_a_part_that_is_not_understood_is_not_dropped(part):
    with pytest.raises(InputError, match=next(iter(part))):
        holecard.score(by_kind() | part)


def test_a_policy_in_grids_of_zeros_and_ones(tmp_path):
    def hits(total, upcard, soft):
        return int(total < (18 if soft else 13 if 1 < upcard < 7 else 17))

    def grid(soft):
        return [[t, *(hits(t, up, soft) for up in range(1, 11))] for t in range(12, 22)]

    header = [*range(1, 11)]
    titled = [["Usable ace"], ["", *header], *grid(1), ["No usable ace"], ["", *header], *grid(0)]
    pivot = [["usable_ace", "sum", *header], *([bool(a), *row] for a in (0, 1) for row in grid(a))]
    lettered = [*titled[:2], *([t, *("SH"[a] for a in row)] for t, *row in grid(1))]
    lettered += [["Policy (no usable ace)"], *([t, *("SH"[a] for a in row)] for t, *row in grid(0))]
    expected = holecard.score(lambda seen: hits(*seen), "gymnasium").ev
    printed = tmp_path / "printed.txt"
    printed.write_text("\n".join("  ".join(map(str, row)) for row in lettered))
    for rows in (titled, pivot, lettered, printed):
        assert holecard.score(rows, "gymnasium").ev == pytest.approx(expected, abs=1e-12)


def test_every_faulty_cell_is_listed(tmp_path):
    rows = [list(row) for row in GRID if row[0] != "14"]
    rows[3][2] = rows[3][5] = "X"
    rows[8][10], rows[20][1] = "", "P"
    with pytest.raises(InputError) as refusal:
        read(tmp_path, rows)
    faults = [line.partition(": ")[2].partition(".")[0] for line in str(refusal.value).split("\n")]
    assert faults == [
        "hard 7 against 3, 6 holds 'X', which is no action",
        "hard 12 against A is empty",
        "soft 16 against 2 holds 'P', but only a pair can be split",
        "the row for hard 14 is missing",
    ]


def test_a_pair_that_is_only_in_the_table_of_surrenders(tmp_path):
    chart = read(tmp_path, [*GRID[:-10], ["surrender 8,8", *"N" * 9, "Y"]])
    assert chart.cells[Row("pair", 8)] == ("Rn", *"N" * 9)


def test_markdown(tmp_path):
    lines = ["# Basic strategy, 4-8 decks"]
    for kind in ("hard", "soft", "pair"):
        _, *rows = block(kind)
        lines += ["", f"## {kind} totals", "", f"| | {' | '.join(UPCARDS)} |", "|:-:" * 11 + "|"]
        lines += [f"| **{row[0]}** | {' | '.join(row[1:])} |" for row in rows]
    (tmp_path / "chart.md").write_text("\n".join(lines))
    assert read_chart(tmp_path / "chart.md") == CLEAN


def test_text_lined_up_with_spaces(tmp_path):
    (tmp_path / "chart.txt").write_text(
        "\n".join("".join(f"{cell:<6}" for cell in row) for row in GRID)
    )
    assert read_chart(tmp_path / "chart.txt") == CLEAN


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("13-16", "hard 13/hard 14/hard 15/hard 16"),
        ("A,2-A,3", "soft 13/soft 14"),
        ("8-8", "8,8"),
        ("A-7", "soft 18"),
        ("≤5", "hard 4/hard 5"),
        ("A9+", "soft 20/soft 21"),
        ("2,2 / 3,3", "2,2/3,3"),
        ("Pair of 8s", "8,8"),
        ("Aces", "A,A"),
        ("Soft 18 (A,7)", "soft 18"),
        ("20 or more", "hard 20/hard 21"),
        ("11", "hard 11"),
        ("1010", "10,10"),
        ("K,Q", "10,10"),
        *((f"8{gap}8", "8,8") for gap in ("", " ", "|", "_", ":", ";", " & ", " and ", "x")),
        ("(T, T)", "10,10"),
        ("A,2-3", "soft 13/soft 14"),
        ("18 soft", "soft 18"),
        ("13, 14", "hard 13/hard 14"),
        ("less than 6", "hard 4/hard 5"),
        ("2-5", "hard 4/hard 5"),
        ("10,6", ""),
        ("23", ""),
        ("2026-08-08", ""),
        ("soft 5", ""),
    ],
)
def test_labels(text, rows):
    assert "/".join(map(str, rows_in(text) or ())) == rows


def test_cells():
    cells = [
        "SP",
        "Su",
        "U",
        "ds",
        "D/S",
        "Double if allowed, otherwise hit",
        "Y/N",
        "Don't split",
        "H/S",
        "1",
    ]
    assert [*map(letters_in, cells)] == ["P", "R", "R", "DS", "DS", "DH", "PN", "N", None, None]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (changed("13", "7", ""), "hard 13 against 7 is empty"),
        (changed("16", "2", "P"), "only a pair can be split"),
        (changed("8,8", "Hand", "8-Aug"), "label '8-Aug' .*made a date"),
        (changed("8,8", "Hand", ""), "a row has no label"),
        ([row for row in GRID if row[0] != "7,7"], "7,7 is missing"),
        ([row for row in GRID if row[0] != "A,2"], "soft 13 is missing"),
        ([row for row in GRID if row[0] not in "56789"], "hard 5 is missing"),
        ([[*row, "H"] if row[0] == "9" else row for row in GRID], "more actions than"),
        ([*GRID[:-2], [";".join(GRID[-2])], GRID[-1]], "line 36: .* does not line up"),
        ([*GRID, ["Surrender", *UPCARDS], ["eights", *[""] * 9, "?"]], "no action"),
        ([*GRID, ["Surrender", *UPCARDS], ["the rest", *[""] * 9, "Y"]], "'the rest' is not"),
        ([*NO_SURRENDER, ["Surrender 16 vs 9, 10, A"]], "a play that the chart lacks"),
        ([*GRID, ["S = stand"], ["S = split"]], "says of S is not clear"),
        ([*GRID[:-10], ["Pairs", *UPCARDS], ["8", *"1" * 10]], "'1', which is no action"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, rows)


def test_pairs_under_a_surrender_heading_are_not_dropped(tmp_path):
    with pytest.raises(InputError, match="under the heading Surrender"):
        read(tmp_path, [*GRID[:-10], ["Surrender"], *GRID[-10:]])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_one_sign_beyond_ascii(tmp_path, encoding):
    rows = [GRID[0], ["≤8", *"H" * 10], *GRID[5:]]
    assert read(tmp_path, rows, encoding=encoding) == CLEAN


def test_a_chart_without_pairs_never_splits(tmp_path):
    chart = read(tmp_path, GRID[:-10])
    assert holecard.score(chart).ev == pytest.approx(
        holecard.score(CLEAN, Rules(max_hands=1)).ev, abs=1e-12
    )


@pytest.mark.parametrize("seed", range(30))
def test_harmless_changes_change_nothing(tmp_path, seed):
    rng = random.Random(seed)
    columns, case = [0, *rng.sample(range(1, 11), 10)], rng.choice([str.lower, str.upper, str])
    rows = [GRID[0], *rng.sample(GRID[1:], len(BODY))]
    rows = [
        [""] * (seed % 3) + [rng.choice(["", " "]) + case(row[c]) for c in columns] for row in rows
    ]
    for _ in range(rng.randrange(4)):
        rows.insert(
            rng.randrange(len(rows)), rng.choice([[], [""] * 11, ["Zoë's notes; 6 decks, S17"]])
        )
    form = (
        rng.choice(",;\t|"),
        rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        rng.choice(["\n", "\r\n", "\r"]),
    )
    assert read(tmp_path, rows, *form) == CLEAN


@pytest.mark.parametrize("seed", range(120))
def test_a_damaged_chart_is_refused_or_read_as_it_was(tmp_path, seed):
    rng = random.Random(seed)
    # A table of surrenders is as valid without one of its rows, so it is left out.
    layouts = [rows for name, rows in LAYOUTS.items() if name != "surrender apart"]
    rows = [list(row) for row in rng.choice([GRID, [HEADER, *BODY], *layouts])]
    if rng.random() < 0.3:
        del rows[rng.randrange(len(rows))]
    elif row := rng.choice(rows):
        row[rng.randrange(len(row))] = rng.choice(
            ["?", "=1+1", "nan", "-3", "99", "H H H", "x" * 300, "😀"]
        )
    try:
        chart = read(tmp_path, rows)
    except InputError:
        return
    assert holecard.score(chart).ev == pytest.approx(BASIC_EV, abs=1e-10)


@pytest.mark.parametrize("name", ["one_grid.csv", "workbook.xlsx"])
def test_random_bytes_never_crash_the_reader(tmp_path, name):
    rng, whole, refused = random.Random(0), (CHARTS / name).read_bytes(), 0
    for _ in range(40):
        content = bytearray(whole[: rng.choice([len(whole), rng.randrange(len(whole))])])
        for _ in range(rng.randrange(1, 5) * bool(content)):
            content[rng.randrange(len(content))] = rng.randrange(256)
        (tmp_path / name).write_bytes(content)
        try:
            read_chart(tmp_path / name)
        except InputError:
            refused += 1
    assert refused > 25


def test_limits(tmp_path):
    (tmp_path / "huge.csv").write_bytes(b"H," * 2_600_000)
    with zipfile.ZipFile(tmp_path / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as bomb:
        bomb.writestr("xl/worksheets/sheet1.xml", b" " * 6_000_000)
    far = openpyxl.Workbook()
    far.active["A1"] = far.active["XFD1048576"] = "H"
    far.save(tmp_path / "far.xlsx")
    for name in ("huge.csv", "bomb.xlsx", "far.xlsx"):
        with pytest.raises(InputError, match="limit"):
            read_chart(tmp_path / name)


@pytest.mark.parametrize("seed", range(20))
def test_charts_that_we_write_are_read_back(tmp_path, seed):
    rules = random_rules(seed)
    solution = holecard.solve(rules)
    for chart in (solution.chart, chart_of(solution.basic, rules)):
        (tmp_path / "chart.csv").write_text(chart.to_csv())
        assert holecard.score(tmp_path / "chart.csv", rules).ev == pytest.approx(
            solution.basic_ev, abs=1e-12
        )
