import pytest

from holecard import InputError
from holecard.counting.bets.read_ramp import read_ramp
from tests.helpers import DATA


def read(tmp_path, text):
    (tmp_path / "ramp.txt").write_text(text, "utf-8")
    return read_ramp(tmp_path / "ramp.txt")


@pytest.mark.parametrize(
    ("name", "bets"),
    [
        ("markdown.md", {2: 3, 4: 9}),
        ("units_and_ranges.csv", {-64: 1, 2: 3, 4: 9}),
        ("row_in_words.csv", {1: 2, 3: 8, 5: 12}),
    ],
)
def test_samples(name, bets):
    assert read_ramp(DATA / "ramps" / name) == bets


def test_a_comma_in_a_bet():
    with pytest.raises(InputError, match="line 5: '000' is under no heading"):
        read_ramp(DATA / "ramps" / "extra_cell.csv")


@pytest.mark.parametrize(
    "text",
    [
        "True Count,Bet (units)\n+1 or less,1\n+2 to +3,4\n+4 or more,8",
        "1-8 spread, 6 decks\n\nTC;Units;Bet\n≥ 4;8;$200\n"
        "TC 2–3;4;$100\n≤ 1;1;$25\n\nBankroll: $5000",
        "TC,Bet ($),Bet (units),Edge\n<2,25,1,-0.5%\n2,100,4,0.5%\n>3,200,8,1.5%",
        "TC ≤ 1: 1 unit\nTC 2-3: 4 units\nTC 4+: 8 units",
        "- Below +2: table minimum\n- +2 or +3: 4 units ($100)\n- +4 and up: 8x",
        "Bet 1 unit at TC 1 or lower\nBet 4 units at TC 2\nBet 8 units if TC >= 4",
        "True count,<=1,2,4+\nBet,1,4,8",
        "True count    Bet size\n1 or less     1 unit\n"
        "2 to 4        4 units\n4 or more     8 units",
        "count,bet\nTC < 2,1\n2 <= TC < 4,4\nTC >= 4,8",
        "min_tc,max_tc,Suggested bet\n-99,1,Min bet (1 unit)\n2,3,4\n4,99,8",
        "| TC | Bet |\n|--|--|\n| 1 or less | 1 unit |\n\n| 2 to 3 | 4x |\n| 4 or more | 8x |",
        "<=1,1\n2,4\n4,8",
        "+----+-----+\n| TC | Bet |\n+----+-----+\n| 1- | 1 |\n| 2 | 4 |\n| 4 | 8 |\n+----+-----+",
    ],
)
def test_ramps_as_people_write_them(tmp_path, text):
    assert read(tmp_path, text) == {-64: 1, 2: 4, 4: 8}


def test_sitting_out(tmp_path):
    text = "count,bet\n-2 or less,sit out\n0 or less,1\n1,2"
    assert read(tmp_path, text) == {-64: 0, -1: 1, 1: 2}
    assert read(tmp_path, "count,bet\nnegative,wong out\n0,min") == {-64: 0, 0: 1}


@pytest.mark.parametrize("text", ["<=1:1,2-3:4,4+:8", "-64:1 2:4 4:8", "1 or less: 1; 2=4; 4 : 8x"])
def test_typed(text):
    assert read_ramp(text) == {-64: 1, 2: 4, 4: 8}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("count,bet\n1,$25\n2,$50", "line 2: .* is money.* Divide"),
        ("count,bet ($)\n1,25\n2,50", "line 2: .* is money"),
        ('count,bet\n1,"1,000"', "is no bet"),
        ("count,bet\n(1),1", "not a whole number"),
        ("count,bet\n1,2x50", "is no bet"),
        ("count,bet\n<=0,1\n2,4", "the count 1 has no bet"),
        ("count,bet\n<=1,1\n1,4", "the count 1 has two bets"),
        ("count,bet\n1-4,2\n3,4", "the count 3 has two bets"),
        ("count,bet\n1,2\n3", "line 3"),
        ("count,bet\n1,2\n\nfive,8", "line 4"),
        ("count,bet\n1,2\nfive or more: 8", "line 3"),
        ("count,bet,hands\n1,2,1\n3,4,2", "line 3: .* each spot"),
        ("count,bet\n2026-02-03,4", "made a date"),
    ],
)
def test_what_is_unclear_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_typed_money():
    with pytest.raises(InputError, match="is money"):
        read_ramp("1:$25,2:$50")


def test_megabytes_of_brackets(tmp_path):
    with pytest.raises(InputError, match="needs rows under a header"):
        read(tmp_path, ("(" * 19_000 + "\n") * 250)
