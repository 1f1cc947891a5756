"""Discounted values, and win, draw and loss, against a recursion that shares no code with them."""

from collections import Counter
from functools import cache

import gymnasium as gym
import numpy as np
import pytest

import holecard
from holecard import Rules
from tests.helpers import hit_or_stand_rules, random_strategy

CARDS = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}
STAND, HIT, DOUBLE, SURRENDER, SPLIT = range(5)


def plus(total, soft, card):
    hard = total - 10 * soft + card
    soft = (soft or card == 1) and hard <= 11
    return hard + 10 * soft, int(soft)


@cache
def dealer_totals(total, soft):
    if total >= 17:
        return {total: 1.0}
    totals = Counter()
    for card, p in CARDS.items():
        totals.update({t: p * q for t, q in dealer_totals(*plus(total, soft, card)).items()})
    return totals


def showdown(total, upcard, pays=float):
    dealer = dealer_totals(*plus(0, 0, upcard))
    return sum(
        p * pays(-1 if total > 21 else np.sign(total - t * (t < 22))) for t, p in dealer.items()
    )


def recursion(discount, hits=None, last=21, pays=float):
    """V and Q with an infinite deck and no naturals. A total above `last` is paid at once."""

    @cache
    def q(total, upcard, soft):
        hit = 0
        for card, p in CARDS.items():
            after, still_soft = plus(total, soft, card)
            if after > last:
                hit += p * showdown(after, upcard, pays)
            else:
                hit += p * discount * v(after, upcard, still_soft)
        return showdown(total, upcard, pays), hit

    def v(*state):
        return max(q(*state)) if hits is None else q(*state)[hits(state)]

    return v, q


def below_18(state):
    return int(state[0] < 18)


@pytest.mark.parametrize("discount", [0, 0.9, 1])
@pytest.mark.parametrize("policy", [None, below_18])
def test_discounted_values(policy, discount):
    v, q = recursion(discount, policy)
    found = holecard.values(gym.make("Blackjack-v1", sab=False), policy, discount)
    assert len(found.v) == 280
    for state in found.v:
        assert [found.v[state], *found.q[state].values()] == pytest.approx([v(*state), *q(*state)])


def test_a_double_a_21_and_a_split_under_a_discount():
    rules = {"preset": "gymnasium", "natural": "ordinary", "stand_on_21": "always", "max_hands": 2}
    rules |= {"double_on": "any", "double_after_split": False, "hit_split_aces": False}
    v, q = recursion(0.5, below_18, last=20)
    found = holecard.values(rules, lambda state: int(state[0] < 18), 0.5).q
    pairs = {
        (key.total, key.soft): row for key, row in found.items() if SPLIT in row and key.upcard == 6
    }

    def drawn(total, soft, value):
        return sum(p * value(*plus(total, soft, card)) for card, p in CARDS.items())

    eights, aces = pairs[16, False], pairs[12, True]
    assert eights[HIT] == pytest.approx(q(16, 6, 0)[HIT])
    assert eights[DOUBLE] == pytest.approx(2 * drawn(16, 0, lambda total, _: showdown(total, 6)))
    assert eights[SPLIT] == pytest.approx(2 * 0.5 * drawn(8, 0, lambda total, s: v(total, 6, s)))
    assert aces[SPLIT] == pytest.approx(2 * drawn(11, 1, lambda total, _: showdown(total, 6)))


def test_best_play_under_a_discount_beats_the_usual_best_play():
    env = gym.make("holecard/Blackjack-v0", rules=Rules(decks="inf"))
    best, usual = holecard.values(env, discount=0.6).v, holecard.values(env, "optimal", 0.6).v
    gains = np.array([best[state] - usual[state] for state in best])
    assert gains.min() > -1e-9 and gains.max() > 0.01


def test_win_draw_and_loss_by_recursion():
    score = holecard.score(below_18, gym.make("Blackjack-v1", sab=False))
    for result, found in ((1, score.win), (0, score.draw), (-1, score.loss)):
        v, _ = recursion(1, below_18, pays=lambda paid: paid == result)  # noqa: B023
        expected = 0
        for first, second, upcard in np.ndindex(10, 10, 10):
            total, soft = plus(*plus(0, 0, first + 1), second + 1)
            dealt = CARDS[first + 1] * CARDS[second + 1] * CARDS[upcard + 1]
            expected += dealt * v(total, upcard + 1, soft)
        assert found == pytest.approx(expected)


def frequencies(env, act, rounds):
    env.reset(seed=0)
    results = Counter()
    for _ in range(rounds):
        (state, _), over = env.reset(), False
        while not over:
            state, reward, over, *_ = env.step(act(state))
        results[np.sign(reward)] += 1
    return [results[result] / rounds for result in (1, 0, -1)]


def test_win_draw_and_loss_by_playing_blackjack_v1():
    env = gym.make("Blackjack-v1")
    score = holecard.score(below_18, env)
    played = frequencies(env, below_18, 10_000)
    assert played == pytest.approx([score.win, score.draw, score.loss], abs=0.015)
    assert score.as_json()["draw"] == score.draw
    assert f"wins {score.win:.2%}" in score.report().blocks[1].text


@pytest.mark.parametrize("surrender", ["late", "early"])
def test_win_draw_and_loss_with_doubles_and_surrender(surrender):
    def act(state):
        return SURRENDER if state[7] and state[2] in (1, 10) else DOUBLE if state[0] < 13 else STAND

    env = gym.make(
        "holecard/Blackjack-v0", rules=Rules(decks=1, surrender=surrender, penetration=0)
    )
    score = holecard.score(act, env)
    played = frequencies(env, act, 60_000)
    assert played == pytest.approx([score.win, score.draw, score.loss], abs=0.006)


@pytest.mark.parametrize("seed", range(4))
def test_wins_less_losses_are_the_ev_of_an_even_money_game(seed):
    rules = hit_or_stand_rules(seed, blackjack_pays=1, bonuses="none")
    score = holecard.score(random_strategy(seed, rules=rules), rules)
    assert score.win - score.loss == pytest.approx(score.ev)


def test_a_strategy_that_splits_has_no_such_probabilities():
    score = holecard.score("basic")
    assert (score.win, score.draw, score.loss, score.as_json()["win"]) == (None,) * 4
