import random

import openpyxl
import pytest

from holecard import InputError
from holecard.counting.indices.read import WELL_KNOWN, read_indices
from tests.helpers import DATA

SAMPLES = DATA / "indices"
KNOWN = read_indices(WELL_KNOWN)


def read(tmp_path, text):
    (tmp_path / "mine.txt").write_text(text, "utf-8")
    return [" ".join(map(str, row)) for row in read_indices(tmp_path / "mine.txt").rows()]


@pytest.mark.parametrize("name", ["markdown.md", "signs.csv", "no_below.csv"])
def test_samples_that_say_the_same(name):
    assert read_indices(SAMPLES / name) == read_indices(SAMPLES / "clean.csv")


def test_no_column_or_row_is_lost():
    soft = read_indices(SAMPLES / "kind_column.csv").rows()
    assert soft == [("soft 19", upcard, 1, "double", "stand") for upcard in "65"]
    assert len(read_indices(SAMPLES / "ranked.csv").rows()) == 3


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("backwards.csv", "line 3: which side of -3"),
        ("hand_and_upcard_together.csv", "line 3: which side of -3"),
        ("stray_separator.csv", "line 3: "),
    ],
)
def test_refused_samples(name, message):
    with pytest.raises(InputError, match=message):
        read_indices(SAMPLES / name)


def test_the_well_known_indices_with_no_actions_named(tmp_path):
    rows = [(hand.removeprefix("hard "), up, f"{count:+}") for hand, up, count, *_ in KNOWN.rows()]
    lines = [f"{n}\t{hand} Vs. {up}\t{count}" for n, (hand, up, count) in enumerate(rows, 1)]
    header = "Order\tPlay\tIndex"
    text = ["Illustrious 18", header, "1\tInsurance\t+3", *lines[1:18], "", "Fab 4", header]
    (tmp_path / "mine.tsv").write_text("\n".join([*text, *lines[18:]]))
    assert read_indices(tmp_path / "mine.tsv") == KNOWN


def test_a_workbook(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [("Hand", "Upcard", "Index", "At or above", "Below"), *KNOWN.rows()]:
        workbook.active.append(row)
    workbook.save(tmp_path / "mine.xlsx")
    assert read_indices(tmp_path / "mine.xlsx") == KNOWN


THREE = ["insurance A 3 insure decline", "10,10 5 5 split stand", "hard 13 2 -1 stand hit"]


@pytest.mark.parametrize(
    "text",
    [
        "Insurance: +3\n10,10 v 5: split at +5 or more\n13 v 2: hit below -1",
        "Take insurance at TC +3\nSplit 10s vs 5 at 5+\nStand on 13 against a 2 if TC ≥ −1",
        "1. Insurance at 3+\n2. TT v 5 split 5+\n3. 13v2 hit at -2 or lower, otherwise stand",
        "Hand,Dealer,Index,Play\nInsurance,A,3,Take\n10,10,5,5,Split\n13,2,-1,Stand",
        "Insurance or even money: take at 3+\nTTv5 +5\n13v2 -1",
        "Play,Index,Decision\nInsurance,3,Take\nTT v 5,5,Split\n13 v 2,-1,Stand\n"
        "Source: A, B, p. 2",
        "Hand,Upcard,Index,Notes\nInsurance,A,3,\nTT,5,5,Risky\n13,2,-2,Hit at or below",
        "Play,Index\nInsurance,+3\n10,10 vs 5,+5\n13 vs 2,-1",
        "Hand    Index    Action\nInsurance    +3    Take\n"
        "10,10 vs 5   +5    Split\n13 vs 2  -1  Stand",
        "hand upcard index action\nins A 3 yes\nTT 5 5 P\n13 2 -1 S",
        "#;Your hand;Dealer's upcard;Basic strategy;Deviation;True count;Gain\n"
        "1;Any;A;No insurance;Take insurance;≥ 3;0.117\n2;T-T;5;Stand;Split;≥ 5;0.02\n"
        "3;Hard 13;2;Stand;Hit;< -1;0.01",
        "hand,upcard,op,tc,move\ninsurance,,>=,3,\nTT,5,>,4,split\n13,2,<=,-2,hit",
        "| Hand | Deviation |\n|-|-|\n| Insurance | Take at +3 or higher |\n"
        "| Pair of 10s vs 5 | **Split** at +5 |\n| 13 vs 2 | Hit at -2- |",
        "Hand,Upcard,Index,If TC ≥ index,If TC < index\n"
        "Insurance,A,3,Yes,No\nTT,5,5,Y,N\n13,2,-1,S,H",
        "hand,up,soft,pair,index,action\ninsurance,11,0,0,3,\n10,5,0,1,5,split\n13,2,0,0,-1,stand",
        "Hi-Lo, 6 decks\nInsurance at 3+\n,2,3,4,5,6,7,8,9,10,A\n"
        "TT,N,N,N,5+,N,,,,,\n13,-2-,S,,,,,,,,",
        "Insurance,3\nPairs,2,3,4,5,6\n10,,,,5,\nHard,2,3,4,5,6\n13,-1,,,,",
        "hand,upcard,index\n# 16,10,0\ninsurance,A,3\n\nTT,5,5\nFrom a book of 1997\n13,2,-1",
    ],
)
def test_tables_as_people_write_them(tmp_path, text):
    assert read(tmp_path, text) == THREE


@pytest.mark.parametrize(
    ("line", "play"),
    [
        ("A,8 vs 6: double at 1+", "soft 19 6 1 double stand"),
        ("A,8 vs 6: stand at 0-", "soft 19 6 1 double stand"),
        ("Soft doubles\nhand,upcard,index\nSee page four\n19,6,1", "soft 19 6 1 double stand"),
        ("When to surrender\nhand,upcard,index\n14,10,3", "hard 14 10 3 surrender hit"),
        ("6 decks, late surrender\nhand,upcard,index\n16,10,0", "hard 16 10 0 stand hit"),
        ("hand,up,index,why\n14,10,3,Surrender at +3 or more", "hard 14 10 3 surrender hit"),
        ("soft 17 v 2: +1", "soft 17 2 1 double hit"),
        ("8,8 v 10: surrender at +1", "8,8 10 1 surrender split"),
        ("17 v A: surrender at 2 or less", "hard 17 A 3 stand surrender"),
        ("11 v A: hit if TC < 1", "hard 11 A 1 double hit"),
        ("Surrender\n16 v 9: hit at -1-", "hard 16 9 0 surrender hit"),
        ("Late surrender,8,9,10,A\n15,,2+,,", "hard 15 9 2 surrender hit"),
    ],
)
def test_the_action_that_goes_without_saying(tmp_path, line, play):
    assert read(tmp_path, line) == [play]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Play,Index\n12 v 2,3\n14 v 10,3", "line 3: .* to stand or to surrender"),
        ("Surrender\n15 v 9: 2\n12 v 2: 3", "line 3: .* to stand or to surrender"),
        ("12 v 2: 3\nsixteen on a ten +1", "line 2: "),
        ("13 v 2 - 1", "may be a minus"),
        ("16 v 10: stand with three cards at 0", "line 1: "),
        ("16 v 10: stand", "has no index"),
        ("12,2,3,stand\nhand,upcard,index,action\n13,2,-1,stand", "line 1: "),
        ("hand,upcard,index,action\n13,2,-1,stand,4", "'4' is under no heading"),
        ("hand,upcard,index,action\n13,2,-1,stand at 2", "both -1 and 2|both 2 and -1"),
        ("hand,upcard,index,at_or_above,below\n13,2,<=-1,hit,stand", "the side is given as both"),
        ("hand,upcard,index (S17),index (H17)\n11,A,1,-1", "could both be the index"),
        ("hand,upcard,index,action\n2026-08-08,10,1,surrender", "made a date"),
        ("hand,upcard,index,action\ninsurance,A,<=3,insure", "insurance is taken at or above"),
        (",2,3,4,5,6\n10,10,,,6,5,4", "does not line up"),
        ('hand,upcard,index,note\n16,10,0,"a\n12,2,3,b\n12,3,2,c', "line 2 .* not closed"),
    ],
)
def test_what_is_unclear_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_a_damaged_table_is_refused_or_loses_no_row(tmp_path):
    rng, whole = random.Random(0), read(tmp_path, KNOWN.to_csv())
    for _ in range(300):
        lines = KNOWN.to_csv().splitlines()
        row = rng.randrange(1, len(lines))
        cells = lines[row].split(",")
        cells[rng.randrange(len(cells))] = rng.choice(["?", "nan", "see note", "98", "x" * 900])
        lines[row] = rng.choice([",".join(cells), lines[row].replace(",", rng.choice("; \t|"))])
        try:
            assert read(tmp_path, "\n".join(lines)) == whole, lines[row]
        except InputError as refusal:
            assert f"line {row + 1}" in str(refusal)
