"""Any agent's page, and its error against Q*."""

import gymnasium as gym
import numpy as np
import pytest

import holecard
from holecard.report.html import render_page


@pytest.fixture
def env():
    return gym.make("Blackjack-v1")


def exact_table(env, shift=0.0):
    return {state: [q[0] + shift, q[1] + shift] for state, q in holecard.values(env).q.items()}


def test_the_value_error_is_in_bets(env):
    assert holecard.score(exact_table(env), env).value_error == pytest.approx(0, abs=1e-12)
    assert holecard.score(exact_table(env, 0.25), env).value_error == pytest.approx(0.25)


def test_a_common_state_counts_for_more_and_a_gap_counts_as_zero(env):
    def error(state, entry):
        table = {key: q for key, q in (exact_table(env) | {state: entry}).items() if q}
        return holecard.score(table, env).value_error

    assert error((20, 10, 0), [5, -5]) > 5 * error((12, 2, 1), [5, -5])
    assert error((20, 10, 0), None) == pytest.approx(error((20, 10, 0), [1e-12, 0]))


def test_actions_and_probabilities_are_no_values(env):
    actions = holecard.values(env).greedy
    probabilities = {state: [0.9 - 0.8 * hit, 0.1 + 0.8 * hit] for state, hit in actions.items()}
    for agent in (actions, probabilities, actions.get, "basic"):
        assert holecard.score(agent, env).value_error is None


def test_a_score_is_saved_as_it_was_with_its_curve(env, tmp_path):
    table = exact_table(env)
    table[20, 10, 0] = [0, 1]
    env = holecard.Watch(env, table)
    for _ in range(3):
        env.reset(seed=0)
        env.step(0)
    score = holecard.score(table, env)
    error = score.value_error
    table[20, 10, 0][:] = 9, 0
    assert list(score.figures()) == ["regret", "policy", "values", "errors"]
    page = (holecard.save(score, tmp_path / "handin") / "report.html").read_text(encoding="utf-8")
    assert page.count("data:image/png") == 4
    assert "(20, 10, 0)" in page
    assert f"{error:.4f} bets" in page
    assert not holecard.score("never-bust", env).curve
    with pytest.raises(holecard.InputError, match="force"):
        holecard.save(holecard.score(table, env), tmp_path / "handin")


def test_a_strategy_of_the_full_game_has_a_page():
    page = render_page(holecard.score("never-bust").report("<b>Mine</b>"))
    assert "Pairs, its play" in page
    assert "no action values of its own" in page
    assert "<b>" not in page


def test_a_run_has_values_unless_they_are_preferences(tmp_path):
    run = holecard.train("gymnasium", algo="q-learning", rounds=100_000)
    assert 0 < holecard.score(run).value_error < 0.2
    assert holecard.score(run) == run.exact
    assert "against Q*" in (holecard.save(run, tmp_path) / "report.html").read_text("utf-8")
    gradient = holecard.train("gymnasium", algo="policy-gradient", rounds=1000)
    assert np.any(gradient.values)
    assert holecard.score(gradient).value_error is None


def test_the_tone_of_the_verdict_follows_the_result():
    for name, tone in (("random", "bad"), ("basic", "good")):
        assert f'class="verdict {tone}"' in holecard.score(name, "gymnasium")._repr_html_()
