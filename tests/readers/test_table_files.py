"""Q tables and policies in files, as students save them."""

import json
import pickle
import shlex
import subprocess
import sys
import zipfile
from collections import defaultdict
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import holecard
from holecard import InputError

STATES = [
    (t, up, ace) for ace in (False, True) for t in range(4 + 8 * ace, 22) for up in range(1, 11)
]
PARTS = ["player_sum", "dealer_card", "usable_ace"]


def hits(total, upcard, ace):
    return int(total < (19 if ace else 17 if upcard in (1, 9, 10) else 13))


Q = {state: [-0.25, -0.5 + 0.375 * hits(*state)] for state in STATES}
POLICY = {state: hits(*state) for state in STATES}
FLIPPED = {state: values[::-1] for state, values in Q.items()}
ARRAY = np.zeros((32, 11, 2, 2))
for (total, upcard, ace), values in Q.items():
    ARRAY[total, upcard, int(ace)] = values


@pytest.fixture(scope="module")
def ev():
    return holecard.score(lambda seen: hits(*seen), "gymnasium").ev


def keyed(form, table=Q):
    return {form(state): entry for state, entry in table.items()}


def wide():
    return pd.DataFrame([[*s, *q] for s, q in Q.items()], columns=[*PARTS, "Q_stick", "Q_hit"])


FRAMES = {
    "wide": wide,
    "by state": lambda: pd.DataFrame.from_dict(Q, orient="index"),
    "levels": lambda: pd.DataFrame(Q).T,
    "named levels": lambda: wide().set_index(PARTS),
    "sideways": lambda: pd.DataFrame(Q),
    "no names": lambda: pd.DataFrame(wide().to_numpy()),
    "items": lambda: pd.DataFrame(Q.items()),
    "long": lambda: pd.DataFrame(
        [[*s, a, q[a]] for s, q in Q.items() for a in (0, 1)], columns=[*PARTS, "action", "q"]
    ),
    "best and its value": lambda: pd.DataFrame(
        [[*s, POLICY[s], max(q)] for s, q in Q.items()], columns=[*PARTS, "action", "value"]
    ),
    "face up": lambda: (
        wide()
        .iloc[:, [1, 0, 2, 3, 4]]
        .set_axis(["dealer_face_up", "PlayerSum", "usable_ace", "S", "H"], axis=1)
    ),
    "hit or not": lambda: wide()[PARTS].assign(hit=[*map(bool, POLICY.values())]),
    "formulas": lambda: pd.DataFrame(
        [[str(s), *q] for s, q in Q.items()],
        columns=["State (sum, dealer, ace)", "Q(s, stick)", "Q(s, hit)"],
    ),
    "sorted": lambda: wide().sort_values("Q_hit"),
    "one list": lambda: pd.DataFrame(
        {"state": [*map(str, Q)], "q_values": [*map(str, Q.values())]}
    ),
    "words": lambda: pd.DataFrame(
        [[s[2], 11 if s[1] == 1 else s[1], s[0], ["stick", "hit"][a]] for s, a in POLICY.items()],
        columns=["Usable Ace", "Dealer", "Total", "Action"],
    ),
}
JSONS = {
    "tuples": keyed(str),
    "commas": keyed(lambda s: ",".join(str(int(part)) for part in s)),
    "lists": keyed(lambda s: str([*map(int, s)])),
    "numpy": keyed(lambda s: str((np.int64(s[0]), np.int64(s[1]), np.bool_(s[2])))),
    "arrays": keyed(lambda s: repr(np.array(s, np.int8))),
    "policy": keyed(str, POLICY),
    "pairs": {str((s, a)): q[a] for s, q in Q.items() for a in (0, 1)},
    "named actions": {str(s): {"hit": q[1], "stand": q[0]} for s, q in Q.items()},
    "records": [{"state": s, "q": q} for s, q in Q.items()],
    "items": [*Q.items()],
    "nested lists": ARRAY.tolist(),
    "nested dicts": {
        t: {up: {a: Q[t, up, a] for a in (False, True) if (t, up, a) in Q} for up in range(1, 11)}
        for t in range(4, 22)
    },
    "underscores": keyed(lambda s: f"{s[0]}_{s[1]}_{s[2]}"),
    "dashes": keyed(lambda s: f"{s[1]}-{s[0]}-{s[2]:d}"),
    "dashes and words": keyed(lambda s: f"{s[0]}-{s[1]}-{s[2]}".lower()),
    "dataclass": keyed(lambda s: f"State(player={s[0]}, dealer={s[1]}, ace={s[2]})"),
    "kinds in keys": keyed(lambda s: f"{'soft' if s[2] else 'hard'} {s[0]} vs {s[1]}"),
    "keys with actions": {
        f"{s[0]}|{s[1]}|{s[2]}|{a}": q[at]
        for s, q in Q.items()
        for at, a in enumerate(("stick", "hit"))
    },
    "with visits": {str(s): {"q": q, "visits": 3} for s, q in Q.items()},
    "values in a record": [
        dict(zip(PARTS, s, strict=True), q={"hit": q[1], "stay": q[0]}) for s, q in Q.items()
    ],
    "by action": {
        a: {str(s): q[at] for s, q in Q.items()} for at, a in enumerate(("stand", "hit"))
    },
    "by kind": {
        kind: {t: {up: Q[t, up, a] for up in range(1, 11)} for t in range(4 + 8 * a, 22)}
        for a, kind in enumerate(("no_usable_ace", "usable_ace"))
    },
    "beside its policy": {
        "policy": keyed(str, POLICY),
        "q_values": keyed(str),
        "returns": [0.1] * 99,
    },
    "policy beside V": {
        "V": keyed(str, {s: max(q) for s, q in Q.items()}),
        "pi": keyed(str, POLICY),
    },
    "a setting among the states": {"epsilon": 0.1, **keyed(str)},
    "hit first, by number": {"actions": {"0": "hit", "1": "stand"}, "q": keyed(str, FLIPPED)},
    "hit first, by name": {
        "info": {"action_map": {"HIT": 0, "STAND": 1}},
        "q": keyed(str, FLIPPED),
    },
    "with settings": {"alpha": 0.1, "visits": (ARRAY * 0).tolist(), "Q": keyed(str)},
}


@pytest.mark.parametrize("form", JSONS)
def test_json(form, ev):
    Path("q.json").write_text(json.dumps(JSONS[form]))
    assert holecard.score("q.json").ev == pytest.approx(ev, abs=1e-12)


@pytest.mark.parametrize("form", FRAMES)
@pytest.mark.parametrize("way", ["memory", "csv", "semicolons", "columns", "index", "split"])
def test_data_frames(form, way, ev):
    if way == "memory":
        assert holecard.score(FRAMES[form](), "gymnasium").ev == pytest.approx(ev, abs=1e-12)
        return
    path = "q.csv" if way in ("csv", "semicolons") else "q.json"
    if path == "q.json":
        FRAMES[form]().to_json(path, orient=way)
    else:
        FRAMES[form]().to_csv(path, **({"sep": ";", "decimal": ","} if way != "csv" else {}))
    assert holecard.score(path, "gymnasium").ev == pytest.approx(ev, abs=1e-12)


def test_other_ways_to_save(ev):
    wide().to_json("records.json", orient="records")
    wide().to_json("lines.json", orient="records", lines=True)
    wide().to_json("table.json", orient="table")
    wide().to_json("values.json", orient="values")
    wide().to_csv("bare.csv", header=False, index=False)
    np.savetxt("rows.txt", wide().to_numpy(float))
    lines = (f"{state},{stand},{hit}\n" for state, (stand, hit) in Q.items())
    Path("unquoted.csv").write_text("".join(["state,stand,hit\n", *lines]))
    wide().to_csv("losses.csv", float_format=lambda value: f"({-value})")
    np.save("q.npy", ARRAY)
    np.save("policy.npy", ARRAY.argmax(axis=-1))
    np.savez_compressed("named.npz", visits=ARRAY * 0, Q=ARRAY, rewards=np.zeros(9))
    np.savez("two.npz", states=np.array(STATES), values=np.array([*Q.values()]))
    np.savez("keys.npz", **keyed(str))
    np.save("shifted.npy", ARRAY[4:22, 1:])
    np.savetxt("headed.txt", wide().to_numpy(float), "%g", header="player dealer ace stand hit")
    Path("printed.txt").write_text(str(defaultdict(list, {s: np.array(q) for s, q in Q.items()})))
    Path("lines.txt").write_text("".join(f"{state}: {np.array(q)}\n" for state, q in Q.items()))
    Path("arrows.txt").write_text("".join(f"{state} -> {a}\n" for state, a in POLICY.items()))
    named = "Dealer: {1}, Player: {0}, Usable Ace: {2}".format
    Path("named.txt").write_text("".join(f"{named(*s)} -> {a}\n" for s, a in POLICY.items()))
    lines = (f"state={s} hit={q[1]} stand={q[0]}\n" for s, q in Q.items())
    Path("logged.txt").write_text("".join(lines))
    for path in Path().iterdir():
        score = holecard.score(path, gym.make("Blackjack-v1"))
        assert score.ev == pytest.approx(ev, abs=1e-12), path


def test_the_commands_show_what_they_understood(cli, ev):
    wide().assign(visits=3).to_csv("q.csv")
    shown = cli("score q.csv").out
    assert "Q table of 280 states for Blackjack-v1" in shown and "left out: 'visits'" in shown
    played = cli("simulate q.csv --rounds 20k --json").json
    assert abs(played["ev"] - ev) < 4 * played["se"]
    assert "--rules gymnasium" in cli("score q.csv --rules vegas-strip").err


def test_a_list_that_names_hit_and_stand_plays_under_any_rules(ev):
    rows = [[*state, "SH"[action]] for state, action in POLICY.items()]
    pd.DataFrame(rows, columns=["total", "upcard", "soft", "action"]).to_csv("list.csv")
    assert holecard.score("list.csv").ev == pytest.approx(ev, abs=1e-12)
    expected = holecard.score(lambda seen: hits(seen[0], seen[2], seen[1]), holecard.Rules()).ev
    assert holecard.score("list.csv", holecard.Rules()).ev == pytest.approx(expected, abs=1e-12)


def test_a_runs_own_table():
    run = holecard.train(rules="european", rounds=20_000, out="run")
    assert holecard.score("run/q.csv").ev == pytest.approx(run.exact.ev, abs=1e-12)


def test_a_runs_own_table_by_composition():
    run = holecard.train(
        rules="spanish-21", observe="composition", algo="q-learning", rounds=2000, out="run"
    )
    assert holecard.score("run/q.csv").ev == pytest.approx(run.exact.ev, abs=1e-12)


@pytest.mark.parametrize("rules", ["gymnasium", "spanish-21"])
def test_the_exact_values_are_read_back(cli, rules):
    Path("rules.toml").write_text(f'preset = "{rules}"\ndecks = "infinite"')
    assert cli("solve --rules rules.toml --values values.csv").status == 0
    score = holecard.score("values.csv", "rules.toml")
    assert (score.regret, score.value_error) == (pytest.approx(0, abs=1e-9),) * 2


@pytest.mark.parametrize("name", ["Classic-v0", "Blackjack-v0"])
def test_the_observation_is_worked_out_under_a_rule_file(name):
    Path("class.toml").write_text('preset = "gymnasium"\ncharlie = 5')
    env, seen = gym.make(f"holecard/{name}", rules="class.toml"), {}

    def agent(observation):
        action = int(observation[0] < 15 or observation[-1] == 4)
        return seen.setdefault(str(tuple(observation)), action)

    expected = holecard.score(agent, env).ev
    Path("q.json").write_text(json.dumps(seen))
    assert holecard.score("q.json", "class.toml").ev == pytest.approx(expected, abs=1e-12)


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


SAVERS = {
    "it's $q.pkl": lambda path, table: Path(path).write_bytes(pickle.dumps(table)),
    "q.npy": np.save,
    "q.npz": lambda path, table: np.savez(path, q=table),
}


@pytest.mark.parametrize("name", SAVERS)
def test_a_pickle_stays_shut_and_the_line_converts_it(name, ev):
    SAVERS[name](name, {0: Trap()})
    with pytest.raises(InputError, match="pickle") as refusal:
        holecard.score(name)
    assert not Path("sprung").exists()
    SAVERS[name](name, {state: np.float32(values) for state, values in Q.items()})
    *arguments, converted = shlex.split(str(refusal.value).partition("with: python ")[2])
    subprocess.run([sys.executable, *arguments, converted], check=True)
    assert holecard.score(converted).ev == pytest.approx(ev, abs=1e-12)


def claim(path):
    with Path(path).open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(file, header)


def bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("q.npy", bytes(21_000_000))


def text(content):
    return lambda path: Path(path).write_text(content)


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("flat.csv", lambda path: np.savetxt(path, ARRAY.reshape(-1, 2), "%g", ","), "order"),
        ("flat.npy", lambda path: np.save(path, ARRAY.reshape(-1, 2)), "order"),
        ("v.npy", lambda path: np.save(path, ARRAY.max(axis=-1)), "each state and action"),
        ("v.csv", lambda path: wide().iloc[:, :4].to_csv(path), "one value for each state"),
        ("huge.npy", claim, "limit"),
        ("bomb.npz", bomb, "limit"),
        ("two.npz", lambda path: np.savez(path, ARRAY, 2 * ARRAY), "several tables"),
        ("deep.json", text("[" * 100_000), "cannot be read"),
        ("cut.json", text(json.dumps(keyed(str))[:999]), "cannot be read"),
        ("twice.json", text(json.dumps(keyed(str) | {"4,1,0": [1, 0]})), "two different"),
        ("stray.json", text(json.dumps(keyed(str) | {"(4, x, 0)": [1, 0]})), "not a state"),
        ("minus.csv", text("total,upcard,ace,stand,hit\n4,1,0,0.2-,0.1"), "not an action"),
        ("chart.yaml", text("hard:\n  5:\n    2: H"), "yaml files are not read"),
        ("work.ipynb", text("{}"), "program"),
        ("settings.json", text('{"alpha": 0.1}'), "no Q table"),
    ],
)
def test_refusals_name_the_cause(name, write, cause):
    write(name)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        holecard.score(name, "gymnasium")
