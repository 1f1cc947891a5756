"""Scoring, simulating and solving in environments that holecard has never seen."""

import enum
import random
from collections import defaultdict
from typing import ClassVar

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.toy_text.blackjack import BlackjackEnv

import holecard
from holecard import InputError, Layout
from holecard.game.rules import read_rules

RULES = read_rules("gymnasium").replace(natural="ordinary")


@pytest.fixture(autouse=True)
def short_checks(monkeypatch):
    monkeypatch.setattr("holecard.checking.session.DEFAULT_ROUNDS", 12_000)
    monkeypatch.setattr("holecard.agents.adapters.FunctionAgent.repeats", 500)


def value(cards):
    soft = 1 in cards and sum(cards) < 12
    return sum(cards) + 10 * soft, soft


class Plain:
    """Three values from `step`, action 0 hits, the upcard is first, and a bet is 10."""

    actions: ClassVar = [0, 1]
    stands_on, first_total, illegal = 17, 0, "hit"

    def card(self):
        return min(random.randint(1, 13), 10)

    def observe(self):
        return self.dealer[0] + 10 * (self.dealer[0] == 1), *value(self.hand)

    def reset(self):
        self.hand, self.dealer = [self.card(), self.card()], [self.card(), self.card()]
        while value(self.hand)[0] < self.first_total:
            self.hand.append(self.card())
        return self.observe()

    def step(self, action):
        move = ["hit", "stand", "double"][self.actions.index(action)]
        if move == "double" and len(self.hand) > 2:
            move = self.illegal
        if move == "ignored":
            return self.observe(), 0, False
        bet = 20 if move == "double" else 10
        if move != "stand":
            self.hand.append(self.card())
        total = value(self.hand)[0]
        if total > 21 or move == "hit":
            return self.observe(), -bet * (total > 21), total > 21
        while (dealer := value(self.dealer)[0]) < self.stands_on:
            self.dealer.append(self.card())
        return self.observe(), bet if dealer > 21 else bet * int(np.sign(total - dealer)), True


class Named(Plain):
    actions: ClassVar = ["more", "enough"]

    def observe(self):
        return dict(zip(("up", "sum", "soft"), super().observe(), strict=True))

    def step(self, action):
        print("You chose", action)
        return *super().step(action), {}


class Doubling(Plain):
    actions: ClassVar = [0, 1, 2]


class Cards(Plain):
    def observe(self):
        return self.hand, self.dealer[0]


def hits(upcard, total, soft):
    return total < (18 if soft else 13 if 1 < upcard < 7 else 17)


def agent(observation):
    return 1 - hits(*observation)


def known_ev(rules=RULES, policy=hits):
    layout = Layout(state="upcard,total,soft", ace=11)
    return pytest.approx(holecard.score(lambda state: policy(*state), rules, layout=layout).ev)


def q_table(key=lambda *state: state):
    table = defaultdict(lambda: np.zeros(2))
    for total, upcard, soft in holecard.values(gym.make("Blackjack-v1")).v:
        state = upcard + 10 * (upcard == 1), total, bool(soft)
        table[key(*state)] = np.array([1.0, -2.0] if hits(*state) else [-2.0, 1.0])
    return table


def test_a_function_is_scored_for_the_rules_found_and_told_so():
    score = holecard.score(agent, Plain)
    assert score.ev == known_ev()
    assert (score.layout.actions, score.layout.unit) == (("hit", "stand"), 10)
    assert "inferred from 12,000 rounds" in score.as_json()["read_as"]
    solution = holecard.solve(Plain)
    assert solution.optimal_ev == holecard.score("basic", Plain).optimal_ev == score.optimal_ev
    assert "inferred" in solution.notes[0] and not holecard.solve(solution.rules).notes


def test_simulations_play_the_environment_and_agree():
    runs = [holecard.simulate(one, Plain, 5000) for one in (agent, q_table(), "basic")]
    assert runs[0].ev == runs[1].ev and runs[0].findings == ()
    for run, one in zip(runs, (agent, agent, "basic"), strict=True):
        assert abs(run.ev - holecard.score(one, Plain).ev) < 3.5 * run.se


def test_tables_by_observation_and_by_keys_of_their_own():
    array, shifted = np.zeros((12, 32, 2, 2)), np.zeros((18, 10, 2, 2))
    for (upcard, total, soft), row in q_table().items():
        array[upcard, total, int(soft)] = shifted[total - 4, (upcard - 1) % 10, int(soft)] = row
    for table in (q_table() | {None: np.zeros(2), (4, 25, False): np.zeros(2)}, array, shifted):
        assert holecard.score(table, Plain).ev == known_ev()


def test_dict_observations_and_named_actions(capsys):
    def items(*state):
        return frozenset(zip(("up", "sum", "soft"), state, strict=True))

    pairs = {
        (key, a): row[Named.actions.index(a)]
        for key, row in q_table().items()
        for a in Named.actions
    }
    for one in (lambda seen: Named.actions[agent(seen.values())], q_table(), q_table(items), pairs):
        assert holecard.score(one, Named).ev == known_ev()
        assert holecard.simulate(one, Named, 200).ev == holecard.simulate(agent, Plain, 200).ev
    assert "You chose" not in capsys.readouterr().out


def test_values_are_in_the_environments_own_terms():
    known = holecard.values(gym.make("Blackjack-v1", sab=False), discount=0.9).q[16, 1, 0]
    own = holecard.values(Named, discount=0.9)
    row = own.q[("soft", False), ("sum", 16), ("up", 11)]
    assert row == pytest.approx({"more": 10 * known[1], "enough": 10 * known[0]})
    for table in own:
        assert holecard.score_values(table, Named, discount=0.9).value_error < 1e-9
    off = {state: v + 1 for state, v in holecard.values(Plain, agent).v.items()}
    assert holecard.score_values(off, Plain, agent).value_error == pytest.approx(0.1)


def test_scoring_disturbs_nothing_and_checks_again_only_after_a_change():
    env = Plain()
    env.reset()
    hand, cards, state = env.hand, [*env.hand], random.getstate()
    first = holecard.score(agent, env)
    assert (env.hand is hand, env.hand, random.getstate()) == (True, cards, state)
    env.reset()
    assert holecard.score(agent, env).rules is first.rules
    env.stands_on = 15
    assert holecard.score(agent, env).ev == known_ev(RULES.replace(dealer_stands_on=15))


def test_low_totals_that_the_environment_hits_are_hit_by_any_agent():
    env = Plain()
    env.first_total = 12
    expected = known_ev(policy=lambda upcard, total, soft: total < 12)
    assert holecard.score(lambda _: 1, env).ev == expected
    assert holecard.score(holecard.Strategy.greedy([1, 0, 0, 0, 0]), env).ev == expected
    assert min(total for _, total, _ in holecard.values(env).v) == 12


def test_a_natural_that_is_settled_at_once_cannot_be_hit():
    class Settles(Plain):
        def step(self, action):
            is_natural = sorted(self.hand) == [1, 10]
            return super().step(1 if is_natural else action)

    on_21 = holecard.values(gym.make("Blackjack-v1", sab=False)).v
    naturals, wins = 8 / 169, np.mean([on_21[21, min(card, 10), 0] for card in range(1, 14)])
    assert holecard.score(lambda _: 0, Settles).ev == pytest.approx(
        naturals * wins - (1 - naturals)
    )


@pytest.mark.parametrize("illegal", ["hit", "stand", "ignored"])
def test_an_illegal_action_is_scored_as_the_environment_plays_it(illegal):
    def doubles(observation):
        return 2 if observation[1] in (11, 14) else agent(observation)

    def in_holecard(state):
        total, soft, upcard, *_, may_double, _, _ = state
        if total in (11, 14):
            return 2 if may_double else int(illegal == "hit")
        return hits(upcard, total, soft)

    env = Doubling()
    env.illegal = illegal
    if illegal == "ignored":
        with pytest.raises(InputError, match=r"plays 2 on .*simulate"):
            holecard.score(doubles, env)
        with pytest.raises(InputError, match="does not end"):
            holecard.simulate(doubles, env, 500)
    else:
        score = holecard.score(doubles, env)
        assert score.ev == pytest.approx(holecard.score(in_holecard, score.rules).ev)
    played = holecard.simulate("basic", env, 3000)
    assert abs(played.ev - holecard.solve(env).basic_ev) < 3.5 * played.se


def test_an_action_that_does_nothing_is_left_out():
    class Unfinished(Doubling):
        action_space = gym.spaces.Discrete(3)

        def step(self, action):
            return (self.observe(), 0, False) if action == 2 else super().step(action)

    def prefers_it(observation):
        return [hits(*observation), 0.5, 9]

    assert holecard.score(prefers_it, Unfinished).ev == known_ev()
    assert (
        holecard.simulate(prefers_it, Unfinished, 100).ev == holecard.simulate(agent, Plain, 100).ev
    )


def test_an_agent_that_uses_what_cannot_be_rebuilt_is_only_simulated():
    assert holecard.score(lambda seen: 1 - hits(seen[1], *value(seen[0])), Cards).ev == known_ev()
    with pytest.raises(InputError, match=r"cannot rebuild.*simulate"):
        holecard.score(lambda seen: int(seen[0][0] > 5), Cards)
    env = Plain()
    env.reset()
    with pytest.raises(InputError, match=r"reads the environment.*simulate"):
        holecard.score(lambda _: int(len(env.hand) > 2), env)
    assert holecard.simulate(lambda _: int(len(env.hand) > 2), env, 50).rounds == 50


def test_a_faulty_environment_gives_its_findings_and_is_still_simulated():
    class HoldsAce(Plain):
        def observe(self):
            return *super().observe()[:2], 1 in self.hand

    for call in (holecard.solve, holecard.values, lambda env: holecard.score(agent, env)):
        with pytest.raises(InputError, match=r"\(hand\) .*soft") as refusal:
            call(HoldsAce)
        assert refusal.value.findings[0].kind == "hand"
    for one in (agent, q_table(), "basic"):
        played = holecard.simulate(one, HoldsAce, 1000)
        assert played.findings[0].kind == "hand" and "soft" in played.notes[0] and played.ev > -0.2


def test_a_feature_that_the_rules_leave_out_is_a_warning():
    class LateSurrender(Plain):
        actions: ClassVar = [0, 1, 2]

        def step(self, action):
            return (self.observe(), -5, True) if action == 2 else super().step(action)

    with pytest.warns(UserWarning, match=r"surrender after a hit.*simulate"):
        assert "surrender after a hit" in holecard.score(agent, LateSurrender).read_as


def test_a_subclass_of_blackjack_v1_behind_a_wrapper_and_with_an_agents_layout():
    class Mine(BlackjackEnv):
        pass

    env = Mine()
    layout = Layout(state="upcard,total,soft", actions="hit,stand", ace=11)
    assert holecard.score(agent, env, layout=layout).ev == known_ev()
    assert holecard.score(q_table(), env, layout=layout).ev == known_ev()
    coded = gym.wrappers.TransformObservation(env, lambda seen: (0, 0, hash(seen) % 10**9), None)
    codes = {hash((t, u, s)) % 10**9: hits(u, t, s) for t, u, s in np.ndindex(32, 11, 2)}
    assert holecard.score(lambda code: codes[code[2]], coded).ev == known_ev()


def test_another_game_is_simulated_as_it_is():
    class Coin(gym.Env):
        action_space = observation_space = gym.spaces.Discrete(7)

        def reset(self, *, seed=None, options=None):
            return 0, {}

        def step(self, action):
            return 0, float(action), True, False, {}

    assert holecard.simulate(lambda _: 6, Coin(), 10).ev == 6
    assert holecard.simulate(np.ones((16, 4)), gym.make("FrozenLake-v1"), 10).rounds == 10
    with pytest.raises(InputError, match="finding"):
        holecard.score(lambda _: 6, Coin())
    with pytest.raises(InputError, match="Give the environment itself"):
        holecard.solve(enum.Enum)
