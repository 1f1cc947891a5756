"""`Watch` and `diagnose` on environments that holecard has never seen."""

import random
from collections import defaultdict
from typing import ClassVar

import pytest

import holecard
from holecard import InputError
from tests.agents.test_homemade import Plain, short_checks  # noqa: F401


@pytest.fixture(autouse=True)
def fewer_copies(monkeypatch):
    monkeypatch.setattr("holecard.diagnosing.retraining._MOST_RUNS", 8)


class OldGym(Plain):
    """Four values from `step`, named actions, and a dict that also holds a bankroll."""

    actions: ClassVar = ["hit", "stand"]
    bankroll = 1000

    def observe(self):
        parts = *super().observe(), self.bankroll
        return dict(zip(("dealer", "total", "soft", "bankroll"), parts, strict=True))

    def step(self, action):
        observation, reward, done = super().step(action)
        self.bankroll += reward
        return observation, reward, done, {}

    def render(self, mode):
        return mode


class HoldsAce(Plain):
    def observe(self):
        return *super().observe()[:2], 1 in self.hand


def new_table(actions):
    return defaultdict(lambda: dict.fromkeys(actions, 0.0))


def train(env, q, rounds, key=lambda observation: observation, past_end=False):
    random.seed(0)
    for _ in range(rounds):
        row, done = q[key(env.reset())], False
        while not done:
            action = random.choice([*row]) if random.random() < 0.2 else max(row, key=row.get)
            after, reward, done, *_ = env.step(action)
            following = q[key(after)] if past_end or not done else {None: 0}
            row[action] += 0.5 * (reward + 0.9 * max(following.values()) - row[action])
            row = following
    return q


@pytest.mark.parametrize(
    ("make", "key"),
    [(Plain, lambda seen: seen), (OldGym, lambda seen: (*seen.values(),)[:3])],
)
def test_a_sound_environment_trains_as_it_would_and_is_diagnosed(make, key):
    env = holecard.Watch(make(), new_table(make.actions))
    assert train(env, env.agent, 12_000, key) == train(make(), new_table(make.actions), 12_000, key)
    why = holecard.diagnose(env)
    assert (why.step_size, why.discount, why.findings[0].kind) == (0.5, 0.9, "step-size")
    assert why.planned_regret < why.regret == pytest.approx(holecard.score(env.agent, env).regret)
    assert any("were inferred" in note for note in why.notes)
    assert [point.rounds for point in env.curve][-3:] == [6310, 10_000, 12_000]


def test_bootstrapping_is_found_where_the_last_observation_seldom_has_a_value():
    class ShowsDealer(Plain):
        def step(self, action):
            (upcard, *hand), reward, done = super().step(action)
            return (upcard if not done or upcard == 5 else 20, *hand), reward, done

    env = holecard.Watch(ShowsDealer(), new_table([0, 1]))
    train(env, env.agent, 3000, past_end=True)
    last = holecard.diagnose(env).findings[-1]
    assert (last.kind, last.cost) == ("terminal-bootstrap", None)


def test_a_function_has_a_curve_and_other_calls_pass_through():
    env = holecard.Watch(OldGym(), lambda seen: "hit" if seen["total"] < 17 else "stand")
    for _ in range(3):
        env.reset(), env.step("stand")
    assert len({point.regret for point in env.curve}) == 1 and len(env.curve) == 3
    assert (env.render("ansi"), env.hand) == ("ansi", env.unwrapped.hand)
    with pytest.raises(InputError, match=r"MyEnv\(\)"):
        holecard.Watch(OldGym)


def test_a_faulty_environment_warns_and_comes_first_in_the_diagnosis():
    with pytest.warns(UserWarning, match=r"\(hand\) .*soft"):
        env = holecard.Watch(HoldsAce(), new_table([0, 1]))
    train(env, env.agent, 3000, past_end=True)
    with pytest.raises(InputError, match=r"\(hand\)"):
        env.curve  # noqa: B018
    why = holecard.diagnose(env)
    kinds = [finding.kind for finding in why.findings]
    assert (kinds[0], kinds[-1]) == ("environment", "terminal-bootstrap")
    assert (why.regret, why.step_size, why.as_json()["rules"]) == (None, 0.5, None)
    assert "Mend it" in why._repr_html_()
