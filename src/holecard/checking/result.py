"""The result of `holecard.check`: the game that an environment plays, and its faults."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from holecard.checking.adapter import Calls
from holecard.checking.counts import Key, TransitionCounts
from holecard.game.rules import Rules
from holecard.readers.layout import Layout

Kind = Literal["api", "hand", "actions", "payoff", "cards", "dealer", "leak", "reset", "rules"]


class Finding(NamedTuple):
    """One fault of an environment.

    Attributes:
        kind: What is wrong, such as `hand` for a total or a soft flag.
        message: The fault in plain words, with its likely cause in the code.
        example: A round that shows the fault, or the figures that do.
    """

    kind: Kind
    message: str
    example: str


class Sighting(NamedTuple):
    """One observation at which the environment asked for an action, and what it stands for.

    Attributes:
        observation: A copy of the observation, in the environment's own form.
        total: The player's total, with a usable ace as 11.
        upcard: The dealer's upcard, from 1 (the ace) to 10.
        soft: Whether the hand is soft, or None if the observation does not say.
        cards: The player's cards, aces as 1, if the observation lists them.
        pair: Whether the observation says that the hand is a pair, or None if it does not say.
        dealt: How often it was seen as the first observation of a round.
        later: How often it was seen after a hit or a split.
    """

    observation: Any
    total: int
    upcard: int
    soft: bool | None
    cards: tuple[int, ...] | None
    pair: bool | None
    dealt: int
    later: int


@dataclass(frozen=True)
class Check:
    """What `holecard.check` found out about an environment.

    Attributes:
        name: The environment's name.
        findings: Its faults, with root causes first.
        rules: The simplest rules that fit, or None if no game could be recognised.
        layout: How it encodes states and actions, or None if that could not be inferred.
        rounds: The number of rounds that were played.
        differences: Sound features of the game that `rules` cannot express, in words.
        first_total: The lowest total at which the player is asked. Lower totals are hit.
        illegal: What an action does where the rules forbid it, by the action's name: `hit`,
            `stand`, `ignored`, `penalised` or `raises`.
        calls: How `reset` and `step` are called.
        counts: The transitions that were seen.
        seen: Every observation at which an action was asked for, by its key in `counts`.
    """

    name: str
    findings: tuple[Finding, ...]
    rules: Rules | None
    layout: Layout | None
    rounds: int
    differences: tuple[str, ...] = ()
    first_total: int = 0
    illegal: Mapping[str, str] = field(default_factory=dict)
    calls: Calls = field(default_factory=Calls)
    counts: TransitionCounts = field(default_factory=TransitionCounts)
    seen: Mapping[Key, Sighting] = field(default_factory=dict)

    @property
    def ok(self) -> bool:
        """Whether there are no findings."""
        return not self.findings
