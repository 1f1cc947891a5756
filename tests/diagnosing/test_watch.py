import copy
import random
from collections import defaultdict

import gymnasium as gym
import numpy as np
import pytest

import holecard
from holecard import InputError
from holecard.agents.adapters import adapt


class Student:
    def __init__(self, default=lambda: np.zeros(2)):
        self.q_values = defaultdict(default)

    def train(self, env, rounds):
        np.random.seed(0)
        random.seed(0)
        env.action_space.seed(0)
        for number in range(rounds):
            seen, _ = env.reset(seed=None if number else 0)
            over = False
            while not over:
                explores = np.random.random() < 0.3 or random.random() < 0.1
                action = env.action_space.sample() if explores else self.q_values[seen].argmax()
                after, reward, over, *_ = env.step(action)
                target = reward + (0 if over else self.q_values[after].max())
                self.q_values[seen][action] += 0.1 * (target - self.q_values[seen][action])
                seen = after
        return [(state, values.tolist()) for state, values in self.q_values.items()]


def test_each_point_is_the_exact_score_at_that_round():
    student = Student()
    env = holecard.Watch(gym.make("Blackjack-v1"), student)
    student.train(env, 120)
    assert [point.rounds for point in env.curve] == [1, 2, 3, 4, 6, 10, 16, 25, 40, 63, 100, 120]
    for point in env.curve[-3:]:
        again = Student()
        again.train(gym.make("Blackjack-v1"), point.rounds)
        exact = holecard.score(lambda seen, q=again.q_values: q[seen].argmax(), env)
        assert (point.regret, point.ev) == pytest.approx((exact.regret, exact.ev))


def with_own_generator():
    rng = np.random.default_rng(0)
    return Student(lambda: rng.random(2))


@pytest.mark.parametrize("name", ["Blackjack-v1", "holecard/Classic-v0"])
@pytest.mark.parametrize(
    ("make", "held"),
    [
        (Student, lambda student: student),
        (Student, lambda student: lambda seen: student.q_values[seen]),
        (lambda: Student(lambda: np.random.random(2)), lambda student: student),
        (with_own_generator, lambda student: student.q_values),
    ],
)
def test_training_goes_as_it_would_unwatched(name, make, held):
    student = make()
    env = holecard.Watch(gym.make(name), held(student))
    assert student.train(env, 5) == make().train(gym.make(name), 5)
    assert len(env.curve) == 5


@pytest.mark.parametrize("name", ["Blackjack-v1", "holecard/Classic-v0"])
def test_reading_the_curve_leaves_the_round_in_play(name):
    env, plain = holecard.Watch(gym.make(name), lambda seen: seen[0] < 17), gym.make(name)
    assert env.reset(seed=3) == plain.reset(seed=3)
    assert env.curve[-1].rounds == 0
    assert (env.step(1), env.reset()) == (plain.step(1), plain.reset())


def test_grading_adds_no_rounds():
    env = holecard.Watch(gym.make("Blackjack-v1"))
    with pytest.raises(InputError, match="agent = model"):
        env.curve  # noqa: B018
    env.agent = lambda seen: seen[0] < 17
    holecard.simulate(env.agent, env, rounds=20)
    assert [point.rounds for point in env.curve] == [0]
    Student().train(env, 2)
    assert [point.rounds for point in env.curve] == [1, 2]


def test_a_table_of_another_game_warns_in_training_and_has_no_curve():
    env = holecard.Watch(
        gym.make("Blackjack-v1"), dict.fromkeys([(15, 20, 0), (16, 21, 0)], (0, 1))
    )
    with pytest.warns(UserWarning, match="does not show what each is") as caught:
        Student().train(env, 4)
    assert len(caught) == 1
    with pytest.raises(InputError, match="does not show what each is"):
        env.curve  # noqa: B018


@pytest.mark.torch
def test_stable_baselines_trains_as_it_would_unwatched():
    from stable_baselines3 import DQN

    def trained(watched):
        env = gym.wrappers.FlattenObservation(gym.make("Blackjack-v1"))
        env = holecard.Watch(env) if watched else env
        env.agent = model = DQN("MlpPolicy", env, seed=0, learning_starts=5, buffer_size=100)
        model.learn(30)
        return env, model, [weights.tolist() for weights in model.policy.parameters()]

    env, model, weights = trained(True)
    assert weights == trained(False)[2]
    assert env.curve[-1].rounds == len(model.ep_info_buffer)
    assert env.curve[-1].regret == pytest.approx(holecard.score(model, env).regret)
    why = holecard.diagnose(env)
    assert (why.step_size, why.findings[0].kind) == (None, "budget")
    seen, _ = env.reset()
    values = adapt(model).action_values(seen, np.ones(2))
    assert values.argmax() == model.predict(seen, deterministic=True)[0]


def test_what_the_environment_had_is_still_there():
    env = holecard.Watch(gym.wrappers.RecordEpisodeStatistics(gym.make("Blackjack-v1")), Student())
    env.agent.train(env, 3)
    assert len(env.return_queue) == copy.deepcopy(env).rounds == 3


def test_a_watch_without_an_agent_does_not_hinder_a_score():
    env = holecard.Watch(gym.make("holecard/Blackjack-v0"))
    assert holecard.score("basic", env).ev == holecard.score("basic").ev


def test_the_curve_reads_a_table_as_its_score_does_once_it_is_trained():
    q = np.zeros((32, 11, 2, 2))
    env = holecard.Watch(gym.make("Blackjack-v1"), q)
    for state, values in holecard.values(env).q.items():
        q[state] = values[1], values[0]  # Action 0 is hit.
    Student().train(env, 3)
    assert [point.regret for point in env.curve] == pytest.approx([0] * 3, abs=1e-12)
    assert env.layout.actions == ("hit", "stand")
