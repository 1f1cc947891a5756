import json
import random
from contextlib import suppress

import openpyxl
import pytest

from holecard import InputError, Rules
from holecard.counting.indices import WELL_KNOWN
from holecard.readers.index_tables import read_indices
from holecard.strategy.cells import ROWS
from holecard.strategy.index_plays import Index, Indices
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
        ("A,8 vs 6: stand at 0-", "soft 19 6 0 double stand"),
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
        ("2,12,3,stand\nhand,upcard,index,action\n13,2,-1,stand", "line 1: "),
        ("hand,upcard,index,action\n13,2,-1,stand,4", "'4' is under no heading"),
        ("hand,upcard,index,action\n13,2,-1,stand at 2", "both -1 and 2|both 2 and -1"),
        ("hand,upcard,index,at_or_above,below\n13,2,<=-1,hit,stand", "the side is given as both"),
        ("hand,upcard,index (S17),index (H17)\n11,A,1,-1", "nothing says which"),
        ("hand,upcard,index,action\n2026-08-08,10,1,surrender", "made a date"),
        ("hand,upcard,index,action\ninsurance,A,<=3,insure", "insurance is taken at or above"),
        (",2,3,4,5,6\n10,6,,,6,5,", "does not line up"),
        ('hand,upcard,index,note\n16,10,0,"a\n12,2,3,b\n12,3,2,c', "line 2 .* not closed"),
    ],
)
def test_what_is_unclear_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_a_damaged_table_is_refused_or_loses_no_row(tmp_path):
    rng, whole = random.Random(0), read(tmp_path, KNOWN.to_csv())
    for _ in range(100):
        lines = KNOWN.to_csv().splitlines()
        row = rng.randrange(1, len(lines))
        cells = lines[row].split(",")
        cells[rng.randrange(len(cells))] = rng.choice(["?", "nan", "see note", "98", "x" * 900])
        lines[row] = rng.choice([",".join(cells), lines[row].replace(",", rng.choice("; \t|"))])
        try:
            assert read(tmp_path, "\n".join(lines)) == whole, lines[row]
        except InputError as refusal:
            assert f"line {row + 1}" in str(refusal)


@pytest.mark.parametrize(
    "name", ["half-counts.csv", "two-lists-with-remarks.md", "zero-minus-in-chart.md"]
)
def test_a_users_file_reads_as_its_clean_twin(name):
    twin = read_indices(SAMPLES / f"indices-{name.partition('.')[0]}.csv")
    assert read_indices(SAMPLES / name) == twin


def test_never_and_always_hold_at_every_count():
    *rows, never, always = read_indices(SAMPLES / "never-always.md").rows()
    assert rows == read_indices(SAMPLES / "indices-never-always.csv").rows()
    assert never == ("10,10", "6", -64, "stand", "split")
    assert always == ("hard 11", "10", -64, "double", "hit")


def test_two_columns_of_indices_that_disagree_are_refused():
    with pytest.raises(InputError, match=r"(?s)line 2.*one column of indices.*line 5"):
        read_indices(SAMPLES / "two-authors.csv")


@pytest.mark.parametrize(
    "text",
    [
        "hand_type,player_total,dealer_up,tc_min,direction,deviation_action,basic_action\n"
        "insurance,,11,3,gte,insure,none\npair,10,5,5,gte,split,stand\nhard,13,2,-1,lt,hit,stand",
        "PlayerHand,DealerCard,TrueCount,Action\nInsurance,A,3,Yes\nTT,5,5,SP\n13,2,-1,S",
        "| # | Play | Index | What to do |\n|-|-|-|-|\n| 1 | Insurance | +3 | Take it at +3 |\n"
        "| 2 | 10-10 vs. 5 | +5 | Split instead of standing |\n"
        "| 3 | 13 vs. 2 | −1 | Stand at −1 or higher; otherwise hit |",
        "Illustrious 18 | Index\nInsurance | +3\nT,T v 5 | +5\n13 v 2 | -1",
        "- Take insurance when the true count is +3 or higher.\n"
        "- Split a pair of 10s against a dealer 5 at a true count of +5 or more.\n"
        "- Hit hard 13 against the dealer's 2 when the count is below -1.",
        "At +3: insurance\nAt +5: split 10,10 vs 5\nBelow -1: hit 13 vs 2",
        "True count|Plays\n3+|Take insurance\n5+|Split tens vs 5\n-2 or lower|Hit 13 vs 2",
        "Insurance +3; TT v 5 +5; 13 v 2 -1\n",
        "Insurance,A,3\n10,10,5,5,split\n13,2,-1,stand",
        "Hand,Dealer,Basic,Deviation,Index\nInsurance,A,Decline,Take,3\nTT,5,Stand,Split,5\n"
        "13,2,Stand,Hit,-2\n\nWith a negative index hit when the count is at or below it",
        "Hand|Dealer|Change|When\nInsurance|A|Take|TC ≥ 3\n10,10|5|Stand → Split|TC ≥ 5\n"
        "13|2|Stand → Hit|TC < -1",
        "Hand,Up,Insure at,Split at,Stand at\nInsurance,A,3,,\nTT,5,,5,\n13,2,,,-1",
        "Insurance: +3 (the most valuable)\nTT vs 5: split at +5 - if you dare\n"
        "13 vs 2: stand at -1 or more, hit below that\nExample: with 13 vs 2 at -3 you hit.",
        "Insurance at three or more\n20 vs 5: split at plus 5\n13 vs 2: hit at minus 2 or less",
        "Hand,Dealer,Index,Action\nInsurance,A,2½,Take\nTT,5,4.5,Split\n13,2,-1.5,S/H",
        "Hand;Dealer;Index\nInsurance;A;2,5\nTT;5;5,0\n13;2;-1,0",
        "Insurance: 3+\n\nPairs|2|3|4|5||Hard|2|3|4|5\nT,T|N|N|N|P 5+||13|H -2-|S|S|S",
        "Insurance 3+\n,,2,3,4,5\nPairs,9,,,,\n,10,,,,+5\nHard,12,,,,\n,13,S (-1),,,",
        "Play,Insurance,TT v 5,13 v 2\nIndex,+3,+5,-1",
        "Hand,Dealer,Index,At or above,Below\nInsurance,Ace,+3,Take insurance,No insurance\n"
        "Pair of tens,5,+5,Split,Don't split\nHard 13,Dealer 2,-1,Stand,Hit",
        "Situation,TC >=,Play\nInsurance,3,Buy\n10s vs 5,5,Split\n13 vs 2,-1,Stay",
        "name,hand,dealer,index,description\nINS,insurance,A,3,Take insurance at +3\n"
        "TTv5,TT,5,5,Split tens vs 5 at +5\n13v2,13,2,-1,Stand 13 vs 2 unless it is very low",
        "Insurance if TC > 2\nTT v 5: don't split below 5\n"
        "13 v 2: stand if TC >= -1, hit if TC < -1",
    ],
)
def test_more_tables_as_people_write_them(tmp_path, text):
    assert read(tmp_path, text) == THREE


@pytest.mark.parametrize(
    ("line", "plays"),
    [
        ("12 v 4: hit at any negative count", ["hard 12 4 0 stand hit"]),
        ("16 v 10: stand at any positive running count", ["hard 16 10 0 stand hit"]),
        ("16 (not 8,8) vs 10: stand at 0+", ["hard 16 10 0 stand hit"]),
        ("19 (A,8) vs 6: +1", ["soft 19 6 1 double stand"]),
        ("14 vs 10 (surrender): +3", ["hard 14 10 3 surrender hit"]),
        ("14 vs 10: +3 [surrender]", ["hard 14 10 3 surrender hit"]),
        ("16 v 10: stand if RC > 0", ["hard 16 10 0 stand hit"]),
        ("hand,dealer,index\n12,2/3,3", ["hard 12 2 3 stand hit", "hard 12 3 3 stand hit"]),
        ("12 v 2: 2\nDeviate when the count exceeds the index", ["hard 12 2 3 stand hit"]),
        ("13 v 2: -1\nFor negative ones hit at or below the index", ["hard 13 2 0 stand hit"]),
        ("11 vs A 1", ["hard 11 A 1 double hit"]),
        ("Don't surrender 15 vs 10 below 0", ["hard 15 10 0 surrender hit"]),
        ("A,8 vs 5 or 6: double at +1", ["soft 19 5 1 double stand", "soft 19 6 1 double stand"]),
        ("+1: 9 v 2, 11 v A", ["hard 9 2 1 double hit", "hard 11 A 1 double hit"]),
        (
            "Surrender\n15 v 9: 2\n\nOther plays\n16 v 9: 5",
            ["hard 15 9 2 surrender hit", "hard 16 9 5 stand hit"],
        ),
        (
            "Surrender\nPlay,Index\n15 v 9,2\nOthers\nPlay,Index\n16 v 9,5",
            ["hard 15 9 2 surrender hit", "hard 16 9 5 stand hit"],
        ),
        ("Play,Index\nInsurance,never\n12 v 2,3", ["hard 12 2 3 stand hit"]),
    ],
)
def test_phrases(tmp_path, line, plays):
    assert read(tmp_path, line) == plays


@pytest.mark.parametrize(
    "text",
    [
        "Hand,Dealer,Index (S17),Index (H17)\n11,A,1,-1\n19,6,-,-",
        "Hand,Dealer,Index: 6 decks S17,Index: 6 decks H17,Index: 1 deck\n11,A,1,-1,-2",
        "11 v A: +1 (S17), -1 (H17)",
        "11 v A (S17): +1\n11 v A (H17 only): -1",
        "Game,Hand,Dealer,Index\nS17,11,A,1\nH17,11,A,-1",
    ],
)
def test_the_rules_choose_among_indices_marked_for_games(tmp_path, text):
    (tmp_path / "mine.txt").write_text(text)
    for hit_soft_17, index in {False: 1, True: -1}.items():
        indices = read_indices(tmp_path / "mine.txt", Rules(hit_soft_17=hit_soft_17))
        assert indices.rows() == [("hard 11", "A", index, "double", "hit")]


@pytest.mark.parametrize(
    "text",
    [
        "16 v 10: stand at 0 (with 3+ cards)",
        "11 v A: +1 (-1)",
        "11 v A: +1 (-1 if H17)",
        "12 v 2: 2 to 3",
        "12 v 2: 400",
        "hand,dealer,index\n12,2-3,3",
        "## True count +3\n- Take insurance",
        "12 v 2: hit at 3 or more",
        "10,6 vs 10: stand at 0",
        "Play,Index\n12 v 2,(3)",
        "Play,Book,App\n12 v 2,+3,+4",
        "Hand,Dealer,Index\nHard 13,Dealer 2,soon",
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, text):
    with pytest.raises(InputError, match="line"):
        read(tmp_path, text)


def test_json_records_are_a_table(tmp_path):
    plays = [{"hand": "TT", "dealer": 5, "index": 5}, {"hand": 13, "dealer": 2, "index": -1}]
    (tmp_path / "mine.json").write_text(json.dumps({"insurance": 3, "plays": plays}))
    rows = read_indices(tmp_path / "mine.json").rows()
    assert {" ".join(map(str, row)) for row in rows} == {*THREE}


@pytest.mark.parametrize(
    "data",
    [
        {"decks": 6, "insurance": 3, "pairs": {"10": {"5": 5}}, "hard": {"13": {"2": -1}}},
        {"insurance": 3, "TT vs 5": "+5", "13v2": -1},
        {
            "insurance": {"index": 3, "action": "insure"},
            "10,10_vs_5": {"index": 5, "action": "split"},
            "13_vs_2": {"index": -1, "action": "stand"},
        },
        {"insurance": 3, "plays": {"(20, 5)": {"tc": 5, "action": "P"}, "13,2": {"tc": -1}}},
        [["hand", "upcard", "index"], ["insurance", "A", 3], ["TT", 5, 5], [13, 2, -1]],
    ],
)
def test_json_by_play(tmp_path, data):
    (tmp_path / "mine.json").write_text(json.dumps(data))
    assert [" ".join(map(str, row)) for row in read_indices(tmp_path / "mine.json").rows()] == THREE


@pytest.mark.parametrize(
    "plays",
    [
        {"13": -1},
        {"13 vs 2": {"x": -1}},
        {"13 vs 2": [-1, 3]},
        {"13": {"two": -1}},
        {"all": [{"p": 13, "d": 2, "i": -1}]},
    ],
)
def test_no_play_in_json_is_dropped(tmp_path, plays):
    (tmp_path / "mine.json").write_text(json.dumps({"insurance": 3, **plays}))
    with suppress(InputError):
        assert len(read_indices(tmp_path / "mine.json").rows()) == 2


def test_any_indices_that_holecard_writes_are_read_back(tmp_path):
    rng = random.Random(0)
    plays = []
    for row in (row for row in ROWS if row.kind in ("hard", "soft", "pair")):
        actions = range(5 if row.kind == "pair" else 4)
        for upcard in rng.sample(range(1, 11), 3):
            threshold = rng.choice([-64, 63, 0, rng.randrange(-64, 64)])
            plays.append(Index(row, upcard, threshold, *rng.sample(actions, 2)))
    indices = Indices(tuple(plays), insurance=-64, insurance_place=7)
    (tmp_path / "indices.csv").write_text(indices.to_csv())
    assert read_indices(tmp_path / "indices.csv") == indices


def test_a_refusal_lists_every_faulty_cell(tmp_path):
    text = "hand,upcard,index,action\nlots,10,soon,stand\n12,2,3,stand\n12,3,2,wait\n9,2,77,double"
    with pytest.raises(InputError) as refusal:
        read(tmp_path, text)
    first, second, third = str(refusal.value).splitlines()
    assert "line 2: 'lots soon'" in first and "line 4: 'wait'" in second and "'77'" in third


def test_a_number_under_an_unknown_json_key_is_not_dropped_in_silence(tmp_path, caplog):
    (tmp_path / "mine.json").write_text('{"15 vs 10": 4, "sixteen_ten": 0}')
    assert len(read_indices(tmp_path / "mine.json").rows()) == 1
    assert "sixteen_ten" in caplog.text
