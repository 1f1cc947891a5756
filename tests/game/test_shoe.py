import numba
import numpy as np
import pytest
from scipy import stats

from holecard import Rules
from holecard.game.rng import COUNTER_STEP, random_bits
from holecard.game.shoe import draw, shuffle
from holecard.game.table import new_tables


@numba.njit
def deal_shoes(tables, shoes, cards, labelled):
    """Every shoe starts from the same order, so that a weak shuffle cannot hide."""
    dealt, shoe = np.empty((shoes, cards), np.int64), tables[0].shoe
    for number in range(shoes):
        if labelled:
            shoe.cards[:cards] = np.arange(cards)
        shuffle(shoe)
        for place in range(cards):
            dealt[number, place] = draw(shoe)
    return dealt


def independent(first, second):
    table = np.zeros((first.max() + 1, second.max() + 1))
    np.add.at(table, (first.ravel(), second.ravel()), 1)
    return stats.chi2_contingency(table[table.any(axis=1)][:, table.any(axis=0)]).pvalue > 1e-4


def test_the_generator_is_splitmix64():
    counters = np.uint64(1234567) + COUNTER_STEP * np.arange(1, 3, dtype=np.uint64)
    assert [random_bits(counter) for counter in counters] == [
        6457827717110365317,
        3203168211198807973,
    ]


@pytest.mark.parametrize(("decks", "penetration"), [(1, 0), (1, 0.5), (1, 0.99), (4, 0.75)])
def test_every_card_is_equally_likely_in_every_position(decks, penetration):
    size = 52 * decks
    dealt = deal_shoes(
        new_tables(Rules(decks=decks, penetration=penetration), 1), 40_000, size, True
    )
    assert (np.sort(dealt, axis=1) == np.arange(size)).all()
    assert independent(dealt, np.broadcast_to(np.arange(size), dealt.shape))


def test_cards_picked_with_one_random_number_are_unrelated():
    dealt = deal_shoes(new_tables(Rules(decks="inf"), 2), 4000, 400, False)
    assert (
        stats.chisquare(
            np.bincount(dealt.ravel())[1:], np.array([1] * 9 + [4]) * dealt.size / 13
        ).pvalue
        > 1e-4
    )
    for lag in range(1, 6):
        assert independent(dealt[:, lag:], dealt[:, :-lag])


def test_no_correlation_between_shoes_tables_jobs_or_seeds():
    def shoes(seed, job, table):
        return deal_shoes(new_tables(Rules(), seed, job, count=2)[table:], 4000, 234, False)

    ours = shoes(0, 0, 0)
    assert independent(ours[1:], ours[:-1])
    for other in (shoes(0, 0, 1), shoes(0, 1, 0), shoes(1, 0, 0)):
        assert independent(ours, other)
    assert not independent(ours, shoes(0, 0, 0))
