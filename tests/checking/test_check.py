"""`holecard.check` on home-made environments: sound ones in many styles, and planted bugs."""

import random
from functools import partial

import gymnasium as gym
import numpy as np
import pytest

import holecard
from holecard import Layout, Rules
from holecard.checking.goodness_of_fit import multinomial_discrepancy
from holecard.game.rules import read_rules
from tests.checking.environments import (
    BUGS,
    INTERFACES,
    OBSERVATIONS,
    SHOE,
    Casino,
    Gymnasium,
    Masked,
    Shown,
    random_rules,
    true_rules,
)

ROUNDS = 12_000
SIMPLE = true_rules()


def check(make=Casino, rounds=ROUNDS, rules=None, layout=None, **options):
    return holecard.check(partial(make, **options), rounds=rounds, rules=rules, layout=layout)


def kinds(report):
    return [finding.kind for finding in report.findings]


@pytest.mark.parametrize("bug", BUGS)
def test_a_planted_bug_is_found_without_a_cascade(bug):
    kind, options = BUGS[bug]
    report = check(bug=bug, rounds=40_000 if bug == "bust ends split" else ROUNDS, **options)
    also = {"faces": ["cards"], "no shuffle": ["api"]}.get(bug, [])
    assert kinds(report) == [kind, *also]
    assert not report.ok and report.findings[0].example


@pytest.mark.parametrize(
    ("bug", "cause"),
    [
        ("beats player", "reacts to the player's total"),
        ("randint", "randint(1, 10)"),
        ("holds ace", "whether the hand holds an ace"),
        ("ties lose", "loses a tie"),
    ],
)
def test_a_finding_names_its_cause(bug, cause):
    assert cause in check(bug=bug, rounds=6000).findings[0].message


def test_independent_bugs_are_all_reported():
    class Both(Casino):
        def step(self, action):
            state, reward, done = super().step(action)
            return state, reward if done else 0.1, done

    assert kinds(check(Both, bug="randint")) == ["cards", "payoff"]


@pytest.mark.parametrize("style", OBSERVATIONS)
def test_any_form_of_observation_is_read(style):
    show = OBSERVATIONS[style]
    report = holecard.check(partial(Shown, show), rounds=8000)
    assert (report.findings, report.rules) == ((), SIMPLE)
    game = Casino()
    game.hand, game.face = [1, 6], 0
    parts = report.layout.parts(show(game, 17, 1, True))
    if style != "card counts":
        assert (parts["total"], parts["upcard"], parts.get("soft", 1)) == (17, 1, 1)
    seen = next(iter(report.seen.values()))
    assert type(seen.observation) is type(show(game, 17, 1, True))


@pytest.mark.parametrize("make", INTERFACES)
def test_any_interface_is_played(make, capsys):
    report = holecard.check(make, rounds=6000)
    assert report.findings == ()
    assert {"hit", "stand"} <= set(report.layout.action_names.values())
    assert capsys.readouterr() == ("", "")


def test_the_layout_is_shown():
    assert check(Gymnasium, rounds=3000).layout == Layout(
        state="total,upcard,soft", actions="hit,stand", ace=1, unit=10
    )
    layout = holecard.check(partial(Shown, OBSERVATIONS["list, ace 11"]), rounds=3000).layout
    assert (layout.state, layout.ace) == (("upcard", "total", "soft"), 11)


def test_the_report_says_where_every_named_part_is():
    def show(game, total, upcard, soft):
        return total, upcard, soft, len(game.hand) > 2

    report = holecard.check(partial(Shown, show), rounds=3000)
    assert report.layout.state == ("total", "upcard", "soft", "has_hit")
    assert report.observations.endswith("the soft flag from obs[2], has_hit from obs[3]")


def test_a_layout_that_cannot_be_inferred_can_be_declared():
    states = [(t, u, s) for t in range(32) for u in range(11) for s in (False, True)]
    random.Random(0).shuffle(states)
    numbers = {state: str(hash(state) % 10**12) + "x" for state in states}
    own = {number: state for state, number in numbers.items()}
    make = partial(Shown, lambda game, *state: numbers[state])
    report = holecard.check(make, rounds=3000)
    assert kinds(report) == ["api"] and "--state" in report.findings[0].message
    layout = Layout(state=lambda key: dict(zip(["total", "upcard", "soft"], own[key], strict=True)))
    assert holecard.check(make, layout=layout, rounds=3000).ok


def test_a_declared_layout_is_tested():
    report = check(layout=Layout(actions="hit,stand"), rounds=3000)
    assert kinds(report) == ["actions"]
    with pytest.raises(holecard.InputError, match="names 2 parts"):
        check(layout=Layout(state="total,upcard"), rounds=3000)


@pytest.mark.parametrize(
    "options",
    [
        {"decks": 1, "h17": True, "peek": True, "pays": 1.2, "auto_21": True, "n_actions": 4},
        {"stands_on": 16, "charlie": 5, "n_actions": 3, "double_on": (10, 11), "illegal": "raises"},
        {"n_actions": 5, "hands": 2, "das": False, "pays": 1.5, "illegal": "ignored"},
    ],
)
def test_the_rules_are_found(options):
    report = check(rounds=80_000, **options)
    assert (report.findings, report.rules) == ((), true_rules(**options))


@pytest.mark.parametrize("seed", range(8))
def test_a_random_sound_game_passes_against_its_rules(seed):
    options = random_rules(random.Random(seed))
    assert check(rules=true_rules(**options), **options).findings == ()


@pytest.mark.parametrize("extra", ["count", "true count", "tens left"])
def test_an_honest_view_of_one_deck_is_no_leak(extra):
    report = check(rounds=40_000, decks=1, dealt=0.9, extra=extra)
    assert (report.findings, report.rules.decks) == ((), 1)
    assert report.rules.penetration > 0.6
    assert kinds(check(rounds=20_000, extra=extra, bug="count leak", **SHOE)) == ["leak"]


def test_another_sound_game_than_the_given_one_is_a_rules_finding():
    report = check(rules="gymnasium", pays=1.5)
    assert kinds(report) == ["rules"] and "natural is casino, not sab" in report.findings[0].message


def test_a_given_deck_is_no_fault():
    assert check(rules=SIMPLE.replace(deck=[4] * 10), bug="randint").ok


def test_what_the_rules_cannot_express_is_said():
    report = check(n_actions=4, late_options=True)
    assert report.ok and report.rules.double_after_hit
    assert report.differences == ("The player may surrender after a hit.",)


def test_automatic_hits_and_masks_are_rules():
    report = check(first_total=12, n_actions=3)
    assert (report.ok, report.first_total, report.rules.double_on) == (True, 12, "any")
    report = check(Masked, n_actions=5, peek=True, pays=1.5, auto_21=True)
    assert report.ok and not report.rules.double_after_hit


def test_what_could_not_be_told_apart_is_said():
    report = check(rounds=3000)
    assert report.rivals["8 decks"].decks == 8


@pytest.mark.parametrize("preset", ["default", "european", "spanish-21", "tutorial"])
def test_holecards_own_environments_pass(preset):
    report = holecard.check(gym.make("holecard/Blackjack-v0", rules=preset), rounds=ROUNDS)
    assert (report.findings, report.rules) == ((), read_rules(preset))


@pytest.mark.parametrize(
    ("options", "natural"), [({}, "sab"), ({"natural": True, "sab": False}, "bonus")]
)
def test_gymnasiums_blackjack_passes(options, natural):
    env = gym.wrappers.RecordEpisodeStatistics(gym.make("Blackjack-v1", **options))
    report = holecard.check(env, rounds=15_000)
    assert (report.findings, report.rules) == ((), read_rules("gymnasium").replace(natural=natural))


def test_a_check_is_repeatable_and_disturbs_nothing():
    env = Casino(**SHOE)
    env.reset()
    before = list(env.hand), list(env.shoe), random.getstate(), np.random.get_state()[1].tolist()
    first, second = (holecard.check(env, rounds=2000, seed=5) for _ in range(2))
    assert first.counts == second.counts != holecard.check(env, rounds=2000, seed=6).counts
    assert before == (env.hand, env.shoe, random.getstate(), np.random.get_state()[1].tolist())


def test_the_bound_on_one_test_is_the_chernoff_bound():
    odds = np.array([0.5, 0.5])
    assert multinomial_discrepancy(np.array([23, 0]), odds, 0) is None  # 23 log 2 is 15.9.
    assert multinomial_discrepancy(np.array([24, 0]), odds, 0).evidence == pytest.approx(
        24 * np.log(2)
    )


@pytest.mark.parametrize("env", [None, "Blackjack-v1", gym.make_vec("Blackjack-v1", 2)])
def test_what_is_no_environment_is_refused(env):
    with pytest.raises(holecard.InputError):
        holecard.check(env)


def test_a_result_is_saved_and_loaded(tmp_path):
    report = holecard.check(Casino("ties lose"), rounds=3000, rules=Rules(), out="first")
    loaded = holecard.load("first")
    assert loaded.as_json() == report.as_json()
    page = holecard.save(loaded, "second") / "report.html"
    assert "loses a tie" in page.read_text(encoding="utf-8")
