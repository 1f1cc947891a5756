from pathlib import Path

import pytest

import holecard
from holecard import InputError, Interrupted
from holecard.counting.ranking import subfolder_names

GAMES = {
    "poor <b>": "blackjack_pays = '6:5'\nmin_bet = 5",
    "deep": "penetration = '5/6'\nmin_bet = 10\nmax_bet = 500\nothers = 2",
    "dear": "decks = 2\nmin_bet = '$500'",
}


@pytest.fixture
def files():
    for name, text in GAMES.items():
        Path(f"{name.split()[0]}.toml").write_text(text)
    return "poor.toml deep.toml dear.toml"


def test_games_are_ranked_and_repriced_without_playing(cli, files, monkeypatch):
    line = f"count --rules {files} --rounds 300k --bankroll 20k --out trip --json"
    first = cli(line).json
    assert [row["name"] for row in first["results"]] == ["deep", "dear", "poor"]
    alone = cli("count --rules deep.toml --rounds 300k --bankroll 20k --json").json
    assert first["runs"]["deep"]["per_hour"] == alone["per_hour"]
    assert (alone["others"], alone["table"][0]["bet"]) == (2, 10)

    monkeypatch.setattr("holecard.counting.count.measure", None)
    assert cli(line).json["results"] == first["results"]
    sized = cli("count trip --risk 5% --json").json
    assert [row["name"] for row in sized["results"]] == ["deep", "dear", "poor"]
    ranking = holecard.load("trip")
    assert [row.overbets for row in ranking.results] == [True, True, False]
    assert holecard.load(holecard.save(ranking, "copy")).results == ranking.results


def test_systems_and_the_page():
    ranking = holecard.rank(
        rules={"a <b>": "default"}, systems=["hi-lo", "hi-opt-2"], side_count="aces", rounds=1000
    )
    counted = {name: run.player.habits.side_count for name, run in ranking.runs.items()}
    assert counted == {"hi-lo": None, "hi-opt-2": "aces"}
    named = holecard.rank(rules={"a <b>": "default", "A b": "european"}, rounds=1000, out="out")
    page = Path("out/report.html").read_text()
    assert "<b>" not in page and 'href="a-b-2/report.html"' in page
    assert "a &lt;b&gt;" in named._repr_html_()


def test_a_stopped_ranking_carries_on():
    def stop_in_the_second(done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    asked = {"systems": ["hi-lo", "ko", "zen"], "rounds": "600k", "out": "out", "workers": 1}
    with pytest.raises(Interrupted):
        holecard.rank(**asked, progress=stop_in_the_second)
    stopped = holecard.load("out")
    assert stopped.interrupted and list(stopped.runs) == ["hi-lo", "ko"]
    assert holecard.rank(**asked).results == holecard.rank(**asked | {"out": None}).results


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"rules": ["default", "perez-uribe"]}, "perez-uribe: There is nothing to count"),
        ({"rules": ["default", "deep.toml"]}, "default has no minimum bet"),
        ({"systems": ["hi-lo", "Hi Lo"]}, "given twice"),
        ({"rules": []}, "1 to 100"),
        ({"systems": ["ko", "zen"], "bankrol": 5}, "no setting 'bankrol'"),
    ],
)
def test_a_bad_entry_is_refused_before_any_is_played(files, asked, cause):
    with pytest.raises(InputError, match=cause):
        holecard.rank(**asked, out="out")
    assert not Path("out").exists()


def test_folders_are_safe_and_differ():
    folders = subfolder_names(["../x", "X", "", "Earlier"])
    assert list(folders.values()) == ["x", "x-2", "game", "earlier-2"]


def verdict_of(ranking):
    return next(iter(ranking.report()))


@pytest.fixture(scope="module")
def trip():
    games = {"dear": {"decks": 2, "min_bet": 100}, "cheap": {"penetration": "5/6", "min_bet": 3}}
    return holecard.rank(rules=games, bankroll=5000, rounds="300k")


def test_a_game_that_the_bankroll_cannot_bear_is_never_best(trip):
    cheap, dear = trip.results
    assert (cheap.name, trip.best) == ("cheap", trip.runs["cheap"])
    assert dear.score > cheap.score and dear.risk_of_ruin > 0.7 > 0.05 > cheap.risk_of_ruin
    verdict = verdict_of(trip)
    assert verdict.text.startswith("cheap is best") and "higher in dear" in verdict.text
    assert verdict.tone == "good"


@pytest.mark.parametrize("risk", [None, "5%"])
def test_no_game_is_called_best_if_the_bankroll_can_bear_none(trip, risk, cli):
    poorer = holecard.rank(trip, bankroll=600, risk=risk, out="poorer")
    safer, riskier = poorer.results
    assert 0.135 < safer.risk_of_ruin < riskier.risk_of_ruin and safer.per_hour < riskier.per_hour
    assert (verdict_of(poorer).tone, poorer.ranked_by) == ("bad", "risk_of_ruin")
    shown = cli("count poorer").out
    assert "None of these suits" in shown
    assert "is best" not in shown and "sized for a risk" not in shown


def test_a_ranking_stands_for_its_best_run(trip):
    holecard.save(trip, "trip")
    assert holecard.count("trip").price == holecard.count(trip).price == trip.best.price


def test_an_initial_count_goes_to_the_unbalanced_systems():
    ranking = holecard.rank(systems=["hi-lo", "ko"], initial_count=-24, rounds=100)
    assert [run.player.system.initial_count for run in ranking.runs.values()] == [None, -24]


def test_a_ranking_that_is_replaced_by_its_own_repricing_is_kept(trip, cli):
    holecard.save(trip, "trip")
    assert cli("count trip --bankroll 9000 --out trip --force").status == 0
    for folder in ("trip/cheap", "trip/dear"):
        (earlier,) = Path(folder).glob("earlier/*")
        assert holecard.load(earlier).bankroll == 5000


def test_systems_with_the_same_bets_and_no_bankroll_are_ranked_by_score():
    ranking = holecard.rank(systems=["hi-lo", "ko", "zen"], spread=30, rounds="200k")
    scores = [row.score for row in ranking.results]
    assert ranking.best.overbets and ranking.ranked_by == "score"
    assert scores == sorted(scores, reverse=True)
