import pytest

import holecard
from holecard import InputError
from holecard.counting.indices import WELL_KNOWN
from holecard.game.actions import ACTIONS
from holecard.game.count import ZERO
from holecard.game.hands import hand_of, read_cards
from holecard.game.house import house_of
from holecard.game.situations import situations
from holecard.readers.index_tables import read_indices
from holecard.strategy.index_plays import counting_policy
from tests.helpers import DATA

HEADER = "hand,upcard,index,at_or_above,below\n"


@pytest.mark.parametrize(
    ("cards", "upcard", "count", "action"),
    [
        ("10,6", 10, 5, "surrender"),
        ("10,4,2", 10, 0, "stand"),
        ("10,4,2", 10, -1, "hit"),
        ("8,8", 10, 5, "split"),
        ("6,6", 3, 5, "split"),
        ("10,2", 3, 2, "stand"),
        ("10,2", 4, -1, "hit"),
        ("10,5", 10, -1, "hit"),
        ("10,5", 10, 0, "surrender"),
        ("10,5", 10, 4, "surrender"),
        ("10,3,2", 10, 4, "stand"),
        ("7,7", 10, 3, "surrender"),
        ("5,5", 10, 4, "double"),
        ("5,3,2", 10, 4, "hit"),
        ("10,10", 6, 4, "split"),
        ("10,10", 6, 3, "stand"),
    ],
)
def test_the_well_known_indices(cards, upcard, count, action):
    solution, hand = holecard.solve(), hand_of(read_cards(cards))
    player = counting_policy(solution.basic, read_indices(WELL_KNOWN))
    row = player.indexed[
        situations(hand, 0, house_of(solution.rules).offered()[hand, upcard - 1]), upcard - 1
    ]
    assert ACTIONS[player.plays[row, ZERO + count]] == action
    assert player.insures[ZERO + 2 : ZERO + 4].tolist() == [False, True]


def test_an_index_file_as_people_save_it(tmp_path):
    clean = read_indices(DATA / "hilo_indices.csv")
    text = (DATA / "hilo_indices.csv").read_text().upper().replace(",", ";").replace("-", "−")
    (tmp_path / "mine.csv").write_text(
        f"My indices\n\n{text.replace('_', ' ')}\nFrom a book\n", "utf-16"
    )
    (tmp_path / "ours.csv").write_text(clean.to_csv())
    assert read_indices(tmp_path / "mine.csv") == read_indices(tmp_path / "ours.csv") == clean
    assert (len(clean.plays), clean.insurance) == (21, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("16,10,0,stand,hit", "line 1"),
        (HEADER + "16,12,0,stand,hit", "line 2: .*upcard"),
        (HEADER + "16,10,0,fold,hit", "'fold' is not"),
        (HEADER + "15,10,0,split,hit", "cannot be split"),
        (HEADER + "16,10,0,stand,hit\n16,10,1,stand,hit", "line 3: .*16"),
        (HEADER + "16", "line 2"),
    ],
)
def test_bad_index_files(tmp_path, text, message):
    (tmp_path / "mine.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_indices(tmp_path / "mine.csv")


def test_a_half_count_applies_from_the_next_whole_count(tmp_path):
    (tmp_path / "mine.csv").write_text(HEADER + "16,10,0.5,stand,hit")
    assert read_indices(tmp_path / "mine.csv").plays[0].threshold == 1
