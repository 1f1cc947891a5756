"""The training loop against the exact solver, and what it lets a learner observe."""

import gc
import types

import numpy as np
import pytest
from scipy import stats

import holecard
from holecard import BatchLearner, Learner, Rules
from holecard.game.actions import DOUBLE, SPLIT
from holecard.game.count import System
from holecard.game.hands import DECK, NATURAL
from holecard.learners.loop import TrainingLoop
from holecard.learners.policies import kernel_generator, sample_actions
from holecard.learners.states import hand_states
from tests.helpers import unusual_rules


class Recorder(BatchLearner):
    """Plays a fixed policy that splits often, and keeps the steps that it is given."""

    stochastic, observes = True, ("total", "composition", "count", "shoe")
    policy, keeps = None, True

    def start(self):
        legal, per_hand = self.states.legal, self.states.per_hand
        if self.policy is None:
            weights = self.rng.random((len(legal) // per_hand, 5)) * [1, 1, 0.8, 0.7, 3]
            weights = weights.repeat(per_hand, axis=0) ** 2 * legal
            self.policy = weights / weights.sum(axis=1, keepdims=True)
        self.generator, self.kept = kernel_generator(self.rng), []

    def act(self, seen):
        return sample_actions(self.generator, self.policy, seen.state)

    def learn(self, steps):
        if self.keeps:
            self.kept.append(steps)

    def values(self, seen):
        return np.log(self.policy[seen.state] + 1e-300)


class RulesRecorder(Recorder):
    knows_rules = True


def recorded(rules, observe, rounds, kind=Recorder, system=(), **settings):
    loop = TrainingLoop(kind, settings, rules, observe, rounds, 0, *system)
    loop.play(rounds)
    return loop.learner.kept


def joined(batches, field):
    return np.concatenate([field(steps) for steps in batches])


@pytest.mark.parametrize("seed", range(24))
def test_the_loop_agrees_with_the_solver(seed):
    rules, observe = unusual_rules(seed), ("total", "composition")[seed % 4 == 0]
    loop = TrainingLoop(Recorder, {"keeps": False}, rules, observe, 3_000_000, seed)
    loop.play(10**9)
    won = loop.won
    assert won.rounds == 3_000_000
    assert abs(won.mean - holecard.score(loop.strategy(loop.values()), rules).ev) < 3.7 * won.se


def test_each_split_hand_is_credited_with_its_own_result():
    """Under best play, the mean return of every decision is the solver's value for it."""
    rules = Rules(decks="inf", max_hands=2)
    solution, hands = holecard.solve(rules), hand_states(rules, "total")
    policy = solution.optimal.probabilities[hands.situation, hands.up].copy()
    batches = recorded(rules, "total", 2_000_000, policy=policy)
    state, outcome = joined(batches, lambda s: s.state), joined(batches, lambda s: s.outcome)
    visits = np.bincount(state, minlength=len(hands))
    mean = np.bincount(state, outcome, len(hands)) / np.maximum(visits, 1)
    exact = np.nanmax(solution.q[hands.situation, hands.up], axis=1)
    assert (np.abs(mean - exact) * np.sqrt(visits) < 4 * 2).all()
    assert visits[policy[:, SPLIT] == 1].sum() > 30_000
    assert set(joined(batches, lambda s: s.reward[s.action == DOUBLE])) == {-2, 0, 2}


def test_one_step_at_a_time_sees_what_a_batch_of_one_does():
    def choose(seen):
        return seen.best([0, -1 if seen.observation[0] > 15 else 1, 0.5, 0, 2])

    class Batch(RulesRecorder):
        def batch_size(self):
            return 1

        def act(self, seen):
            return choose(holecard.Seen(seen.states, seen.state[0], seen.shoe[0]))

    class Single(Learner):
        knows_rules, act, values = True, staticmethod(choose), Recorder.values
        start, learn, keeps = Recorder.start, Recorder.learn, True
        policy = 0

    steps, batches = (recorded(Rules(), "total", 500, kind) for kind in (Single, Batch))
    for name in ("state", "action", "reward", "outcome"):
        expected = joined(batches, lambda batch, name=name: getattr(batch, name)[::-1])
        assert [getattr(step, name) for step in steps] == expected.tolist()
    assert [s.cards.hand for s in steps] == joined(batches, lambda b: b.cards.hand[::-1]).tolist()
    assert {len(step.following) for step in steps} == {0, 1, 2}


@pytest.mark.parametrize("rules", [Rules(decks=1, penetration=1), Rules(decks=2)])
def test_a_counter_sees_the_true_probabilities_and_not_the_hole_card(rules):
    batches = recorded(rules, "shoe", 1_000_000, RulesRecorder)

    def offers(field):
        return joined(batches, lambda steps: field(steps)[steps.observation[:, 0] == 0])

    tens = (offers(lambda steps: steps.shoe[:, -1]) + DECK[-1]) / 52
    natural = offers(lambda steps: steps.cards.dealer[steps.cards.round] == NATURAL)
    fit = stats.linregress(tens, natural)  # A leaked hole card would make the slope negative.
    assert abs(fit.slope - 1) < 3.7 * fit.stderr < 0.15
    assert natural.mean() == pytest.approx(tens.mean(), abs=0.006)
    assert tens.std() > 0.03
    paid = offers(lambda steps: steps.action) * np.where(natural, 1, -0.5)
    assert np.array_equal(offers(lambda steps: steps.reward), paid)


def test_the_count_is_that_of_the_cards_unseen():
    system = System(tags="zen")
    counted = recorded(Rules(), "count", 50_000, system=[system])
    excess = joined(recorded(Rules(), "shoe", 50_000), lambda steps: steps.shoe)
    count = joined(counted, lambda steps: steps.shoe[:, 0])
    assert np.array_equal(count, joined(counted, lambda steps: steps.observation[:, -1]))
    assert np.array_equal(count, np.floor(-excess @ system.tags + 1e-4)) and count.std() > 3


def test_a_model_free_learner_can_reach_no_card_and_no_table():
    loop = TrainingLoop(Recorder, {}, Rules(), "count", 100, 0, System())
    loop.play(100)
    assert not hasattr(loop.learner, "game") and loop.learner.kept[0].cards is None
    private = [loop._seats, loop._shoes, loop._logs, loop._games, loop.visits]
    waiting, met = [vars(loop.learner)], set()
    while waiting:
        thing = waiting.pop()
        if id(thing) not in met and not isinstance(thing, type | types.ModuleType):
            met.add(id(thing))
            assert thing is not loop and thing is not loop.hands
            if isinstance(thing, np.ndarray):
                assert not any(np.may_share_memory(thing, array) for array in private)
            waiting += gc.get_referents(thing)
    assert len(met) > 30
