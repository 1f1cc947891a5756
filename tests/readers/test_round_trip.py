"""Random charts and Q tables, written in random combinations of layout, are read back."""

import csv
import json
import random
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from holecard.game.rules import read_rules
from holecard.readers.reader import read_strategy
from holecard.strategy.cells import Row

KINDS = {"hard": range(5, 22), "soft": range(13, 22), "pair": range(1, 11)}
WORDS = {"H": "Hit", "S": "Stand", "D": "Double", "P": "Split", "R": "Surrender"}
STATES = [(t, up, a) for a in (0, 1) for t in range(4 + 8 * a, 22) for up in range(1, 11)]
GYMNASIUM = read_rules("gymnasium")


def saved_rows(rng, rows):
    """Return the rows in a random container."""
    container = rng.choice(["csv", "csv", "md", "xlsx", "json", "list"])
    path = Path(f"table.{container}")
    if container == "list":
        return rows
    if container == "json":
        return saved_data(rng, rows)
    rows = rng.choice([[], [["My blackjack strategy"], []]]) + rows
    if container == "md":
        path.write_text("\n".join(f"| {' | '.join(map(str, row))} |" for row in rows))
    elif container == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    else:
        with path.open("w", newline="", encoding=rng.choice(["utf-8-sig", "utf-16"])) as file:
            csv.writer(file, delimiter=rng.choice(",;\t")).writerows(rows)
    return path


def saved_data(rng, data):
    """Return nested data as it is, or in a JSON file, perhaps beside other things."""
    if isinstance(data, dict) and rng.random() < 0.3:
        data = {"episodes": 1000, "about": {"author": "Ann"}, "table": data}
    if rng.random() < 0.3:
        return data
    Path("table.json").write_text(json.dumps(with_text_keys(data)))
    return Path("table.json")


def with_text_keys(data):
    if isinstance(data, dict):
        return {str(key): with_text_keys(value) for key, value in data.items()}
    return data


def nested(entries):
    tree = {}
    for (*path, last), entry in entries.items():
        level = tree
        for key in path:
            level = level.setdefault(key, {})
        level[last] = entry
    return tree


def written_chart(rng, chart):
    ace = rng.choice(["A", "Ace", "11", "1"])
    upcards = rng.choice([[*range(2, 11), 1], [*range(1, 11)]])
    names = [ace if up == 1 else str(up) for up in upcards]
    spell = rng.choice([str, str.lower, lambda code: "/".join(map(WORDS.get, code.upper()))])
    rows = rng.choice([list, reversed])([*chart])
    codes = {row: [spell(chart[row][up - 1]) for up in upcards] for row in rows}
    soft = rng.choice(["A{1}", "A,{1}", "A-{1}", "Soft {0}", "S{0}"]).format
    pair = rng.choice(["{0},{0}", "{0}-{0}", "{0}{0}", "Pair {0}", "{0}/{0}"]).format

    def value(row):
        return "A" if row == Row("pair", 1) else str(row.value)

    def label(row):
        if row.kind == "soft":
            return soft(row.value, row.value - 11)
        return pair(value(row)) if row.kind == "pair" else value(row)

    hand = rng.choice([lambda row: [label(row)], lambda row: [row.kind, value(row)]])
    headings = ["Type", "Hand"][-len(hand(Row("hard", 5))) :]
    cells = {(*hand(row), up): c for row in codes for up, c in zip(names, codes[row], strict=True)}
    shape = rng.choice(["grid", "blocks", "transposed", "list", "records", "nested", "keys"])
    if shape == "grid":
        return saved_rows(rng, [headings + names, *(hand(row) + codes[row] for row in codes)])
    if shape == "blocks":
        lines = []
        for kind in rng.sample([*KINDS], 3):
            lines += rng.choice([[[kind, *names]], [[f"{kind} hands"], ["", *names]]])
            lines += [[value(row), *codes[row]] for row in codes if row.kind == kind]
        return saved_rows(rng, lines)
    if shape == "transposed":
        grid = [["", *names], *([label(row), *codes[row]] for row in codes)]
        return saved_rows(rng, [*map(list, zip(*grid, strict=True))])
    if shape in ("nested", "keys"):
        return saved_data(rng, nested(cells) if shape == "nested" else cells)
    header = [*headings, rng.choice(["Dealer", "upcard"]), rng.choice(["Action", "best move"])]
    order = rng.sample(range(len(header)), len(header))
    header, *lines = (
        [line[at] for at in order] for line in [header, *([*k, c] for k, c in cells.items())]
    )
    if shape == "records":
        return saved_data(rng, [dict(zip(header, line, strict=True)) for line in lines])
    return saved_rows(rng, [header, *lines])


@pytest.mark.parametrize("seed", range(120))
def test_a_random_chart_is_read_back(seed):
    rng = random.Random(seed)
    chart = {
        Row(kind, value): tuple(
            rng.choices(["H", "S", "Dh", "Ds", "Rh", "Rs", *["P", "Rp"] * (kind == "pair")], k=10)
        )
        for kind, values in KINDS.items()
        for value in values
    }
    assert read_strategy(written_chart(rng, chart)).policy.cells == chart


def written_table(rng, q):
    order, ace, flag = rng.sample(range(3), 3), rng.choice([1, 11]), rng.choice([int, bool])
    actions = rng.choice([["stand", "hit"], ["Q_stick", "Q_hit"], ["S", "H"]])
    turn = rng.choice([1, -1])  # Named actions may come in either order.

    def key(total, upcard, soft):
        parts = total, ace if upcard == 1 else upcard, flag(soft)
        return tuple(parts[at] for at in order)

    entries = {key(*state): q[state] for state in rng.sample([*q], len(q))}
    shape = rng.choice(["dict", "named", "nested", "pairs", "array", "wide", "long", "states"])
    if shape == "named":
        entries = {k: dict([*zip(actions, row, strict=True)][::turn]) for k, row in entries.items()}
    if shape == "pairs":
        entries = {(k, action): row[action] for k, row in entries.items() for action in (0, 1)}
    if shape in ("dict", "named", "nested", "pairs"):
        return saved_data(rng, nested(entries) if shape == "nested" else entries)
    if shape == "array":
        array = np.zeros([*((32, ace // 11 + 11, 2)[at] for at in order), 2])
        for state, row in entries.items():
            array[tuple(map(int, state))] = row
        np.save("table.npy", array)
        return rng.choice([array, array.tolist(), Path("table.npy")])
    names = [
        rng.choice(["player_sum", "Total", "hand value"]),
        rng.choice(["dealer_face_up", "Dealer", "upcard"]),
        rng.choice(["usable_ace", "is_soft", "Ace"]),
    ]
    header = [names[at] for at in order]
    if shape == "long":
        lines = [[*k, ("stand", "hit")[a], row[a]] for k, row in entries.items() for a in (0, 1)]
        return saved_rows(rng, [[*header, "action", "q"], *lines])
    if shape == "states":
        header, entries = ["state"], {(str(k),): row for k, row in entries.items()}
    return saved_rows(
        rng, [header + actions[::turn], *([*k, *row[::turn]] for k, row in entries.items())]
    )


@pytest.mark.parametrize("seed", range(120))
def test_a_random_q_table_is_read_back(seed):
    rng = random.Random(seed)
    lowest = rng.choice([4, 12])
    q = {s: [rng.uniform(-1, 1), rng.uniform(-1, 1)] for s in STATES if s[0] >= lowest}
    table = read_strategy(written_table(rng, q)).policy
    for state in STATES:
        answer = table.answer(state, np.ones(2))
        assert answer.probabilities.argmax() == np.argmax(q.get(state, [0, 1])), state
        assert state not in q or answer.values == pytest.approx(q[state])
    assert table.play(GYMNASIUM).missing == 0
