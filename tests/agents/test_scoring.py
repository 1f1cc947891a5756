import random
from collections import defaultdict

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers

import holecard
from holecard import InputError, Rules

OURS = "holecard/Blackjack-v0"
MIMIC = -0.0567564758711


def mimic(observation):
    return int(observation[0] < 17)


def best_classic(observation):
    total, upcard, soft = observation
    if soft:
        return int(total < (19 if upcard in (9, 10, 1) else 18))
    return int(total < {2: 13, 3: 13, 4: 12, 5: 12, 6: 12}.get(upcard, 17))


@pytest.mark.parametrize("name", ["Blackjack-v1", "holecard/Classic-v0"])
@pytest.mark.parametrize(
    ("natural", "sab", "ev"),
    [
        (False, True, -0.043113),
        (True, True, -0.043113),
        (False, False, -0.046556),
        (True, False, -0.025722),
    ],
)
def test_sutton_and_bartos_policy(name, natural, sab, ev):
    # With the bonus: half a bet more on 8/169 of rounds, unless the dealer reaches 21 (11.98%).
    score = holecard.score(best_classic, gym.make(name, natural=natural, sab=sab))
    assert score.ev == pytest.approx(ev, abs=2e-5 if natural and not sab else 5e-7)
    assert (score.regret, score.mistakes) == (pytest.approx(0, abs=1e-12), [])


def test_every_form_of_q_table():
    array = np.zeros((32, 11, 2, 2))
    for state in np.ndindex(32, 11, 2):
        array[state][best_classic(state)] = 1
    states = list(np.ndindex(32, 11, 2))
    only_hits = defaultdict(lambda: np.zeros(2), {s: array[s] for s in states if best_classic(s)})
    size = len(only_hits)
    pairs = {(s, a): array[s][a] for s in states for a in (0, 1)}
    nested = {s: dict(enumerate(array[s])) for s in states}
    for table in (array, array.argmax(axis=-1), only_hits, pairs, nested):
        assert holecard.score(table, gym.make("Blackjack-v1")).regret == pytest.approx(0, abs=1e-12)
    assert len(only_hits) == size


def test_functions_probabilities_and_models():
    class Model:
        def predict(self, observation, deterministic=False, action_masks=None):
            assert deterministic and (action_masks == observation[-5:]).all()
            return np.array(mimic(observation)), None

    env = gym.make(OURS)
    assert (
        holecard.score(mimic, env).ev
        == holecard.score(Model(), env=env).ev
        == pytest.approx(MIMIC, abs=1e-10)
    )
    uniform = holecard.score(lambda observation: observation[-5:] / observation[-5:].sum(), env)
    assert uniform.ev == pytest.approx(holecard.score("random").ev, abs=1e-12)


def test_an_agent_that_sees_its_cards():
    def by_cards(observation):
        return int(observation[:10] @ np.arange(1, 11) + 10 * observation[10] < 17)

    env = gym.make(OURS, rules=Rules(decks=1, max_hands=1), observe="composition")
    assert holecard.score(by_cards, env).ev == holecard.score("mimic-the-dealer", env).ev


def test_an_illegal_action_is_scored_as_it_is_played():
    def reckless(observation):
        return 4 if observation[0] < 17 else 0

    env = gym.make(OURS, rules=Rules(max_hands=1))
    assert holecard.score(reckless, env).ev == pytest.approx(MIMIC, abs=1e-10)
    env = gym.make(OURS, rules=Rules(penetration=0))
    played = holecard.simulate(lambda _: [0.3, 0, 0.2, 0, 0.5], env, rounds=8000)
    assert (
        abs(played.ev - holecard.score(lambda _: [0.3, 0, 0.2, 0, 0.5], env).ev) < 3.5 * played.se
    )
    with pytest.raises(InputError, match="strict"):
        holecard.score(reckless, gym.make(OURS, strict=True))


def test_through_stateless_wrappers_and_without_disturbing_the_game():
    env, twin = (
        wrappers.FlattenObservation(wrappers.RecordEpisodeStatistics(gym.make(OURS)))
        for _ in range(2)
    )
    env.reset(seed=1), twin.reset(seed=1)
    assert holecard.score(lambda one_hot: int(one_hot[:17].any()), env).ev == pytest.approx(
        MIMIC, abs=1e-10
    )
    assert env.step(0)[4]["dealer"] == twin.step(0)[4]["dealer"]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda env: wrappers.NormalizeObservation(wrappers.FlattenObservation(env)),
        lambda env: wrappers.FrameStackObservation(env, 2),
        lambda env: wrappers.TransformReward(env, lambda reward: 2 * reward),
        lambda env: wrappers.TimeLimit(env, 2),
    ],
)
def test_other_wrappers_are_refused_and_simulated(wrap):
    env = wrap(gym.make(OURS))
    with pytest.raises(InputError, match=r"wrapper.*simulate"):
        holecard.score(lambda _: 0, env)
    assert holecard.simulate(lambda _: 0, env, rounds=2000).ev < 0


def test_an_exploring_agent_is_refused_and_simulated():
    rng, env = random.Random(0), gym.make("Blackjack-v1")

    def explorer(observation):
        return rng.randrange(2) if rng.random() < 0.002 else best_classic(observation)

    with pytest.raises(InputError, match=r"varies.*simulate"):
        holecard.score(explorer, env)
    played = holecard.simulate(explorer, env, rounds=5000)
    assert abs(played.ev + 0.044) < 3.5 * played.se


def test_an_agent_that_peeks_at_the_environment_is_refused():
    env = gym.make("Blackjack-v1")
    env.reset(seed=0)
    with pytest.raises(InputError, match="more than the observation"):
        holecard.score(lambda seen: int(seen[0] < sum(env.unwrapped.dealer)), env)


@pytest.mark.parametrize(
    "agent",
    [
        lambda _: 7,
        lambda _: 0.5,
        lambda _: [1, 1, 1],
        lambda _: [np.nan, 1],
        lambda _: "hit",
        lambda _: None,
        lambda _: 1 / 0,
        {},
        {"a": [0, 1]},
        np.zeros((3, 2)),
        np.full((32, 11, 2, 2), np.nan),
        5,
        None,
    ],
)
def test_what_is_no_agent(agent):
    with pytest.raises(InputError):
        holecard.score(agent, gym.make("Blackjack-v1"))


@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.make("FrozenLake-v1"),
        lambda: gym.make("holecard/Counting-v0"),
        lambda: gym.make_vec(OURS, 2),
    ],
)
def test_what_is_no_round_of_blackjack(make):
    with pytest.raises(InputError):
        holecard.score(lambda _: 0, make())
