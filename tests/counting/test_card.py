import re
from pathlib import Path

import pytest

import holecard
from holecard.counting.indices import WELL_KNOWN, saved_indices
from holecard.readers.index_tables import read_indices

pytestmark = pytest.mark.usefixtures("small_pilot")

COLUMNS = ["hand", "upcard", "index", "at_or_above", "below", "worth"]


def text_of(folder):
    return " ".join(re.sub(r"<[^>]+>", " ", Path(folder, "card.html").read_text("utf-8")).split())


def test_a_card_is_written_and_count_reads_it_back(cli):
    card = cli("indices --top 5 --out card --json").json
    rows = [[row[column] for column in COLUMNS[:-1]] for row in card["indices"]]
    assert [list(row) for row in card["indices"]] == [COLUMNS] * 5
    assert f"playing efficiency {card['playing_efficiency']:.2f}" in text_of("card")
    assert "Insure +3 Y N" in text_of("card") and "Soft totals" in text_of("card")
    for given in ("--indices card/indices.csv", "--indices best --top 5", "card"):
        assert cli(f"count {given} --rounds 1k --json").json["indices"] == rows
    assert "holds a different run" in cli("indices --top 6 --out card").err


def test_a_runs_card_has_its_own_indices_and_bets(cli):
    cli("count --indices well-known --min-bet 25 --ramp 1:50,3:300 --rounds 1k --out run")
    card = cli("indices run --out card --json").json
    harmful = ("hard 10", "10", 4, "double", "hit")
    taught = [row for row in read_indices(WELL_KNOWN).rows() if row != harmful]
    assert [tuple(row.values())[:-1] for row in card["indices"]] == taught
    assert "Left off, because they lower the SCORE: hard 10 v 10 at +4" in text_of("card")
    assert "below +1 25 from +1 50 from +3 300" in text_of("card")
    assert cli("count card --rounds 1k --json").json["ramp"] == card["ramp"]
    for change in ("--decks 2", "--system zen"):
        assert "as it was measured" in cli(f"indices run {change}").err


def test_a_run_without_indices_gets_the_best_and_says_so():
    card = holecard.indices(holecard.count(rounds="1k"), top=2)
    assert card.indices[0].hand == "insurance"
    assert "with no indices" in text_of(holecard.save(card, "card"))


@pytest.mark.parametrize("indices", ["well-known", "harmful.csv"])
def test_a_card_teaches_no_index_of_negative_value(indices):
    Path("harmful.csv").write_text("Insurance: 3\n12 v 10: double at 0")
    run = holecard.count(rules={"decks": 2}, indices=indices, rounds="1k")
    card = holecard.indices(run)
    assert card.indices and min(row.worth for row in card.indices) > 0
    assert (card.measured is run) == (indices == "well-known")


def test_a_cards_hourly_win_is_that_of_the_card_with_its_pace_and_deviation(cli):
    cli("count --system ko --min-bet 25 --rounds 100k --out run")
    card = cli("indices run --top 3 --out card --json").json
    again = cli("count card --rounds 100k --json").json
    assert card["ramp"] == again["ramp"] and len(card["ramp"]) <= 6
    assert card["per_hour"] == again["per_hour"]
    deviation, pace = again["sd_per_hour"], again["rounds_per_hour"]
    assert f"standard deviation of {deviation:,.0f}, at {pace:g} rounds an hour" in text_of("card")


def test_a_card_that_is_simulated_shows_progress_and_saves_nothing_if_stopped():
    run, seen = holecard.count(rounds="600k"), []

    def stop(done, total):
        seen.append(total)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        holecard.indices(run, top=2, out="card", progress=stop)
    assert seen == [600_000] and not Path("card/card.html").exists()


def test_indices_move_with_the_start_of_an_unbalanced_count(cli):
    red_7 = "indices --system -1,1,1,1,1,1,0.5,0,0,-1 --top 5 --json"
    usual, book = cli(red_7).json, cli(f"{red_7} --initial-count -12 --out card").json
    assert [row["index"] + 2 for row in book["indices"]] == [r["index"] for r in usual["indices"]]
    assert "running count from −12" in text_of("card")
    assert cli("count card --rounds 1k --json").json["system"]["initial_count"] == -12


@pytest.mark.parametrize("force", ["", "--force"])
def test_a_card_never_replaces_its_own_run(cli, force):
    cli("count --rounds 1k --out run")
    before = {file: file.read_bytes() for file in Path("run").iterdir()}
    refused = cli(f"indices run --top 1 --out run {force}")
    assert refused.status == 2 and "input" in refused.err and "--force" not in refused.err
    assert {file: file.read_bytes() for file in Path("run").iterdir()} == before


def test_a_card_never_replaces_the_run_that_a_ranking_stands_for(cli):
    cli("count --system hi-lo --system ko --rounds 1k --out ranking")
    best = Path("ranking", holecard.load("ranking").results[0].folder)
    assert "input" in cli(f"indices ranking --top 1 --out {best} --force").err
    with pytest.raises(holecard.InputError, match="input"):
        holecard.indices(holecard.load(best), top=1, out=best, force=True)


def test_a_name_is_applied_afresh_and_a_file_is_not(cli):
    def doubles_11_against_an_ace(run):
        return ["hard 11", "A"] in [row[:2] for row in run["indices"]]

    for folder, given in {"best": "best --top 12", "file": WELL_KNOWN}.items():
        first = cli(f"count --indices {given} --rounds 1k --out {folder}-run --json").json
        again = cli(f"count {folder}-run --rules european --rounds 1k --json").json
        assert doubles_11_against_an_ace(first) and len(again["indices"]) == len(first["indices"])
        assert doubles_11_against_an_ace(again) == (folder == "file")
    assert "(the top 12 of the best indices)" in cli("count best-run --bankroll 50").out


def test_the_published_rows_in_an_old_folder_are_known_by_name():
    rows = [list(row) for row in read_indices(WELL_KNOWN).rows()]
    assert [saved_indices(each, None).name for each in (rows, rows[1:])] == ["well-known", None]


def test_a_card_with_no_indices_is_read_back(cli):
    Path("none.csv").write_text(holecard.indices().listed._replace(worths=()).first(0).to_csv())
    assert cli("count --indices none.csv --rounds 1k --json").json["indices"] == []


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("indices --decks inf", "nothing to count"),
        ("indices --top 0", "top"),
        ("indices --side-count aces", "already counts aces"),
        ("indices .", "holds no counter"),
        ("count --top 5", "--top needs --indices"),
        ("count --indices bset", "best, well-known, none"),
        ("count random --indices best", "at random"),
    ],
)
def test_refusals(cli, line, cause):
    refused = cli(line)
    assert refused.status == 2 and cause in refused.err
