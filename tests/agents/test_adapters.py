"""The forms that an agent may take. The layouts of tables are tested with the readers."""

from itertools import product
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

import holecard
from holecard import InputError
from holecard.agents.adapters import adapt

Q = np.random.default_rng(0).normal(size=(32, 11, 2, 2))
TABLE = {state: Q[state] for state in product(range(4, 22), range(1, 11), range(2))}
BOTH = np.ones(2, np.int8)


def regret(agent, env="Blackjack-v1"):
    return holecard.Watch(gym.make(env), agent).curve[-1].regret


def remedy(agent, /, **names):
    """What the line of code that ends the refusal gives."""
    with pytest.raises(InputError) as refusal:
        regret(agent)
    line = str(refusal.value).rpartition(". ")[2].partition(": ")[2]
    return eval(line, {"holecard": holecard, "np": np, **names})


@pytest.mark.parametrize(
    "agent",
    [
        *(SimpleNamespace(**{name: TABLE}) for name in ("q_values", "q", "Q", "q_table")),
        SimpleNamespace(q_values=TABLE.get),
        Q.tolist(),
        {total: {up: dict(enumerate(Q[total, up])) for up in range(11)} for total in range(32)},
        TABLE.get,
    ],
)
def test_every_form_of_a_table_plays_alike(agent):
    assert regret(agent) == regret(Q)
    assert adapt(agent).action_values((12, 3, 0), BOTH).tolist() == Q[12, 3, 0].tolist()


@pytest.mark.parametrize("agent", [Q.argmax(axis=-1), {}, lambda _: 1, lambda _: [0.3, 0.7]])
def test_some_agents_have_no_values(agent):
    assert adapt(agent).action_values((12, 3, 0), BOTH) is None


def test_values_are_played_among_the_legal_actions():
    agent = adapt(lambda _: [-0.5, -0.2, np.nan, 0, 3])
    assert agent(None, np.array([1, 1, 0, 0, 0])).tolist() == [0, 1, 0, 0, 0]


@pytest.mark.parametrize("odd", [(4, 1, 0), (21, 10, 1)])
def test_values_that_look_like_probabilities_are_not_guessed(odd):
    table = TABLE | {odd: [0.4, 0.6]}
    assert regret(remedy(table.get, agent=table.get)) == regret(table)


def test_an_object_with_a_table_by_another_name_is_told_the_line():
    agent = SimpleNamespace(epsilon=0.1, memory=TABLE)
    assert remedy(agent, agent=agent) is TABLE


@pytest.mark.torch
def test_a_module_is_asked_without_a_trace():
    import torch
    from torch import nn

    torch.manual_seed(0)
    net = nn.Sequential(nn.Linear(3, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.Linear(8, 2))
    net[0].eval()
    generator = torch.get_rng_state()
    result = holecard.score(net, gym.make("Blackjack-v1"))
    assert [layer.training for layer in net] == [False, True, True, True]
    assert torch.equal(generator, torch.get_rng_state())
    assert all(weights.grad is None for weights in net.parameters())
    table = net.eval()(torch.tensor([*np.ndindex(32, 11, 2)]).float()).reshape(Q.shape)
    assert result.regret == pytest.approx(regret(table))
    with pytest.raises(InputError, match="encode"):
        regret(nn.Linear(45, 2))


@pytest.mark.parametrize("form", [np.array, lambda rows: {at: rows[at] for at in TABLE}])
def test_a_table_of_probabilities_is_played_at_random(form):
    env = gym.make("Blackjack-v1")
    policy = np.exp(Q) / np.exp(Q).sum(axis=-1, keepdims=True)
    greedy = holecard.score(lambda seen: policy[seen].argmax(), env)
    assert holecard.score(holecard.Greedy(form(policy)), env).ev == pytest.approx(greedy.ev)
    policy[20] = 0.5
    score = holecard.score(form(policy), env)
    assert score.ev == pytest.approx(holecard.score(lambda seen: policy[seen], env).ev)
    assert (score.missing_states, score.value_error) == (0, None)
    assert abs(score.ev - greedy.ev) > 0.001


def test_greedy_applies_to_a_table_in_a_file():
    table = np.zeros((32, 11, 2, 2))
    table[:17], table[17:] = (0.4, 0.6), (0.6, 0.4)
    np.save("table.npy", table)
    greedy = holecard.score(holecard.Greedy(Path("table.npy")), "gymnasium")
    assert greedy.ev == holecard.score(holecard.Greedy(table), "gymnasium").ev
    assert greedy.ev > holecard.score("table.npy", "gymnasium").ev
