"""The player's seat on the Play screen: a practice `Session`, and what the page shows of it."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from holecard.envs.render import FACE_DOWN, VisibleHand
from holecard.game.actions import ACTIONS
from holecard.game.count import SystemOptions
from holecard.game.rules import DECKS, Rules
from holecard.lab.link import Setup
from holecard.lab.live_run import LiveRun
from holecard.lab.tab import abandon_if_stopping
from holecard.practice.card import PracticeCard, practice_card
from holecard.practice.session import Decision, Message, Session

_INDEX_PLAYS = 18  # The most valuable ones. Few players learn more.
_SUITS = "♠♥♦♣"


@lru_cache(maxsize=32)
def _cached_practice_card(rules: Rules, system: str, indices: bool) -> PracticeCard:
    """Return the bets and plays that a player on the Play screen is graded against.

    The result is cached, since finding a counter's bets takes seconds, and students who follow one
    link all need the same ones.

    Args:
        rules: The game.
        system: The name of a counting system, or "" for basic strategy without counting.
        indices: Whether to add index plays, which depart from the chart at some counts.
    """
    counting: dict[str, Any] = {}
    if system:
        counting["system"] = system
        if not SystemOptions(**counting).apply(rules).imbalance(rules):
            counting["deck_estimate"] = "half"  # Only a true count needs the decks left.
        if indices:
            counting |= {"indices": "best", "top": _INDEX_PLAYS}
    return practice_card(None, {"rules": rules}, counting, progress=abandon_if_stopping)


class Choice(NamedTuple):
    """A choice that the player has made, beside the alternatives.

    Attributes:
        text: The situation, such as "10,6 against 10".
        values: The exact value of each choice that was open, in bets.
        answer: What the player chose.
        agent: What the agent from the Learn screen would have chosen, or "" if there is no agent or
            the choice was of insurance, which it never learned.
        agent_name: The agent's learner, and how long it has trained.
    """

    text: str
    values: dict[str, float]
    answer: str
    agent: str = ""
    agent_name: str = ""


@dataclass
class Seat:
    """A player's practice session, with the cards and the feedback that the Play screen shows.

    `start` and `answer` can be slow, so call them off the event loop.

    Attributes:
        session: The session, which deals and grades.
        hands: The hands on the table: a list for the dealer, and a list for the player.
        grade: The feedback on the player's last answer.
        notices: What else has happened since that answer, such as a shuffle or a round's result.
        choice: The player's last choice of action or of insurance.
        deals: A number that changes whenever the cards on the table are those of a new round.
    """

    session: Session
    hands: Sequence[Sequence[VisibleHand]] = ()
    grade: Message | None = None
    notices: list[Message] = field(default_factory=list)
    choice: Choice | None = None
    deals: int = 0

    @classmethod
    def start(cls, setup: Setup) -> "Seat":
        """Begin a session with the rules and the counting system of `setup`."""
        card = _cached_practice_card(setup.rules, setup.system, setup.indices)
        seat = cls(Session(card, np.random.default_rng(setup.deal), ask_to_deal=True))
        seat._read_messages()
        return seat

    def answer(self, text: str, run: LiveRun | None) -> None:
        """Answer the session's prompt, or raise InputError if the answer does not fit it.

        Args:
            text: The player's answer.
            run: The training run whose agent is asked what it would have done, if there is one.
        """
        prompt = self.session.prompt
        assert prompt  # A session never ends by itself.
        if prompt.decision and text in prompt.choices:
            self.choice = self._choice(prompt.decision, text, run)
        self.session.answer(text)
        if prompt.kind in ("deal", "bet"):
            self.deals += 1
        self._read_messages()

    def _choice(self, decision: Decision, answer: str, run: LiveRun | None) -> Choice:
        choice = Choice(decision.text, decision.values(), answer)
        if not (run and (frame := run.frame) and decision.place):
            return choice
        rules = self.session.card.rules
        action = frame.score.strategy.extended_to(rules).actions[decision.place]
        name = f"{run.setup.run_name()}, after {frame.rounds:,} rounds"
        name += " under other rules" * (run.setup.rules != rules)
        return choice._replace(agent=ACTIONS[action], agent_name=name)

    def _read_messages(self) -> None:
        self.grade, self.notices = None, []
        for message in self.session.take_messages():
            if message.kind == "table":
                self.hands = message.hands
            elif message.kind in ("right", "wrong"):
                self.grade = message
            elif message.kind not in ("heading", "tray"):
                self.notices.append(message)

    def drawn_hands(self) -> list[list[tuple[str, list[str]]]]:
        """Return the dealer's and the player's hands as (caption, cards), with cards such as "Q♠".

        The engine deals only values, so suits and court cards are decoration. They are chosen at
        random, and stay the same through a round. A card that is face down is "?".
        """
        tens = ["J", "Q", "K"] + ["10"] * (self.session.card.rules.deck != DECKS["spanish"])

        @cache
        def looks(face: str) -> Iterator[str]:
            ranks = tens if face == "10" else [face]
            cards = [rank + suit for rank in ranks for suit in _SUITS]
            random.Random(f"{self.deals} {face}").shuffle(cards)
            return cycle(cards)

        drawn = [[(caption, [*faces]) for caption, faces in hands] for hands in self.hands]
        dealer, *player = [cards for hands in drawn for _, cards in hands] or [[]]
        # This order keeps the looks of a pair when it is split, and of all when the dealer draws.
        places = [(cards, 0) for cards in (dealer, *player) if cards]
        places += [(cards, at) for cards in (*player, dealer) for at in range(1, len(cards))]
        for cards, at in places:
            if cards[at] != FACE_DOWN:
                cards[at] = next(looks(cards[at]))
        return drawn
