import numpy as np
import pytest

from holecard import InputError, Rules
from holecard.game.count import System
from holecard.game.mean_shoe import count_of, count_range, mean_shoe


@pytest.mark.parametrize(("name", "count"), [("hi-lo", 4), ("zen", -6), ("ko", 3)])
def test_it_is_the_mean_of_the_shoes_at_that_count(name, count):
    system, rules, seen = System(tags=name), Rules(decks=2), [10, 6, 10]
    stock = rules.shoe - np.bincount(seen, minlength=11)[1:]
    shoes = np.random.default_rng(0).multivariate_hypergeometric(stock, 52, 300_000)
    counts = (rules.shoe - shoes) @ system.tags - 4 * (name == "ko")
    shoe = mean_shoe(system, rules, count, 52, seen)
    assert shoe == pytest.approx(shoes[counts == count].mean(axis=0), abs=0.06)
    assert (shoe.sum(), count_of(system, rules, shoe)) == pytest.approx((52, count))


@pytest.mark.parametrize("name", ["hi-lo", "halves", "ko"])
@pytest.mark.parametrize("unseen", [13, 156, 311, 312])
def test_the_ends_are_met_and_no_more(name, unseen):
    system, rules = System(tags=name), Rules()
    for end, beyond in zip(count_range(system, rules, unseen), (-0.01, 0.01), strict=True):
        shoe = mean_shoe(system, rules, end, unseen)
        assert count_of(system, rules, shoe) == pytest.approx(end, abs=1e-6)
        assert (shoe >= 0).all() and (shoe <= rules.shoe).all()
        with pytest.raises(InputError, match="cannot be"):
            mean_shoe(system, rules, end + beyond, unseen)


def test_very_uneven_tags_at_their_lowest_count():
    system = System(tags="0.06,0.02,4.71,-0.29,0.19,0.02,0.14,0.03,0.01,0")
    rules, seen = Rules(deck=[20] + [1] * 8 + [20]), [10, 1, 5]
    lowest, _ = count_range(system, rules, 284, seen)
    shoe = mean_shoe(system, rules, lowest, 284, seen)
    assert (shoe.sum(), count_of(system, rules, shoe)) == pytest.approx((284, lowest))
