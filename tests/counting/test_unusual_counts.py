import pytest

import holecard
from holecard import InputError, Rules
from holecard.counting.indices import WELL_KNOWN
from holecard.game.actions import ACTIONS, RESCUE
from holecard.game.count import ZERO, read_system
from holecard.game.hands import hand_of, read_cards
from holecard.game.house import house_of
from holecard.game.situations import situations
from holecard.readers.index_tables import read_indices
from holecard.strategy.index_plays import counting_policy
from tests.helpers import unusual_rules

NO_ACES = Rules(decks=2, deck=[0, 4, 4, 4, 4, 4, 4, 4, 4, 16], charlie=5, double_rescue=True)


@pytest.mark.parametrize(
    ("cards", "doubled", "action"),
    [("10,4,2", False, "stand"), ("4,4,4,2,2", False, "hit"), ("6,4,6", True, "surrender")],
)
def test_an_index_leaves_rows_for_more_cards_and_rescues_alone(cards, doubled, action):
    solution, hand = holecard.solve("spanish-21"), hand_of(read_cards(cards))
    player = counting_policy(solution.basic, read_indices(WELL_KNOWN), solution.rules)
    legal = RESCUE if doubled else house_of(solution.rules).offered()[hand, 9]
    play = player.plays[player.indexed[situations(hand, 0, legal), 9]]
    assert ACTIONS[play[ZERO + 5]] == action


@pytest.mark.parametrize("hand", ["16 (3+ cards)", "doubled 16"])
def test_an_index_for_such_a_row_is_refused(hand, tmp_path):
    (tmp_path / "mine.csv").write_text(f"hand,upcard,index,action\n{hand},10,0,stand")
    with pytest.raises(InputError, match="Put that play in the chart"):
        read_indices(tmp_path / "mine.csv")


def test_tags_for_a_spanish_deck_are_told_from_their_rotation():
    assert not read_system("-2,1,1,1,1,1,0,0,0,-1").imbalance(Rules(deck="spanish"))
    with pytest.raises(InputError, match="from 2 to ace"):
        read_system("1,1,1,1,1,0,0,0,-1,-2")


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.usefixtures("small_pilot")
def test_variance_reduction_is_unbiased_with_indices(seed):
    rules = unusual_rules(seed, decks=2)
    indices = WELL_KNOWN if seed else "well-known"  # The name costs nine solves, and the file none.
    run = holecard.count(rules=rules, indices=indices, others=seed % 3, rounds="400k")
    real = run.sample.rewards
    assert abs(run.flat_ev - real.mean) < 3.7 * real.se and run.flat_ev_se < real.se / 2


@pytest.mark.parametrize("rules", ["spanish-21", NO_ACES, unusual_rules(2, decks=2)])
@pytest.mark.usefixtures("rough_training")
def test_a_learned_counter_is_read_back_from_its_files(rules):
    run = holecard.train(rules, observe="count", rounds="100k", test_rounds="50k", out="run")
    files = {"indices": "run/indices.csv", "ramp": "run/ramp.csv"}
    again = holecard.count("run/chart.csv", rules, rounds="50k", **files)
    assert again.win_rate == pytest.approx(run.win_rate, abs=1e-12)
    assert holecard.load("run").win_rate == run.win_rate
    assert rules != NO_ACES or run.player.indices.insurance is None


@pytest.mark.usefixtures("rough_training")
def test_the_shoe_counter_learns_without_aces_and_moves_to_another_game(tmp_path):
    run = holecard.train(NO_ACES, observe="shoe", rounds="100k", test_rounds="10k", out="run")
    page = (tmp_path / "run" / "report.html").read_text()
    assert "Doubled hands" in page and '<td class="words">A</td>' not in page
    assert holecard.count("run", rounds="10k").win_rate == pytest.approx(run.win_rate)
    moved = holecard.count("run", Rules(decks=2), rounds="10k", out="moved")
    assert holecard.load("moved").win_rate == moved.win_rate
