import io
import json
import math
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import holecard
from holecard.game.count import System
from holecard.game.hands import SOFT, TOTAL, hand_of, read_cards
from holecard.game.rules import read_rules
from holecard.practice.card import practice_card
from holecard.practice.session import Session
from tests.helpers import ROOT, unusual_rules

RAMP = "--ramp 1:2,3:4"
CHART = "kind,player,2,3,4,5,6,7,8,9,10,A\n"


class Player:
    """Standard input for one who knows only what the screen shows, and hits to hard 17."""

    def __init__(self, capsys, rounds, rules=None, system="hi-lo"):
        self.capsys, self.rounds, self.screen = capsys, rounds, ""
        self.rules, self.system = read_rules(rules), System(tags=system)

    def isatty(self):
        return False

    def cards(self):
        """Those of each finished round since the shuffle, and those on the table now."""
        shoe = re.split("The shoe is shuffled|discards are shuffled", self.screen)[-1]
        tables = [part[part.rfind("Dealer") :] for part in shoe.split("\nRound ")]
        faces = re.findall(r"^(?:Dealer|You|Seat).*: +(.*)", "\n".join(tables), re.M)
        return read_cards(" ".join(faces).replace("?", ""))

    def running(self):
        start = float(re.findall(r"The running count is (\S+)\.\n", self.screen)[-1])
        return start + sum(self.system.tags[card - 1] for card in self.cards())

    def count(self):
        if self.system.imbalance(self.rules):
            return math.floor(self.running())
        decks, cards = re.findall(r"decks left: ~?([\d.]+)(?: \((\d+))?", self.screen)[-1]
        if cards:
            return math.floor(self.running() * self.rules.deck_size / int(cards))
        return math.floor(self.running() / float(decks))

    def hand(self):
        return read_cards(re.findall(r"to act: +(.*)", self.screen)[-1])

    def upcard(self):
        return re.findall(r"Dealer: +(\S+)", self.screen)[-1]

    def bet(self):
        return 1 if self.count() < 1 else 2 if self.count() < 3 else 4

    def insures(self):
        return self.count() >= 1

    def play(self, prompt):
        hand = hand_of(self.hand())
        if "split" in prompt:
            return "p"
        if (TOTAL[hand], self.upcard()) == (16, "10") and not SOFT[hand] and self.count() >= 0:
            return "s"
        return "h" if "hit" in prompt and TOTAL[hand] < 17 else "s"

    def answer(self, prompt):
        if prompt.startswith("Bet"):
            return "q" if self.screen.count("\nRound ") > self.rounds else self.bet()
        if "count?" in prompt:
            return self.running() if "Running" in prompt else self.count()
        if "insure" in prompt:
            return "y" if self.insures() else "n"
        return "n" if "yes" in prompt else self.play(prompt)

    def readline(self):
        self.screen += self.capsys.readouterr().err
        return f"{self.answer(self.screen.splitlines()[-1])}\n"


@pytest.fixture
def card():
    """The options for the card that `Player` follows."""
    rows = [("hard", n) for n in range(4, 22)] + [("soft", n) for n in range(12, 22)]
    lines = [f"{kind},{n}" + (",H" if n < 17 else ",S") * 10 for kind, n in rows]
    lines += [f"pair,{card}" + ",P" * 10 for card in [*range(2, 11), "A"]]
    Path("chart.csv").write_text(CHART + "\n".join(lines))
    Path("indices.csv").write_text(
        "hand,upcard,index,at_or_above,below\nhard 16,10,0,stand,hit\ninsurance,A,1,insure,decline"
    )
    return f"chart.csv --indices indices.csv {RAMP}"


def typed(monkeypatch, text):
    monkeypatch.setattr(sys, "stdin", io.StringIO(text))


@pytest.mark.parametrize(
    ("rules", "system", "more"),
    [
        ("default", "hi-lo", "--decks 2 --deck-estimate half --others 3"),
        ("european", "halves", "--decks 2"),
        ("default", "ko", "--decks 2 --surrender early"),
        ("default", "zen", "--decks 1 --penetration 0.95 --others 2"),
    ],
)
def test_one_who_follows_the_card_from_the_screen_makes_no_error(
    cli, capsys, monkeypatch, card, rules, system, more
):
    monkeypatch.setattr(sys, "stdin", player := Player(capsys, 40, rules, system))
    line = f"play {card} --rules {rules} --system {system} {more} --quiz-every 1 --seed 1 --json"
    result = cli(line).json
    assert (result["rounds"], result["mistakes"], result["cost_per_hour"]) == (40, 0, 0)
    graded = result["graded"]
    assert not any(kind["wrong"] for kind in graded.values())
    assert graded["running_count"]["asked"] == 40 and graded["insurance"]["asked"]
    assert bool(graded["true_count"]["asked"]) == (system != "ko")
    assert ("The shoe ran out" in player.screen) == ("0.95" in more)
    assert player.screen.count("The shoe is shuffled") > 1 and not Path("runs").exists()


def test_errors_cost_what_advise_says_for_the_cards_seen(cli, capsys, monkeypatch, card):
    expected = []

    class Careless(Player):
        def play(self, prompt):
            right = super().play(prompt)
            if right != "h" or self.screen.split("Dealer")[-1].count("You") > 1:
                return right
            seen = list(self.cards())
            for shown in (*self.hand(), *read_cards(self.upcard())):
                seen.remove(shown)
            values = holecard.advise(self.hand(), self.upcard(), seen=seen).values
            expected.append(self.stake * (values["hit"] - values["stand"]))
            return "s"

        def bet(self):
            self.stake = super().bet()
            return self.stake

        def insures(self):
            tens = (96 - self.cards().count(10)) / (312 - len(self.cards()))
            right = super().insures()
            expected.append(self.stake * (1.5 * tens - 0.5) * (1 if right else -1))
            return not right

    monkeypatch.setattr(sys, "stdin", Careless(capsys, 12))
    result = cli(f"play {card} --rounds-per-hour 60 --seed 5 --json").json
    assert [error["cost"] for error in result["errors"]] == pytest.approx(expected)
    assert {error["kind"] for error in result["errors"]} == {"play", "insurance"}
    assert result["cost_per_hour"] == pytest.approx(sum(expected) / 12 * 60)


def test_a_wrong_bet_costs_the_edge_on_the_difference(cli, monkeypatch):
    typed(monkeypatch, "much\n5\n2000\n$75\n")
    line = "play --min-bet 25 --max-bet 500 --ramp 2:100 --seed 1"
    result = cli(f"{line} --json").json
    assert result["cost"] == pytest.approx(-50 * holecard.solve().basic_ev)
    assert (result["rounds"], result["rounds_graded"], result["unit"]) == (0, 1, "money")
    typed(monkeypatch, "much\n5\n2000\n$75\n")
    shown = cli(line).out
    for words in ("Give an amount", "at least 25", "at most 500", "1 error", "in 1 round"):
        assert words in shown


def test_a_saved_run_brings_the_whole_card(cli, capsys, monkeypatch, card):
    assert cli(f"count {card} --decks 2 --system ko --others 1 --rounds 1000 --out run").status == 0
    monkeypatch.setattr(sys, "stdin", Player(capsys, 20, system="ko"))
    result = cli("play run --seed 2 --json").json
    assert (result["mistakes"], result["rules"]["decks"]) == (0, 2)
    assert result["rounds_per_hour"] == holecard.load("run").price.rounds_per_hour


def test_a_printed_card_brings_its_run(cli, capsys, monkeypatch, card):
    assert cli(f"count {card} --decks 2 --rounds 1000 --out run").status == 0
    assert cli("indices run --out card").status == 0
    monkeypatch.setattr(sys, "stdin", Player(capsys, 20))
    result = cli("play card --deck-estimate half --seed 2 --json").json
    assert (result["mistakes"], result["rounds"], result["rules"]["decks"]) == (0, 20, 2)


def test_bets_go_by_the_side_count(cli, capsys, monkeypatch, card):
    class SideCounter(Player):
        def bet(self):
            cards = self.cards()
            surplus = len(cards) / 13 - cards.count(1)
            count = (self.running() + 2 * surplus) * 52 / (104 - len(cards)) + 1e-9
            return 1 if count < 1 else 2 if count < 3 else 4

    habits = "--system hi-opt-2 --side-count aces --spots 2"
    assert cli(f"count {card} {habits} --decks 2 --rounds 1000 --out run").status == 0
    monkeypatch.setattr(sys, "stdin", player := SideCounter(capsys, 40, system="hi-opt-2"))
    assert cli("play run --seed 2 --json").json["mistakes"] == 0
    assert "Not practised: this run's --spots." in player.screen


def test_a_ramp_that_is_found_is_in_whole_units(cli, monkeypatch):
    typed(monkeypatch, "")
    lines = cli("play", ROOT / "tests/data/saved/count", "--json").json["card"]
    ramp = next(line for line in lines if line.startswith("Ramp"))
    assert "12 from" in ramp and not re.search(r"\d\.\d", ramp)


def test_missed_hands_are_drilled_at_once_and_another_day(cli, monkeypatch):
    typed(monkeypatch, "d\nq\ny\nd\nq\n")
    first = cli("play --seed 1 --out missed.json --json").json
    assert first["drill"] == {"asked": 1, "wrong": 1, "left": 1}
    (error,) = first["errors"]
    typed(monkeypatch, f"what\nd\n{error['right'][0]}\n")
    shown = cli("play --drill missed.json").out
    assert shown.count(error["text"]) == 2 and "1 of 2 answers right, 0 left" in shown
    assert "another game" in cli("play --decks 2 --out missed.json").err


@pytest.mark.parametrize(
    ("name", "options", "changes"),
    [
        (
            "hi-lo",
            f"{RAMP} --indices well-known --top 3",
            [("3:4", "3:5"), ("top 3", "top 2"), ("--top", "--rounding round --top")],
        ),
        (
            "ko",
            "--system ko --min-bet 25 --ramp 0:50,2:100 --others 2",
            [("ko", "zen"), ("ko", "ko --initial-count 0"), ("25", "10")],
        ),
    ],
)
def test_a_file_of_release_0_2_0_is_added_to_for_its_own_card(
    cli, monkeypatch, name, options, changes
):
    path = Path(shutil.copy(ROOT / f"tests/data/missed/{name}.json", "missed.json"))
    before = json.loads(path.read_text())["questions"]
    for own, other in changes:
        assert "another game or card" in cli(f"play {options.replace(own, other)} --out {path}").err
    typed(monkeypatch, "75\nd\nq\nn\n")
    assert cli(f"play {options} --seed 1 --out {path} --json").json["out"] == "missed.json"
    after = json.loads(path.read_text())["questions"]
    assert after[: len(before)] == before and len(after) > len(before)


def test_ctrl_c_ends_with_the_cost(cli, monkeypatch):
    class Stopping(io.StringIO):
        def readline(self):
            if line := super().readline():
                return line
            raise KeyboardInterrupt

    monkeypatch.setattr(sys, "stdin", Stopping("d\n"))
    status, shown, _ = cli("play --seed 1")
    assert status == 0 and "bets an hour" in shown.splitlines()[-1]
    assert len(list(Path("runs").glob("play-*.json"))) == 1


def test_even_money_wins_one_bet(cli, monkeypatch):
    typed(monkeypatch, "y\ns\n" * 60)
    shown = cli("play --seed 3 --deck 20,1,1,1,1,1,1,1,1,20").out
    results = re.findall(r"Even money\?\n[^\n]*\? y\n.*?This round (\S+)", shown, re.S)
    assert results and set(results) == {"+1"}


def test_a_dealers_natural_is_called_blackjack(cli, monkeypatch):
    typed(monkeypatch, "s\n" * 20)
    shown = cli("play --seed 3 --deck 20,1,1,1,1,1,1,1,1,20").out
    assert "Dealer (blackjack)" in shown and not re.search(r"soft 21\): +\w+ \w+\n", shown)


def test_help_explains_the_prompt_and_answers_nothing(cli, monkeypatch):
    typed(monkeypatch, "?\n1\nhelp\n")
    status, out, shown = cli(f"play {RAMP} --seed 1 --json")
    assert "0 to sit this round out" in shown and "h  hit: take a card" in shown
    assert (status, json.loads(out)["choices"], json.loads(out)["out"]) == (0, 1, None)


def test_an_unbalanced_count_starts_where_it_is_told_to(cli, monkeypatch):
    typed(monkeypatch, "")
    assert "The running count is -12." in cli(f"play {RAMP} --system ko --initial-count -12").out


def test_a_session_needs_no_terminal(capsys):
    session = Session(practice_card(None, {}, {}), np.random.default_rng(1))
    table, prompt = session.take_messages()[-1], session.prompt
    assert table.hands[0][0].faces[1] == "?" and "double" in prompt.choices
    with pytest.raises(holecard.InputError):
        session.answer("insure")
    assert session.prompt is prompt and not session.take_messages()
    session.answer("double")
    assert session.take_messages()[0].kind == "wrong" and session.results.cost() > 0
    assert capsys.readouterr() == ("", "")


def test_the_rescue_is_offered(cli, monkeypatch):
    typed(monkeypatch, "p\nh\nd\nr\ns\n" * 60)
    shown = cli("play --rules spanish-21 --seed 1").out
    assert "You may rescue the double" in shown and "doubled, rescued) -1" in shown


@pytest.mark.parametrize("seed", range(4))
def test_any_game_can_be_played_in_any_way(cli, monkeypatch, seed):
    lines = (f"{name} = {value!r}" for name, value in unusual_rules(seed).as_json().items())
    Path("game.toml").write_text("\n".join(lines).replace("True", "true").replace("False", "false"))
    typed(monkeypatch, "p\nd\nh\nr\ns\ny\n" * 30)
    result = cli(f"play --rules game.toml --seed {seed} --json").json
    assert result["rounds"] > 10 and all(error["cost"] > 0 for error in result["errors"])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--system hi-lo --decks inf", "nothing to count"),
        ("perfect", "by heart"),
        ("--quiz-every 3", "without a system"),
        ("--drill notes.txt", "not a file of missed hands"),
        ("--out notes.txt", "not a file of missed hands"),
        ("--drill notes.txt --decks 2", "Leave out"),
        (f"{ROOT}/tests/data/saved/shoe", "keeps no count"),
        ("--rounds-per-hour 0", "rounds_per_hour"),
    ],
)
def test_what_cannot_be_practised(cli, line, message):
    Path("notes.txt").write_text("[1]")
    status, shown, error = cli(f"play {line}")
    assert (status, shown) == (2, "") and message in error
