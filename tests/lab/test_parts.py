"""The laboratory's parts that need no browser: links, runs, lessons, cells and uploads."""

import io
import json
import pickle
import tempfile
from concurrent.futures import CancelledError
from urllib.parse import parse_qsl

import numpy as np
import pytest

import holecard
from holecard import InputError, Layout, Rules
from holecard.exact.cell_values import cell_groups
from holecard.game.actions import ACTIONS
from holecard.game.rules import PRESETS, read_rules
from holecard.lab.curves import Curve, plot_layout
from holecard.lab.lessons import LESSONS
from holecard.lab.link import Setup, read_link
from holecard.lab.live_run import LiveRun
from holecard.lab.rules_panel import has_effect
from holecard.lab.seat import Seat
from holecard.lab.settings import settings_of
from holecard.lab.tab import STOPPING
from holecard.lab.upload import Upload
from holecard.learners.registry import LEARNERS
from holecard.strategy.cells import Row, row_of_label


def finish(run):
    while not run.finished:
        run.frame = run.advance()
    return run.frame


@pytest.mark.parametrize(
    "changes",
    [
        *({"rules": read_rules(name), "screen": "solve"} for name in PRESETS),
        *({"lesson": name, "seed": 7, **lesson.runs[-1]} for name, lesson in LESSONS.items()),
        {"rules": Rules(deck=[4, 4, 0, 4, 4, 4, 4, 4, 4, 20], blackjack_pays="6:5", peek=False)},
        {"algo": "sarsa", "settings": {"step_size": 0.123}, "observe": "composition"},
        {"screen": "play", "system": "ko", "indices": True, "deal": 0},
    ],
)
def test_a_link_holds_the_setup(changes):
    setup = Setup().changed(**changes)
    assert setup.lesson == changes.get("lesson", "")
    assert read_link(dict(parse_qsl(setup.query()))) == (setup, [])


@pytest.mark.parametrize(
    "part",
    [
        *("algo=mine.py:Mine", "algo=sarsa:step_size=1", "rules=game.toml", "system=tags.txt"),
        *("indices=plays.csv", "out=elsewhere", "lesson=mine.py", "settings=x", "self=1"),
        *("rounds=1e9", "rounds=", "seed=-1", "step_size=nan", "step_size=1e-9", "hidden=4"),
        *("observe=shoe", "decks=99", "max_hands=1&resplit_aces=true", "deck=" + "9" * 5000),
    ],
    ids=lambda part: part[:30],
)
def test_a_bad_part_of_a_link_is_left_out_with_a_message(part, tmp_path):
    (tmp_path / "game.toml").write_text("decks = 2")
    (tmp_path / "mine.py").write_text("raise SystemExit")
    setup, problems = read_link(dict(parse_qsl(f"screen=play&{part}", keep_blank_values=True)))
    assert setup == Setup(screen="play") and len(problems) == 1


def test_a_bad_rule_in_a_link_leaves_its_preset():
    setup, (problem,) = read_link({"rules": "european", "decks": "99", "charlie": "5"})
    assert setup.rules == read_rules("european") and "None of its changes" in problem


def test_tracking_that_was_added_to_a_link_is_ignored():
    link = {"screen": "play", "fbclid": "x", "utm_source": "mail"}
    assert read_link(link) == (Setup(screen="play"), [])


def test_rules_that_have_no_effect_are_known():
    for name in ("blackjack_pays", "penetration", "double_after_split"):
        assert has_effect(name, Rules()) and not has_effect(name, read_rules("gymnasium"))


def test_a_lesson_ends_when_its_settings_change():
    setup, _ = read_link({"lesson": "sarsa"})
    assert setup.rules == read_rules("gymnasium")
    assert setup.changed(seed=5, screen="play").lesson == "sarsa"
    assert setup.changed(settings={"exploration": 0.5}).lesson == ""


@pytest.mark.parametrize("algo", LEARNERS)
def test_every_stop_of_every_slider_is_accepted(algo):
    for name, setting in settings_of(algo).items():
        assert len(setting.stops) > 1
        for stop in (setting.default, *setting.stops):
            Setup().changed(algo=algo, settings={name: stop})


@pytest.mark.parametrize("algo", ["model", "sarsa", "gp-q"])
def test_a_run_that_is_watched_and_saved_equals_that_of_train(algo):
    rules = read_rules("gymnasium")
    run = LiveRun(Setup(rules=rules, algo=algo, rounds=3001, seed=4))
    run.advance()
    early = run.advance()
    assert holecard.load(run.save()).regret == early.score.regret
    finish(run)
    saved, trained = holecard.load(run.save()), holecard.train(rules, algo, 3001, seed=4)
    assert saved.history == trained.history and saved.made_by == trained.made_by
    assert np.array_equal(saved.values, trained.values)
    assert run.save() == run.save()


def lesson_runs(name, seed):
    return [
        holecard.train(run["rules"], run["algo"], run["rounds"], seed, **run["settings"])
        for run in LESSONS[name].runs
    ]


def regret_at(run, rounds):
    return next(point.regret for point in run.curve if point.rounds == rounds)


def share_of_best_actions_tried_less(run):
    """In what share of a run's costly mistakes it tried the best action less than its choice."""
    mistakes = [mistake for mistake in run.exact.mistakes if mistake.cost > 1e-5]
    visits = [run.visits[run.estimates.state_of[mistake.decision]] for mistake in mistakes]
    return np.mean(
        [
            tried[ACTIONS.index(mistake.best)] < tried[ACTIONS.index(mistake.played)]
            for mistake, tried in zip(mistakes, visits, strict=True)
        ]
    )


@pytest.mark.parametrize("seed", [0, 1])
def test_the_lessons_are_true(seed):
    (tutorial,) = lesson_runs("tutorial", seed)
    assert 0.03 < tutorial.regret < 0.1
    assert tutorial.estimates.error(tutorial.rules) > 0.15

    falling, constant = lesson_runs("step-size", seed)
    assert falling.regret < regret_at(falling, 100_000) / 2
    assert constant.regret > max(regret_at(constant, 10_000) / 2, 10 * falling.regret)

    exploring, greedy = lesson_runs("no-exploration", seed)
    assert greedy.regret > max(0.8 * regret_at(greedy, 100_000), 10 * exploring.regret)
    assert share_of_best_actions_tried_less(greedy) > 0.8

    q_learning, sarsa = lesson_runs("sarsa", seed)
    assert q_learning.regret < 0.002 and sarsa.regret > 0.02
    assert {mistake.played for mistake in sarsa.exact.mistakes[:20]} == {"stand"}

    (model,) = lesson_runs("model", seed)
    assert model.ev > model.exact.basic_ev


def test_a_cell_has_the_values_that_advise_gives():
    rows = holecard.solve().chart.cells
    dealt, after_split, later = cell_groups(Rules(), rows, Row("soft", 18), 9)
    assert (dealt.name, after_split.name) == ("two cards", "after a split")
    advice = holecard.advise("A,7", "9").values
    assert dealt.q[:4] == pytest.approx(
        [advice[name] for name in ("stand", "hit", "double", "surrender")], abs=1e-4
    )
    assert np.isnan(later.q[2:]).all() and later.q[1] > later.q[0]
    assert cell_groups(Rules(), rows, Row("hard", 21), 9) == []


def test_the_cells_of_a_chart_with_extra_rows_share_out_the_hands():
    solution = holecard.solve("spanish-21")
    panels = solution.chart.grid().panels
    rows = [row_of_label(title, label) for title in panels for label, _ in panels[title]]
    assert rows == solution.chart.rows() and any(row.cards for row in rows)
    groups = [group for row in rows for group in cell_groups(solution.rules, rows, row, 6)]
    hands = np.concatenate([group.decisions[0] for group in groups])
    assert len(set(hands)) == len(hands)


def test_a_curve_stays_on_the_plot_and_keeps_few_points():
    curve = Curve(1, Setup(rounds=20_000))
    for rounds in range(100, 20_001):
        curve.add(rounds, 0.9 * (rounds < 15_000))
    ((_, line),) = plot_layout([curve], 1000, 0.0)["lines"]
    assert len(line) < 300 and line[0][0] == 0 and line[-1][0] == 100
    assert all(0 < y < 100 for _, y in line)


def test_cards_keep_their_looks_through_a_round():
    seat, splits = Seat.start(Setup(deal=1)), 0
    for _ in range(150):
        before = {card for hands in seat.drawn_hands() for _, cards in hands for card in cards}
        choices = seat.session.prompt.choices
        seat.answer(answer := "split" if "split" in choices else choices[0], None)
        after = {card for hands in seat.drawn_hands() for _, cards in hands for card in cards}
        assert answer == "deal" or before - {"?"} <= after
        splits += answer == "split"
    assert splits


def test_a_class_that_practises_one_count_finds_its_bets_once():
    first, second = (Seat.start(Setup(system="ko", deal=deal)).session for deal in (1, 2))
    assert first.card is second.card
    first.answer("1")
    assert second.prompt.kind == "bet" and second.results.choices == 0


def test_finding_the_bets_ends_when_the_server_stops(monkeypatch):
    monkeypatch.setattr(STOPPING, "is_set", lambda: True)
    with pytest.raises(CancelledError):
        Seat.start(Setup(system="zen"))


def chart_in_three_files():
    """Basic strategy as three files, whose names alone say which hands their rows are."""
    files = []
    for title, rows in holecard.solve().chart.grid().panels.items():
        lines = [["", *"23456789TA"]]
        lines += [[label.split(",")[0], *(cell.code for cell in cells)] for label, cells in rows]
        files.append((f"../<b>{title}.csv", "\n".join(map(",".join, lines)).encode()))
    return files


def test_a_chart_may_be_uploaded_in_several_files():
    hard, soft, pairs = chart_in_three_files()
    score = Upload(hard, soft, pairs).score(Layout(), Rules())
    assert score.ev == pytest.approx(holecard.solve().basic_ev, abs=1e-12)
    with pytest.raises(InputError, match=r"^\.\./<b>Hard totals\.csv \+ .*soft 13 is missing"):
        Upload(hard, pairs).score(Layout(), Rules())
    with pytest.raises(InputError, match=r"Give run\.json alone"):
        Upload(hard, ("run.json", b"{}")).score(Layout(), Rules())


def test_a_table_of_hitting_and_standing_is_scored_in_its_own_game():
    totals = [(total, soft) for total in range(4, 22) for soft in (False, True)[: 1 + (total > 11)]]
    q = {(total, up, soft): [0, 16.5 - total] for total, soft in totals for up in range(1, 11)}
    content = json.dumps({str(state): values for state, values in q.items()}).encode()
    score = Upload(("q.json", content)).score(Layout(), Rules())
    assert score.ev == holecard.score(q, "gymnasium").ev and "Blackjack-v1" in score.notes[0]


class Trap:
    def __reduce__(self):
        return open, ("unpickled", "w")


def object_array():
    file = io.BytesIO()
    np.save(file, np.array([Trap()]), allow_pickle=True)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.pkl", pickle.dumps(Trap())),
        ("q.json", pickle.dumps(Trap())),
        ("q.npy", object_array()),
        ("agent.py", b"open('ran', 'w')"),
        ("../notes.csv", b"not,a,chart"),
        ("empty.xlsx", b""),
        ("basic", b""),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_upload_is_only_data(name, content, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(InputError) as refusal:
        Upload((name, content)).score(Layout(), Rules())
    assert name.lstrip("./") in str(refusal.value) and str(tmp_path) not in str(refusal.value)
    assert list(tmp_path.iterdir()) == []
