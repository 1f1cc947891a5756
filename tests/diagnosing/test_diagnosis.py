import importlib.util
import json
import pickle
import random
from collections import defaultdict
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

import holecard
from holecard import InputError
from holecard.diagnosing import recording, retraining
from holecard.diagnosing.diagnosis import _visits
from holecard.diagnosing.planning import value_iteration
from holecard.diagnosing.update_rule import Phase, UpdateRule, read_update_rule
from holecard.game.rules import read_rules
from tests.diagnosing.loops import Table, train
from tests.helpers import ROOT

spec = importlib.util.spec_from_file_location("advice", ROOT / "benchmarks" / "advice.py")
advice = importlib.util.module_from_spec(spec)
spec.loader.exec_module(advice)


@pytest.fixture(autouse=True)
def fewer_copies(monkeypatch):
    monkeypatch.setattr(retraining, "_MOST_RUNS", 8)


def averaging(visits, _):
    return 1 / visits


def watch(agent=None):
    return holecard.Watch(gym.make("holecard/Classic-v0").unwrapped, agent)


def rule_of(env):
    """What diagnose would read, without the time that it takes to cost the findings."""
    visits = _visits(env.recorder.counts().steps, env.recorder.actions)
    return read_update_rule(env.recorder.updates, visits, env.rounds)


def kinds(why):
    return [finding.kind for finding in why.findings]


@pytest.mark.parametrize(
    ("method", "form", "trace", "on_policy"),
    [
        ("q", "arrays", 0, False),
        ("q", "from 4", 0, False),
        ("q", "reordered", 0, False),
        ("sarsa", "pairs", 0, True),
        ("expected", "nested", 0, True),
        ("mc", "flat", 1, True),
        ("traces", "array", 0.6, True),
    ],
)
def test_the_update_rule_is_read_from_any_form_of_table(method, form, trace, on_policy):
    table = Table(form, start=0 if form == "pairs" else 0.5)
    env = watch(table.q)
    train(env, table, 3000, method, step=0.05, discount=0.9, epsilon=0.3, trace=0.6)
    rule = rule_of(env)
    assert (rule.step_size, rule.discount, rule.past_end) == (0.05, 0.9, 0)
    assert (rule.trace, rule.on_policy, rule.initial) == (trace, on_policy, table.start)
    assert rule.epsilon == pytest.approx(0.3, abs=0.12)
    assert env.curve[-1].regret == pytest.approx(holecard.score(table_policy(table), env).regret)


def table_policy(table):
    return lambda state: table.best(state)


@pytest.mark.parametrize(
    ("step", "schedule", "latest"),
    [
        (averaging, "1/n", None),
        (lambda visits, _: visits**-0.7, "visits", None),
        (lambda _, number: max(0.02, 0.999**number), "rounds", 0.02),
    ],
)
@pytest.mark.parametrize("past_end", [False, True])
def test_a_step_size_that_falls_is_read(step, schedule, latest, past_end):
    table = Table()
    env = watch(table.q)
    train(env, table, 10_000, step=step, discount=0.8, past_end=past_end)
    rule = rule_of(env)
    assert (rule.schedule, rule.step_size) == (schedule, latest)
    assert (rule.discount, rule.past_end) == pytest.approx((0.8, 0.8 * past_end), abs=0.011)


def test_a_greedy_learner_that_bootstraps_past_the_end():
    table = Table()
    env = watch(table.q)
    train(env, table, 20_000, step=0.5, epsilon=0, past_end=True)
    rule = rule_of(env)
    assert (rule.step_size, rule.discount, rule.past_end, rule.epsilon) == (0.5, 1, 1, 0)


@pytest.mark.parametrize("step", [0.1, averaging])
def test_rewards_in_dollars_are_not_taken_for_bootstrapping(step):
    table = Table()
    env = watch(table.q)
    train(env, table, 6000, step=step, discount=0.9, paid=lambda reward: 25 * reward)
    rule = rule_of(env)
    assert (rule.step_size or averaging, rule.discount, rule.past_end) == (step, 0.9, 0)


def test_what_cannot_be_read_is_none():
    table = Table()
    env = watch(table.q)
    train(env, table, 3000, paid=lambda reward: max(reward, 0))
    why = holecard.diagnose(env)
    assert (why.step_size, why.discount, kinds(why)) == (None, None, ["budget"])
    assert "experience alone" in why.notes[0]

    one, other = Table(), Table()
    env = watch(holecard.Greedy(lambda state: np.add(one.q[state], other.q[state])))
    train(env, one, 3000, "double", discount=0.9, second=other)
    assert (rule_of(env).step_size, rule_of(env).discount) == (0.1, None)


def test_a_late_agent_a_new_table_and_evaluation_rounds():
    env, table = watch(), Table()
    train(env, table, 600)
    env.agent = agent = SimpleNamespace(q_values=table.q)
    for _ in range(3):
        table.q = agent.q_values = table.q.copy()
        train(env, table, 1000)
    train(env, table, 4000, step=0, epsilon=0)
    why = holecard.diagnose(env)
    assert (why.step_size, why.discount, why.rounds) == (0.1, 1, 7600)
    assert why.rule.rounds == pytest.approx(3600, abs=500)
    assert "exploration" not in kinds(why)


def test_sampling_leaves_a_random_default_alone():
    def trained(watched):
        rng, table = random.Random(0), Table()
        table.q = defaultdict(lambda: [rng.random(), rng.random()])
        env = watch(table.q)
        return [*train(env if watched else env.env, table, 700).q.items()]

    assert trained(True) == trained(False)


def test_planning_does_not_count_on_a_double_after_a_hit():
    steps = {
        ("a", 1, 0, "b", False): 3,
        ("a", 1, -1, None, True): 1,
        ("b", 0, -1, None, True): 1,
        ("b", 2, 2, None, True): 9,
    }
    q, tries = value_iteration(steps, {"a": 0, "b": 1})
    assert (q[0, :2].tolist(), tries[0, 1]) == ([-np.inf, 1.25], 4)
    assert value_iteration(steps, {"a": 0, "b": 1}, first_only=[2])[0][0, 1] == -1


def test_the_planned_regret_is_that_of_replaying_the_experience():
    class Logged(gym.Wrapper):
        def reset(self, **options):
            self.state, info = self.env.reset(**options)
            return self.state, info

        def step(self, action):
            outcome = self.env.step(action)
            seen[self.state][action].append(outcome[:3])
            self.state = outcome[0]
            return outcome

    def value(state, action):
        if (state, action) not in known:
            targets = [r if over else best(after)[0] for after, r, over in seen[state][action]]
            known[state, action] = np.mean(targets)
        return known[state, action]

    def best(state):
        return max(((value(state, action), action) for action in seen[state]), default=(0, 0))

    seen, known = defaultdict(lambda: defaultdict(list)), {}
    env = watch(lambda state: state[0] < 17)
    train(Logged(env), Table(), 20_000, epsilon=1)
    why = holecard.diagnose(Logged(env))
    replayed = holecard.score(lambda state: best(state)[1], env)
    assert why.planned_regret == pytest.approx(replayed.regret, abs=5e-4)  # Ties may differ.
    assert (why.step_size, why.discount, kinds(why)) == (None, None, ["budget"])


@pytest.mark.parametrize(
    ("method", "fault"),
    [
        ("q-learning", "bootstraps"),
        ("q-learning", "step 0.1, discount 0.9"),
        ("sarsa", "epsilon 1"),
        ("sarsa", "step 0.5"),
        ("monte-carlo", "epsilon 0"),
    ],
)
def test_following_the_first_finding_lowers_the_regret(method, fault):
    settings, kind = advice.FAULTS[fault]
    learner = advice.Learner(method, rounds=40_000, **settings)
    why = advice.diagnosed(learner, 100)
    assert why.findings[0].kind == kind
    assert advice.regret_of(advice.follow(learner, why.findings[0]), 101) < why.regret
    assert "discount" not in kinds(why)
    assert ("costs 0.00 points" in why.notes[0]) == (learner.discount < 1)


def test_a_sound_learner_only_needs_more_rounds():
    assert kinds(advice.diagnosed(advice.Learner(rounds=8000, epsilon=0.1), 100)) == ["budget"]


def test_a_low_discount_has_its_exact_lasting_cost():
    why = advice.diagnosed(advice.Learner(rounds=8000, discount=0.2), 100)
    assert kinds(why) == ["budget", "discount"]
    best = holecard.values(gym.make("Blackjack-v1"), discount=0.2).greedy
    exact = holecard.score(best.get, "gymnasium").regret
    assert f"costs {100 * exact:.2f} points" in why.findings[1].message


def test_the_simulated_copies_learn_as_the_real_learner_does():
    learner = advice.Learner("sarsa", step=0.01, discount=0.9, past_end=True, rounds=5000)
    real = np.mean([advice.regret_of(learner, seed) for seed in range(100, 104)])
    phases = (Phase(5000, 0.01, 0.2, 0.2),)
    rule = UpdateRule(phases, "rounds", discount=0.9, on_policy=True, past_end=0.9)
    copies = retraining.retrained_regrets(rule, read_rules("gymnasium"), 16)
    assert real == pytest.approx(copies.mean(), abs=2 * copies.std())


def test_experience_alone_shows_a_lack_of_exploration():
    table = Table()
    env = watch(table_policy(table))
    train(env, table, 15_000, step=averaging, epsilon=0)
    why = holecard.diagnose(env)
    assert kinds(why)[0] == "exploration" and "hard 12 against 10" in why.findings[0].message


def test_a_nearly_optimal_agent_gets_no_findings():
    table = Table()
    env = watch(table.q)
    table.q.update({state: [q[0], q[1]] for state, q in holecard.values(env).q.items()})
    train(env, table, 1500, step=1e-4)
    why = holecard.diagnose(env)
    assert why.findings == () and why.report().blocks[0].tone == "good"


def test_doubles_and_splits():
    env = gym.make("holecard/Blackjack-v0")
    q, rng = defaultdict(lambda: np.zeros(5)), random.Random(0)
    env = holecard.Watch(env, q)
    for number in range(4000):
        (seen, info), over = env.reset(seed=None if number else 0), False
        while not over:
            row, legal = q[tuple(seen)], np.flatnonzero(info["action_mask"])
            action = rng.choice(legal) if rng.random() < 0.3 else legal[row[legal].argmax()]
            seen, target, over, _, info = env.step(action)
            if not over:
                target += 0.95 * q[tuple(seen)][info["action_mask"] == 1].max()
            row[action] += 0.2 * (target - row[action])
    why = holecard.diagnose(env)
    assert (why.step_size, why.discount, why.rule.past_end) == (0.2, 0.95, 0)
    assert why.regret == pytest.approx(holecard.score(q, env).regret)
    assert any("split" in note for note in why.notes)


def test_too_little_to_diagnose():
    with pytest.raises(InputError, match=r"env = holecard\.Watch"):
        holecard.diagnose(gym.make("Blackjack-v1"))
    env, table = watch(), Table()
    with pytest.raises(InputError, match="No round has been played"):
        holecard.diagnose(env)
    train(env, table, 5)
    with pytest.raises(InputError, match="has no agent"):
        holecard.diagnose(env)
    env.agent = table.q
    why = holecard.diagnose(env)
    assert kinds(why) == ["budget"] and "too few rounds" in why.notes[0]


def test_memory_is_bounded(monkeypatch):
    monkeypatch.setattr(recording, "_MOST_TRANSITIONS", 500)
    table = Table()
    env = watch(table.q)
    train(env, table, 3000)
    assert len(env.recorder.counts().steps) < 1000
    assert "The plan uses the first" in holecard.diagnose(env).notes[0]
    assert pickle.loads(pickle.dumps(watch())).rounds == 0


def test_its_page_and_json(tmp_path):
    why = advice.diagnosed(advice.Learner(rounds=5000, step=0.9), 100)
    folder = holecard.save(why, tmp_path / "why")
    saved = json.loads((folder / "run.json").read_text())
    assert (saved["step_size"], saved["findings"][0]["kind"]) == (0.9, "step-size")
    for page in (folder / "report.html").read_text(), why._repr_html_():
        assert "Use a step size of" in page and "Q-learning" in page


def test_an_agent_that_explores_still_gets_what_its_experience_shows():
    env = watch(lambda _: random.randrange(2))
    with pytest.warns(UserWarning, match="varies"):
        train(env, Table(), 500)
    why = holecard.diagnose(env)
    assert why.regret is None and why.planned_regret > 0 and "varies" in why.notes[0]
    assert "cannot be scored" in why.report().blocks[0].text
