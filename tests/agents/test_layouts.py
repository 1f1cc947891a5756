"""What an agent observes and what its actions mean: declared by a layout, and always reported."""

import json
from collections import defaultdict
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import holecard
from holecard import InputError, Layout

OTHER = Layout(state=("upcard", "total", "soft"), actions=("hit", "stand"), ace=11)
H17 = {"preset": "gymnasium", "hit_soft_17": True}


def optimal(observation):
    total, upcard, soft = observation[:3]
    if soft:
        return int(total < (19 if upcard in (9, 10, 1) else 18))
    return int(total < {2: 13, 3: 13, 4: 12, 5: 12, 6: 12}.get(upcard, 17))


def optimal_in_other_layout(state):
    upcard, total, soft = state
    assert 2 <= upcard <= 11
    return 1 - optimal((total, 1 if upcard == 11 else upcard, soft))


class Model:
    def predict(self, observation, action_masks):
        return optimal_in_other_layout(observation), None


@pytest.fixture
def env():
    return gym.make("Blackjack-v1")


def test_the_observation_does_not_change_with_rules_that_only_hit_or_stand(env):
    classic = gym.make("holecard/Classic-v0", rules=H17)
    expected = holecard.score(optimal, classic)
    assert expected.regret < 0.002
    for agent in (optimal, holecard.values(env).greedy):
        assert holecard.score(agent, H17).ev == pytest.approx(expected.ev, abs=1e-12)
    assert holecard.simulate(optimal, H17, 200).ev == holecard.simulate(optimal, classic, 200).ev
    assert holecard.score(optimal, H17).layout.state == ("total", "upcard", "soft")


@pytest.mark.parametrize("agent", [optimal_in_other_layout, Model()])
def test_a_function_or_a_model_in_a_declared_layout(agent, env):
    score = holecard.score(agent, env, layout=OTHER)
    assert (score.regret, score.layout) == (pytest.approx(0, abs=1e-12), OTHER)
    assert "(upcard, total, soft), with the dealer's ace as 11" in score.notes[0]
    played = holecard.simulate(agent, env, 200, layout=OTHER)
    assert (played.ev, played.layout) == (holecard.simulate(optimal, env, 200).ev, OTHER)
    watch = holecard.Watch(env, agent, layout=OTHER)
    assert (watch.curve[-1].regret, watch.layout) == (pytest.approx(0, abs=1e-12), OTHER)


def test_named_actions_with_a_fallback_in_the_full_game():
    def by_chart(state):
        total, upcard = state
        return "D" if total == 11 and upcard != 1 else "H" if total < 17 else "S"

    def by_observation(observation):
        total, _, upcard, _, _, _, may_double, *_ = observation
        return 2 if total == 11 and upcard != 1 and may_double else int(total < 17)

    layout = Layout(state="total,upcard", actions={"S": "stand", "H": "hit", "D": "Dh"})
    assert holecard.score(by_chart, layout=layout).ev == holecard.score(by_observation).ev
    with pytest.raises(InputError, match="would double, which this environment lacks"):
        holecard.score(lambda _: 2, "gymnasium", layout={"actions": "stand,hit,double"})


@pytest.mark.parametrize("form", [int, np.int64, lambda action: np.array([action])])
def test_numbered_actions_in_a_dict_are_looked_up_however_they_come(form, env):
    layout = Layout(actions={1: "hit", 0: "stand"})
    assert holecard.score(lambda state: form(optimal(state)), env, layout=layout).regret < 1e-12


def test_values_in_a_layout_play_optimally_in_it(env):
    layout = OTHER.model_copy(update={"unit": 10, "first_total": 12})
    values, usual = holecard.values(env, layout=layout), holecard.values(env)
    assert values.layout == layout and len(values.v) == 200
    assert values.q[11, 16, 0][0] == pytest.approx(10 * usual.q[16, 1, 0][1])
    for agent in (values.q, lambda state: np.array(values.q[state])):
        assert holecard.score(agent, env, layout=layout).regret == pytest.approx(0, abs=1e-12)
    layout = layout.model_copy(update={"first_total": None})
    values = holecard.values("gymnasium", optimal_in_other_layout, layout=layout)
    score = holecard.score(lambda state: np.array(values.q[state]), env, layout=layout)
    assert score.value_error == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("agent", "rules", "advice"),
    [
        (lambda state: 1 - optimal(state), "gymnasium", r"actions=\('hit', 'stand'\)"),
        (optimal, "default", r"state=\('total', 'upcard', 'soft'\)"),
        (lambda state: optimal((state[0], state[2], state[1])), H17, r"state=\('total', 'soft'"),
    ],
)
def test_a_function_written_for_another_layout_is_told_which(agent, rules, advice):
    with pytest.warns(UserWarning, match=advice):
        score = holecard.score(agent, rules)
    layout = eval(score.notes[-1].partition("layout=")[2].rpartition(". Give")[0])
    assert holecard.score(agent, rules, layout=layout).regret < score.regret / 3


@pytest.mark.parametrize("nested", [False, True])
def test_a_function_over_a_defaultdict_leaves_it_alone_and_reports_its_gaps(env, nested):
    table = defaultdict(lambda: defaultdict(float) if nested else np.zeros(2))
    for state, action in holecard.values(env).greedy.items():
        if state[0] >= 12:
            table[state][action] = 1.0
            table[state][1 - action] = 0.0
    before, factory = repr(table), table.default_factory

    def agent(state):
        return max((0, 1), key=lambda action: table[state][action])

    with pytest.warns(UserWarning, match="first_total=12"):
        score = holecard.score(agent, env)
    assert (score.missing_states, score.regret) == (80, pytest.approx(0.0882, abs=1e-4))
    assert 0 < holecard.simulate(agent, env, 200).missing_states <= 80
    assert (repr(table), table.default_factory) == (before, factory)
    score = holecard.score(agent, env, layout=Layout(first_total=12))
    assert (score.missing_states, score.regret) == (0, pytest.approx(0, abs=1e-12))


def test_a_layout_cannot_undo_an_observation_wrapper(env):
    flat = gym.wrappers.FlattenObservation(env)
    with pytest.raises(InputError, match="wrappers already decide"):
        holecard.score(optimal_in_other_layout, flat, layout=OTHER)
    swapped = Layout(actions=("hit", "stand"))
    score = holecard.score(lambda one_hot: one_hot[17:32].any(), flat, layout=swapped)
    assert score.regret == pytest.approx(0.032739, abs=1e-6)


def test_the_commands_take_a_layout_and_report_it(cli, env):
    table = holecard.values(env, layout=OTHER).greedy
    Path("q.json").write_text(json.dumps({str(state): action for state, action in table.items()}))
    score = cli("score q.json --actions hit,stand --json").json
    assert score["regret"] == pytest.approx(0, abs=1e-12)
    assert score["layout"].items() >= {"state": [*OTHER.state], "ace": 11}.items()
    played = cli("simulate q.json --actions hit,stand --rounds 2k --json").json
    assert played["layout"] == score["layout"] and played["low"] < score["ev"] < played["high"]
    for command in ("score q.json", "simulate q.json --rounds 2k"):
        assert "upcard, total, soft" in cli(f"{command} --actions hit,stand").out
    assert "unknown action" in cli("score q.json --actions hit,fold").err
