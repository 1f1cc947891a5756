"""The perfect player: its sample against a player who really solves every shoe, and its runs."""

from functools import cache
from itertools import permutations
from types import SimpleNamespace

import numpy as np
import pytest

import holecard
from holecard import InputError, Rules
from holecard.counting import perfect
from holecard.counting.perfect import EdgeModel, stratified_sample
from holecard.exact.solution import Solution
from holecard.game.shoe import open_round
from holecard.game.table import act, begin, deal, new_tables
from holecard.simulation.result import Z95
from tests.helpers import unusual_rules

# Few kinds of card make few shoes, so that all of them can be solved.
CHEAP = Rules(
    deck=(4, 0, 0, 0, 0, 14, 0, 0, 0, 12), decks=1, penetration=0.5, max_hands=1, surrender="none"
)


@cache
def solved(rules, shoe):
    """Only what is needed is kept, as whole solutions are large."""
    whole = Solution(rules, shoe)
    return SimpleNamespace(
        rules=rules, shoe=shoe, best_ev=whole.best_ev, best_actions=whole.best_actions
    )


@pytest.fixture(autouse=True)
def solve_each_shoe_once(monkeypatch):
    monkeypatch.setattr(perfect, "Solution", solved)


def really_play(rules, rounds):
    """Each round's exact edge and its winnings, for a player who solves before every deal."""
    table, edges, winnings = new_tables(rules, 1)[0], [], []
    shoe = table["shoe"]
    for _ in range(rounds):
        open_round(shoe)
        left = tuple(np.bincount(shoe["cards"][shoe["top"] : shoe["size"]], minlength=11)[1:])
        solution = solved(rules, left)
        deal(table)
        unseen = [*shoe["cards"][shoe["top"] : shoe["size"]], table["dealer"]["cards"][1]]
        insured = table["upcard"] == 1 and 3 * unseen.count(10) > len(unseen)
        side_bet = insured * (1 if unseen[-1] == 10 else -0.5)
        begin(table)
        while not table["over"]:
            act(table, solution.best_actions[table["situation"], table["upcard"] - 1])
        edges.append(solution.best_ev + perfect.insurance_value(left))
        winnings.append(table["reward"] + side_bet)
    return np.array(edges), np.array(winnings)


def test_flat_bets_agree_with_a_player_who_solves_every_shoe():
    edges, winnings = really_play(CHEAP, 30_000)
    run = holecard.count("perfect", CHEAP, rounds="10M", spread=1)
    edge_se = edges.reshape(100, -1).mean(axis=1).std() / 10
    assert run.flat_ev == pytest.approx(edges.mean(), abs=3 * np.hypot(edge_se, run.flat_ev_se))
    assert run.flat_ev == pytest.approx(winnings.mean(), abs=3 * winnings.std() / 30_000**0.5)
    assert run.sd == pytest.approx(winnings.std(), rel=0.015)
    shares = [np.mean(winnings > 0), np.mean(winnings == 0), np.mean(winnings < 0)]
    assert run.sample.outcomes.sum(axis=0) / run.sample.rounds == pytest.approx(shares, abs=0.01)


def test_intervals_cover_over_seeds(monkeypatch):
    monkeypatch.setattr(perfect, "_MIN_DEALT", 2**10)
    monkeypatch.setattr(perfect, "_REPLAYS", 2**7)
    options = {"ramp": "-64:1,20:4,50:12", "workers": 1}
    runs = [
        holecard.count("perfect", CHEAP, rounds=100, seed=seed, **options) for seed in range(40)
    ]
    for figure in ("win_rate", "flat_ev"):
        values = np.array([getattr(run, figure) for run in runs])
        errors = np.array([getattr(run, f"{figure}_se") for run in runs])
        assert np.mean(abs(values - values.mean()) < Z95 * errors) >= 0.85
        assert errors.mean() < 1.5 * values.std()


def test_it_beats_hi_lo_with_indices():
    rules = Rules(decks=1, penetration=0.7, max_hands=1)
    exact = holecard.count("perfect", rules, rounds="1M", spread=1)
    hi_lo = holecard.count("basic", rules, indices="well-known", rounds="1M", spread=1)
    assert exact.price.interval[0].win_rate > hi_lo.price.interval[1].win_rate


def test_the_value_of_insurance_matches_an_enumeration():
    cards, gains = [1, 1, 5, 5, 5, 5, 5, 10, 10, 10], []
    for first, second, up in permutations(range(len(cards)), 3):
        unseen = np.delete(cards, [first, second, up])
        gains.append((cards[up] == 1) * max(np.where(unseen == 10, 1, -0.5).mean(), 0))
    shoe = tuple(np.bincount(cards)[1:])
    assert 0 < perfect.insurance_value(shoe) == pytest.approx(np.mean(gains))


@pytest.mark.parametrize("seed", range(3))
def test_a_shoe_plays_as_it_was_solved(seed):
    rules, rng = unusual_rules(seed, decks=2, penetration=0.6), np.random.default_rng(seed)
    shoe = tuple(min(perfect.sample_shoes(rules, 100, 20, rng).tolist(), key=sum))
    value = perfect.shoe_value(rules, shoe, rng)
    _, mean, mean_square, *_ = perfect.replay_shoe(solved(rules, shoe), 400_000, rng)
    assert mean == pytest.approx(value.ev, abs=4 * (mean_square / 400_000) ** 0.5)


def test_a_shoe_that_runs_dry_goes_on_with_its_discards():
    """The one card left is the player's first, and the rest of the deck is shuffled."""
    rules, rng = Rules(decks=1, penetration=0.98, max_hands=1), np.random.default_rng(0)
    ace, six = (perfect.shoe_value(rules, tuple(np.eye(10, dtype=int)[at]), rng) for at in (0, 5))
    assert ace.ev > 0.25 > -0.15 > six.ev
    assert ace.edge != ace.ev


def test_strata_are_unbiased_and_a_fitted_guess_finds_the_curve():
    rng = np.random.default_rng(0)
    met = perfect.sample_shoes(CHEAP, 5000, 5000, rng)
    edges = (met[:, 9] / met.sum(axis=1) - 0.4) ** 2
    assert EdgeModel.linear(CHEAP).fitted(met[:50], edges[:50]).edges(met) == pytest.approx(edges)
    draws = (stratified_sample(-edges, 6, rng) for _ in range(400))
    means = [edges[chosen] @ shares for chosen, shares in draws]
    assert np.mean(means) == pytest.approx(edges.mean(), abs=3 * np.std(means) / 20)


def test_a_stopped_run_carries_on_to_the_same_result_with_any_workers():
    def stop(done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(holecard.Interrupted):
        holecard.count("perfect", CHEAP, rounds=1001, out="run", workers=3, progress=stop)
    assert 0 < holecard.load("run").rounds < 1001
    holecard.count("perfect", CHEAP, rounds=1001, out="run", workers=1)
    saved, unbroken = holecard.load("run"), holecard.count("perfect", CHEAP, rounds=1001)
    assert saved.price == unbroken.price and saved.rounds == 1001


def test_the_command_saves_a_run_that_is_repriced_or_played_again(cli):
    assert "ceiling" not in cli("count --help").out + holecard.count.__doc__
    game = "--deck 0,0,0,0,0,0,4,6,6,12 --decks 1 --penetration 0.5 --max-hands 1"
    first = cli(f"count perfect {game} --rounds 10k --out run --json").json
    assert (first["strategy"], first["tags"], first["rounds"]) == ("perfect", None, 10_000)
    flat = cli("count run --spread 1 --json").json
    assert flat["win_rate"] == pytest.approx(first["flat_ev"])
    assert flat["win_rate_se"] == pytest.approx(first["flat_ev_se"])
    assert cli("count run --sit-out-below 60 --json").json["sd"] < first["sd"]
    shown = cli("count run --seed 1 --rounds 10k").out
    assert "Play: perfect" in shown and "ignores risk" in shown
    assert "ceiling" not in shown


@pytest.mark.parametrize(
    "option",
    [{"system": "zen"}, {"indices": "well-known"}, {"rounding": "round"}, {"others": 2}],
)
def test_options_that_make_no_sense_are_refused(option):
    with pytest.raises(InputError, match=r"perfect player .* Leave out"):
        holecard.count("perfect", **option)
