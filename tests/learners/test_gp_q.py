"""The `gp-q` learner, and its Gaussian process regression."""

import itertools

import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm
from threadpoolctl import threadpool_info, threadpool_limits

import holecard
from holecard._util.errors import InputError
from holecard.game.rules import Rules, read_rules
from holecard.learners.covariance import Covariance, Inputs
from holecard.learners.gaussian_process import GaussianProcess, Posterior
from holecard.learners.gp_q import GPQ, TransitionCounts, top_two_policy
from holecard.learners.interface import Steps
from holecard.learners.loop import TrainingLoop


def grid(*sizes):
    return np.array([*itertools.product(*map(range, sizes))])


def regression(rows, targets, noise):
    process = GaussianProcess(rows, np.random.default_rng(0))
    with threadpool_limits(1):
        process.refit(targets, noise)
        return process, Posterior(process, noise)


def trained(rounds, rules="gymnasium", observe="total", kind=GPQ, **settings):
    loop = TrainingLoop(kind, settings, read_rules(rules), observe, rounds, 0)
    loop.play(rounds)
    return loop


def regret_in_points(loop):
    return 100 * holecard.score(loop.strategy(loop.values()), loop.rules).regret


def test_the_likelihood_is_a_gaussian_density_and_its_gradient_matches_differences():
    rng, inputs = np.random.default_rng(0), Inputs(grid(5, 2, 1, 4))
    rows, targets, noise = rng.permutation(40)[:25], rng.normal(size=25), rng.uniform(0.1, 1, 25)

    def at(point):
        return Covariance(inputs, inputs.hyperparameters(point))

    def density(point):
        matrix = at(point).between(rows, rows) + np.diag(noise + at(point).nugget)
        return multivariate_normal(cov=matrix).logpdf(targets) + 25 * np.log(2 * np.pi) / 2

    point = rng.normal(size=len(inputs.prior_sd)) / 2
    value, gradient = at(point).log_likelihood(rows, targets, noise)
    nudges = 1e-5 * np.eye(len(point))
    differences = [(density(point + nudge) - density(point - nudge)) / 2e-5 for nudge in nudges]
    assert value == pytest.approx(density(point))
    assert gradient * inputs.prior_sd == pytest.approx(differences, abs=1e-6)


def test_the_posterior_matches_dense_gaussian_process_regression():
    rng, rows = np.random.default_rng(0), grid(8, 6)
    targets, seen = np.sin(rows[:, 0]) + rng.normal(0, 0.2, 48), rng.random(48) < 0.7
    noise = np.where(seen, rng.uniform(0.001, 0.1, 48), np.inf)
    process, posterior = regression(rows, targets, noise)

    prior = process.features @ process.features.T + np.diag(process.independent)
    gain = prior[:, seen] @ np.linalg.inv(prior[seen][:, seen] + np.diag(noise[seen]))
    assert posterior.mean(targets) == pytest.approx(gain @ targets[seen])
    assert posterior.variance() == pytest.approx(np.diag(prior - gain @ prior[seen]))


def test_regression_discovers_a_weighted_sum_of_columns():
    rng, rows = np.random.default_rng(0), grid(*[3] * 7)
    truth = np.tanh((rows @ [1, 2, 3, 4, 5, 0, 0] - 15) / 3)
    noise = np.where(rng.random(len(rows)) < 0.1, 0.2**2, np.inf)
    targets = truth + rng.normal(0, 0.2, len(rows))
    process, posterior = regression(rows, targets, noise)
    assert np.std(posterior.mean(targets) - truth) < 0.08
    assert process.features.shape[1] < len(rows) / 5


def test_a_precise_observation_overrules_its_neighbours():
    rows, targets, noise = grid(40, 30), np.zeros(1200), np.full(1200, 1e-3)
    process, _ = regression(rows, targets, noise)
    targets[77], noise[77] = 1, 1e-9
    assert Posterior(process, noise).mean(targets)[77] == pytest.approx(1, abs=1e-3)


def test_targets_add_both_hands_of_a_split_and_average_over_batches():
    counts = TransitionCounts(states=3, actions=2)
    for rewards in ([0.0, 1, -1], [0.5, 1, 1]):  # State 0 splits into states 1 and 2.
        following = np.array([[1, 2], [-1, -1], [-1, -1]])
        state, action = np.arange(3), np.array([1, 0, 0])
        counts.add(Steps(None, state, None, action, np.array(rewards), following, None))
        mean, noise = counts.targets(np.array([100.0, 10, 20]))
    assert mean.tolist() == [[0, 30.25], [1, 0], [0, 0]]
    assert np.isinf(noise).tolist() == [[True, False], [False, True], [False, True]]
    # Action 0 has a pooled variance of (0 + 2 + 1) / 3, which counts as ten more visits.
    assert noise[1:, 0] == pytest.approx([(0 + 10) / 11 / 2, (2 + 10) / 11 / 2])


def test_challengers_are_played_as_they_are_likely_to_beat_the_leader():
    mean = np.array([[0.0, 1, -1, 9], [0, 100, -100, 9], [0, 1, 2, 3]])
    legal = np.array([[1, 1, 1, 0], [1, 1, 1, 0], [0, 1, 0, 0]], bool)
    near, far = norm.cdf([-1, -2]) / norm.cdf([-1, -2]).sum() / 2
    expected = [[near, 0.5, far, 0], [0.5, 0.5, 0, 0], [0, 1, 0, 0]]
    assert top_two_policy(mean, np.full((3, 4), 0.5), legal) == pytest.approx(np.array(expected))


def test_it_learns_without_the_names_or_order_of_the_columns():
    class Shuffled(GPQ):
        def start(self):
            self.states.rows, self.states.columns = -self.states.rows[:, ::-1], None
            super().start()

    assert regret_in_points(trained(100_000, Rules(), kind=Shuffled)) < 0.6


def test_it_generalises_between_hands_that_it_sees_as_cards():
    """There are over 15,000 states, so a table would have few visits or none for most."""
    assert regret_in_points(trained(40_000, Rules(decks=1), "composition")) < 2.5


def test_asking_for_values_does_not_change_the_run():
    class Asked(GPQ):
        def learn(self, steps):
            super().learn(steps)
            self.values(steps)

        def batch_size(self):
            return min(super().batch_size(), 400)

    class NotAsked(Asked):
        def learn(self, steps):
            GPQ.learn(self, steps)

    first, second = (trained(5000, kind=kind).values() for kind in (Asked, NotAsked))
    assert np.array_equal(first, second)


def test_a_discount_of_zero_leaves_only_the_next_reward():
    loop = trained(10_000, discount=0)
    total, soft = loop.states.rows[:, :2].T
    hitting = loop.values()[:, 1]
    assert abs(hitting[total <= 10]).max() < 0.1
    assert hitting[(total == 20) & (soft == 0)] == pytest.approx(-12 / 13, abs=0.1)


@pytest.mark.parametrize("rounds", [1, 100, 5000])
@pytest.mark.parametrize("deck", [(0,) * 9 + (52,), (1,) * 9 + (43,)])
def test_values_stay_bounded_when_nearly_every_hand_can_split_again(deck, rounds):
    loop = trained(rounds, Rules(deck=deck, decks="inf"))
    assert abs(loop.values()).max() <= 16


def test_it_does_not_count_cards():
    with pytest.raises(InputError, match="gp-q cannot observe count, only total, composition"):
        holecard.train(algo="gp-q", observe="count")


def test_it_fits_on_one_thread_and_then_restores_the_limit():
    def blas_threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    class Checked(GPQ):
        def _fitted_q(self, posteriors):
            assert blas_threads() <= {1}
            return super()._fitted_q(posteriors)

    with threadpool_limits(2):
        before = blas_threads()
        trained(2000, kind=Checked).values()
        assert blas_threads() == before
