"""Tables of V and Q, in the forms that students have, against the exact values."""

import json
from collections import defaultdict
from functools import cache
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import holecard
from holecard import InputError, Layout
from holecard.report.html import render_page
from holecard.strategy.strategy import hit_below


def sticks_on_20(state):
    return int(state[0] < 20)


def v1():
    return gym.make("Blackjack-v1")


@cache
def exact(discount=1):
    return holecard.values(v1(), sticks_on_20, discount)


def as_array(table, shape, index):
    array = np.zeros(shape)
    for (total, upcard, soft), value in table.items():
        if total >= 12 or max(shape) > 10:
            array[index(total, upcard, soft)] = value
    return array


def nested(table):
    result = defaultdict(lambda: defaultdict(dict))
    for (total, upcard, soft), value in table.items():
        result[total][upcard][bool(soft)] = value
    return result


def written(name, text):
    Path(name).write_text(text)
    return name


def saved(array):
    np.save("table.npy", array)
    return "table.npy"


def book(table, *actions):
    return as_array(table, (10, 10, 2, *actions), lambda t, u, s: (t - 12, u - 1, s))


def frame(table, *names):
    rows = [[*state, *np.ravel(value)] for state, value in table.items()]
    return pd.DataFrame(rows, columns=["player_sum", "dealer_card", "usable_ace", *names])


V_FORMS = {
    "dict": dict,
    "with busts": lambda v: defaultdict(float, v | {(24, 5, False): 0.0}),
    "from 12": lambda v: {state: value for state, value in v.items() if state[0] >= 12},
    "upcard first": lambda v: {(u if u > 1 else 11, t, s): x for (t, u, s), x in v.items()},
    "nested": nested,
    "array": lambda v: as_array(v, (32, 11, 2), lambda *state: state),
    "book": book,
    "book, ace last": lambda v: np.roll(book(v), -1, axis=1),
    "book, transposed": lambda v: book(v).T,
    "usable, then not": lambda v: (book(v)[..., 1], book(v)[..., 0]),
    "named arrays": lambda v: {"no ace": book(v)[..., 0], "ace": book(v)[..., 1]},
    "nested key": lambda v: {((t, u), s): x for (t, u, s), x in v.items()},
    "series": pd.Series,
    "frame": lambda v: frame(v, "V"),
    "csv": lambda v: written("v.csv", frame(v, "value").assign(visits=7).to_csv()),
    "json": lambda v: written("v.json", json.dumps({str(key): x for key, x in v.items()})),
    "npy": lambda v: saved(book(v)),
}
Q_FORMS = {
    "dict": dict,
    "pairs": lambda q: {(state, a): row[a] for state, row in q.items() for a in (0, 1)},
    "flat keys": lambda q: {(*state, a): row[a] for state, row in q.items() for a in (0, 1)},
    "named": lambda q: {state: {"hit": row[1], "stick": row[0]} for state, row in q.items()},
    "hit first": lambda q: {state: row[::-1] for state, row in q.items()},
    "nested": nested,
    "array": lambda q: as_array(q, (32, 11, 2, 2), lambda *state: state),
    "book": lambda q: book(q, 2),
    "csv": lambda q: written("q.csv", frame(q, "stand", "hit").to_csv(index=False)),
}


@pytest.mark.parametrize(
    ("kind", "form"), [*(("V", form) for form in V_FORMS), *(("Q", form) for form in Q_FORMS)]
)
def test_every_form_of_a_table_has_the_error_that_was_added(kind, form):
    true = exact().v if kind == "V" else exact().q
    signs = np.random.default_rng(0).choice([-1, 1], len(true))
    off = {
        state: np.array(true[state]) + 0.03 * sign for state, sign in zip(true, signs, strict=True)
    }
    table = (V_FORMS if kind == "V" else Q_FORMS)[form](off)
    result = holecard.score_values(table, v1(), hit_below(20, 20))
    assert (result.kind, result.missing_states) == (kind, 0)
    assert result.value_error == pytest.approx(0.03)


def test_the_error_is_that_of_a_score():
    rng = np.random.default_rng(0)
    for env in (v1(), gym.make("holecard/Blackjack-v0", rules={"decks": 1, "max_hands": 2})):
        q = holecard.values(env).q
        noisy = {key: np.array(row).clip(-9) + rng.normal(0, 0.1) for key, row in q.items()}
        del noisy[[*noisy][40]]
        result, score = holecard.score_values(noisy, env), holecard.score(noisy, env)
        assert result.value_error == pytest.approx(score.value_error)
        assert result.missing_states == score.missing_states == 1


@pytest.mark.parametrize(
    "game",
    [
        "gymnasium",
        gym.make("holecard/Blackjack-v0", rules={"decks": "inf"}),
        gym.wrappers.TransformObservation(v1(), lambda o: 100 * o[0] + 2 * o[1] + o[2], None),
    ],
)
def test_exact_values_have_no_error(game):
    for table in holecard.values(game, "random", 0.9):
        result = holecard.score_values(table, game, "random", 0.9)
        assert (result.value_error, result.missing_states) == (pytest.approx(0, abs=1e-9), 0)


def test_the_worst_and_the_missing_states():
    table = dict(exact().v) | {(13, 2, 1): 0.9}
    del table[16, 10, 0]
    result = holecard.score_values(table, v1(), sticks_on_20)
    assert (result.states, result.missing_states) == (280, 1)
    assert [one[:5] for one in result.worst] == [
        ((16, 10, 0), "hard 16", "10", None, 0),
        ((13, 2, 1), "soft 13", "2", None, 0.9),
    ]
    assert json.loads(json.dumps(result.as_json()))["worst"][1]["exact"] == exact().v[13, 2, 1]


def test_a_declared_layout_is_not_second_guessed():
    layout = Layout(state="total,upcard,soft", first_total=12, first_upcard=1, unit=10)
    table = 10 * book(exact().v)
    assert holecard.score_values(table, v1(), sticks_on_20, 1, layout).value_error < 1e-9
    turned = table.transpose(1, 0, 2)
    assert holecard.score_values(turned, v1(), sticks_on_20, 1, layout).value_error > 0.2


@pytest.mark.plots
def test_monte_carlo_with_a_discount_gets_a_hint():
    env, returns = v1(), defaultdict(list)
    env.reset(seed=0)
    for _ in range(12_000):
        (state, _), over, visited = env.reset(), False, []
        while not over:
            visited.append(state)
            state, reward, over, *_ = env.step(sticks_on_20(state))
        for later, state in enumerate(visited[::-1]):
            returns[state].append(reward * 0.5**later)
    table = {state: np.mean(rewards) for state, rewards in returns.items()}
    right = holecard.score_values(table, env, sticks_on_20, discount=0.5)
    assert right.value_error < 0.08 and right.hint is None
    wrong = holecard.score_values(table, env, sticks_on_20)
    assert "this policy with a discount of 0.5" in wrong.hint
    assert "Sutton and Barto" in holecard.score_values(table, env, discount=0.5).hint
    page = render_page(wrong.report())
    assert "discount of 0.5" in page and "data:image/png" in page


def test_best_play_gets_a_hint_and_a_blank_table_none():
    assert "best play" in holecard.score_values(holecard.values(v1()), v1(), sticks_on_20).hint
    blank = holecard.score_values(np.zeros((10, 10, 2)), v1(), sticks_on_20)
    assert (blank.missing_states, blank.hint) == (200, None)


@pytest.mark.parametrize("table", [{}, sticks_on_20, "basic", np.ones(5), {(16, 10, 0): "hit"}])
def test_what_holds_no_values_is_refused(table):
    with pytest.raises(InputError):
        holecard.score_values(table, v1())
