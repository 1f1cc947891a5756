import json

import pytest

import holecard
from holecard import InputError
from holecard.readers.ramps import read_ramp, stated_min_bet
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
        ("count,bet\n(1),1", "not a count"),
        ("count,bet\n1,2x50", "is no bet"),
        ("count,bet\n<=0,1\n2,4", "the count 1 has no bet"),
        ("count,bet\n<=1,1\n1,4", "the count 1 has two bets"),
        ("count,bet\n1-4,2\n3,4", "the count 3 has two bets"),
        ("count,bet\n1,2\n3", "line 3"),
        ("count,bet\n1,2\n\nlots,8", "line 4"),
        ("count,bet\n1,2\nlots: 8", "line 3"),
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


@pytest.mark.parametrize(
    ("name", "limits"),
    {
        "and-ranges.txt": (),
        "remarks-in-brackets.csv": (),
        "wong-out-max-bet.md": (10, 100),
        "column-per-bankroll.csv": (10, None, 10_000),
    }.items(),
)
def test_a_users_file_reads_as_its_clean_twin(name, limits):
    twin = DATA / "ramps" / f"ramp-{name.partition('.')[0]}.csv"
    assert read_ramp(DATA / "ramps" / name, *limits) == read_ramp(twin, *limits)


@pytest.mark.parametrize(
    ("name", "limits", "message"),
    [
        ("bets-as-ranges.md", (), "(?s)line 4: .*'2-4' is a range.*'4-7'.*'8-10'"),
        ("wong-out-max-bet.md", (10,), "line 8: .*--max-bet"),
        ("column-per-bankroll.csv", (10, None, 7000), "give different bets.*bankroll"),
    ],
)
def test_a_users_file_that_is_ambiguous(name, limits, message):
    with pytest.raises(InputError, match=message):
        read_ramp(DATA / "ramps" / name, *limits)


@pytest.mark.parametrize(
    "text",
    [
        "TC from,TC to,Bet units\n,1,1\n2,3,4\n4,,8",
        "tc_min,tc_max,bet_multiplier\n-inf,2,1\n2,4,4\n4,inf,8",
        "Count|Bet\nUp to +1|Table min\nBetween +2 and +3|4 x min\nOver +3|8 units (max bet)",
        "If TC >= 4, bet 8 units\nIf TC >= 2, bet 4 units\nOtherwise bet 1 unit",
        "1. TC +1 or below → 1u\n2. TC +2 → 4u\n3. TC +4 and above → 8u",
        "True Count,Player edge,Units,Hands\n<= +1,-0.5%,1,1\n+2,+0.5%,4,1\n>= +4,+1.5%,8,1",
        "TC;Bet\nless than 1.5;1\n1.5 to 3.5;4\n3.5 or more;8",
        "TC,Bet\n1.9 or less,one unit\n2.0 - 3.9,four units\n4.0+,eight units",
        "TC | Bet\nNegative to +1 | minimum bet\nat least 2 but under 4 | x4\n"
        "4 and up | Max (8 units)",
        "My 1-8 spread\n6 decks, H17, $25 minimum\n$10,000 bankroll\n1 unit = $25\n\n"
        "TC,Bet\n<2,1 unit = $25\n2,4 units = $100\n4,8 units = $200\n\nRisk of ruin: 5%",
        "if TC <= 1: 1 unit\nif TC <= 3: 4 units\nelse: 8 units",
        "Conteo,Apuesta\n<=1,1\n2,4\n4,8",
        "TC,Bet,,TC,Bet\n<=1,1,,4,8\n2,4,,,",
    ],
)
def test_more_ramps_as_people_write_them(tmp_path, text):
    assert read(tmp_path, text) == {-64: 1, 2: 4, 4: 8}


@pytest.mark.parametrize(
    "text",
    [
        "TC,Bet\n<=1,25\n2,100\n4,200",
        "TC,Units,Bet ($)\n<=1,1,25\n2,4,100\n4,8,200",
        "TC,Bet\n<=1,Table minimum\n2,$100 (4 units)\n4,Table max",
        "TC,$10 table,$25 table\n<=1,10,25\n2,40,100\n4,80,200",
        "TC,Units\n<=1,1\n2,4\n4,8",
        "True count: 1 or less -> $25\nTrue count: 2 -> $100\nTrue count: 4+ -> $200",
        "$25 at TC 1 or less\n$100 at TC 2\n$200 at TC 4+",
        "TC<2 = 1x25\nTC2 = 1 x $100\nTC4+ = 1x200",
        "<2: $25, +2: $100, +4: $200",
        "TC ≤ 1: €25\nTC 2: 100 euros\nTC 4+: $200 max",
    ],
)
def test_ramps_in_money(tmp_path, text):
    (tmp_path / "ramp.txt").write_text(text, "utf-8")
    assert read_ramp(tmp_path / "ramp.txt", 25, 200) == {-64: 25, 2: 100, 4: 200}


@pytest.mark.parametrize(
    "data",
    [
        {"decks": 6, "bet_spread": {"<=1": 1, "2": 4, "4": 8}, "table": {"seats": 7, "pen": 0.75}},
        {"tc_1_or_less": {"units": 1}, "tc_2": {"units": 4}, "tc_4": {"units": 8}},
        [{"tc": "<=1", "bet": 1}, {"tc": 2, "bet": 4}, {"tc": 4, "bet": 8}],
    ],
)
def test_a_ramp_in_json(tmp_path, data):
    (tmp_path / "ramp.json").write_text(json.dumps(data))
    assert read_ramp(tmp_path / "ramp.json") == {-64: 1, 2: 4, 4: 8}


def test_a_note_may_set_the_unit_or_a_count_to_leave_at(tmp_path):
    text = "1 unit = $25\nTC,Units\n1 or less,1\n2,4\n\nLeave the table at -2 or lower"
    (tmp_path / "ramp.txt").write_text(text)
    assert read_ramp(tmp_path / "ramp.txt", 10) == {-64: 0, -1: 25, 2: 100}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("TC,Bet\n1,1\n1.5,2\n2,4", "whole counts"),
        ("TC,Bet\n1,1\n3,4 units (2 hands)", "--spots"),
        ("TC,Weekday,Weekend\n1,10,10\n2,30,50", "line 2"),
        ("TC,Bet (% of bankroll)\n1,0.5\n2,1", "line 2"),
        ("TC,Bet\nnegative,sit out / min bet\n2,4", "no bet"),
        ("TC,Bet\n1,1\n2,TC - 1", "no bet"),
        ("TC,Bet\n1,1\nHigh count,Max bet", "line 3"),
        ("TC,Bet\n1,1\n2,4\n\nWong in at +1", "line 5"),
        ("TC,Bet\nsoon,lots\n2,4\n3,?", "(?s)line 2: 'soon'.*line 2: 'lots'.*line 4"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_a_runs_ramp_in_money_is_never_taken_for_units(tmp_path):
    new, old = tmp_path / "mine.csv", tmp_path / "ramp.csv"
    new.write_text("true_count,bet,unit,min_bet\n-64,25.0,money,25.0\n2,100.0,money,25.0\n")
    old.write_text("true_count,bet\n-64,25.0\n2,100.0\n")
    (tmp_path / "run.json").write_text('{"betting": {"min_bet": 25.0}}')
    for path in (new, old):
        assert stated_min_bet(path) == 25 and read_ramp(path, 25) == {-64: 25, 2: 100}
        with pytest.raises(InputError, match="is money"):
            read_ramp(path)


def test_a_runs_ramp_in_units_is_never_taken_for_money(tmp_path):
    path = tmp_path / "ramp.csv"
    path.write_text("true_count,bet,unit\n-64,1.0,minimum bets\n2,4.0,minimum bets\n")
    assert stated_min_bet(path) is None and read_ramp(path, 25) == {-64: 25, 2: 100}


def test_the_ramp_of_an_older_folder_is_read_in_its_own_unit():
    folder = DATA / "format2" / "count"
    saved = holecard.load(folder)
    assert saved.betting.min_bet and "unit" not in (folder / "ramp.csv").read_text()
    again = holecard.count(ramp=folder / "ramp.csv", rounds=1000)
    assert (again.ramp, again.betting.min_bet) == (saved.ramp, saved.betting.min_bet)
