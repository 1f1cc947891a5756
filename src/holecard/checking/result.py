"""The result of `holecard.check`: the game that an environment plays, and its faults."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from holecard.checking.adapter import Calls
from holecard.checking.decoding import Decoder
from holecard.checking.fields import Keys, rebuild
from holecard.checking.play import Trace
from holecard.checking.steps import Finding
from holecard.checking.transitions import Key, TransitionCounts
from holecard.exact.solution import solution_of
from holecard.game.rules import Rules
from holecard.readers.layout import Layout
from holecard.report.blocks import Block, Facts, Note, Report, Text, Verdict
from holecard.report.formats import percent, plural
from holecard.report.html import Reportable, render_page
from holecard.storage.folder import Folder
from holecard.storage.manifest import PAGE, Stored, load_stored


class Sighting(NamedTuple):
    """An observation that was seen during a check, with the blackjack state that it encodes.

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


@dataclass(frozen=True, repr=False)
class Check(Reportable):
    """What `holecard.check` found out about an environment.

    Attributes:
        name: The environment's name.
        findings: Its faults, with root causes first. Each has a `kind`, a `message` and an
            `example`.
        rules: The simplest rules that fit, or None if no game could be recognised. If there are
            findings, they are only the nearest sound game.
        layout: How it encodes states and actions, or None if that could not be inferred.
        rounds: The number of rounds that were played.
        differences: Sound features of the game that `rules` cannot express, in words. Exact values
            are for `rules`, so they leave these out.
        rivals: Other rules that the rounds played could not tell apart from `rules`, by a phrase
            for what differs.
        notes: Remarks that are not faults.
        observations: Where an observation holds each part of the state, in words.
        first_total: The lowest total at which the player is asked, if lower totals are hit, or 0.
        natural_stands: Whether a natural is settled whatever the player does. That may be so even
            where `rules` let a 21 be hit.
        illegal: What an action does where the rules forbid it, by the action's name: `hit`,
            `stand`, `ignored`, `penalised`, `raises`, or `masked` if it was not tried because the
            environment's action mask forbids it.
        calls: How `reset` and `step` are called.
        request: The arguments that decided the result.

    Example:
        >>> import gymnasium as gym, holecard
        >>> report = holecard.check(gym.make("holecard/Classic-v0"), rounds=5000)
        >>> report.ok, report.layout.state
        (True, ('total', 'upcard', 'soft'))
    """

    name: str
    findings: tuple[Finding, ...]
    rules: Rules | None = None
    layout: Layout | None = None
    rounds: int = 0
    differences: tuple[str, ...] = ()
    rivals: Mapping[str, Rules] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    observations: str = ""
    first_total: int = 0
    natural_stands: bool = False
    illegal: Mapping[str, str] = field(default_factory=dict)
    calls: Calls = field(default_factory=Calls)
    request: Mapping[str, Any] = field(default_factory=dict)
    traces: tuple[Trace, ...] = field(default=(), compare=False)
    decoder: Decoder | None = field(default=None, compare=False)

    def __repr__(self) -> str:
        kinds = [finding.kind for finding in self.findings]
        return f"Check({self.name!r}, ok={self.ok}, findings={kinds}, rules={self.rules!r})"

    @property
    def ok(self) -> bool:
        """Whether there are no findings."""
        return not self.findings

    @property
    def best_ev(self) -> float | None:
        """The expected value of optimal play under `rules`, in bets per round."""
        return solution_of(self.rules).optimal_ev if self.rules else None

    @cached_property
    def counts(self) -> TransitionCounts:
        """The transitions that were seen. A result that was loaded from a folder has none."""
        counts = TransitionCounts()
        for trace in self.traces:
            more = trace.counts(self.calls.actions)
            counts.starts.update(more.starts)
            counts.steps.update(more.steps)
        return counts

    @cached_property
    def seen(self) -> dict[Key, Sighting]:
        """Every observation at which an action was asked for, decoded, by its key in `counts`."""
        decoder, dealt, later = self.decoder, self.counts.starts, Counter[Key]()
        if not decoder or not dealt:
            return {}
        for (key, _, _, following, ended), count in self.counts.steps.items():
            if not ended and following != key:
                later[following] += count
        keys = Keys([*(dealt | later)])
        total, upcard, soft = (part.tolist() for part in decoder.states(keys))
        nothing = [None] * len(keys)
        hands = decoder.hand.read(keys).tolist() if decoder.lists_cards else None
        cards = [tuple(filter(None, hand)) for hand in hands] if hands else nothing
        flags = [keys.numbers(path) > 0 for path, name in decoder.names.items() if name == "pair"]
        columns = total, upcard, soft if decoder.shows_soft else nothing, cards
        example = self.traces[0].example
        return {
            key: Sighting._make([rebuild(example, key), *state, dealt[key], later[key]])
            for key, *state in zip(
                keys.own, *columns, flags[0].tolist() if flags else nothing, strict=True
            )
        }

    def as_json(self) -> dict[str, Any]:
        """Convert the result to plain values, as `holecard check --json` prints them.

        Returns:
            A dict with `ok`, `rules`, `layout`, `findings` and the other attributes.

        Example:
            >>> import gymnasium as gym, holecard
            >>> holecard.check(gym.make("holecard/Classic-v0"), rounds=2000).as_json()["findings"]
            []
        """
        return {
            "name": self.name,
            "ok": self.ok,
            "findings": [finding._asdict() for finding in self.findings],
            "rules": self.rules and self.rules.as_json(),
            "best_ev": self.best_ev,
            "layout": self.layout and self.layout.as_json(),
            "observations": self.observations,
            "rounds": self.rounds,
            "differences": list(self.differences),
            "rivals": {phrase: rules.as_json() for phrase, rules in self.rivals.items()},
            "notes": list(self.notes),
            "first_total": self.first_total,
            "natural_stands": self.natural_stands,
            "illegal": dict(self.illegal),
        }

    def report(self) -> Report:
        """Describe the result for the terminal, a page or a notebook.

        Returns:
            A report of the findings, the game and the layout.

        Example:
            >>> import gymnasium as gym, holecard
            >>> holecard.check(gym.make("holecard/Classic-v0"), rounds=2000).report().title
            'Check of holecard/Classic-v0'
        """
        rounds = plural(self.rounds, "round")
        if self.ok:
            verdict = Verdict(f"{self.name} is sound: no fault was found in {rounds}.", "good")
        else:
            count = plural(len(self.findings), "finding")
            verdict = Verdict(f"{self.name} has {count}. Fix the first, and check again.", "bad")
        blocks: list[Block | None] = [verdict]
        for number, finding in enumerate(self.findings, 1):
            blocks.append(Text(f"{number}. {finding.kind.capitalize()}: {finding.message}"))
            blocks.append(Note(f"Example: {finding.example}") if finding.example else None)
        blocks.append(Facts(self._facts()))
        return Report(f"Check of {self.name}", [*blocks, *map(Note, self._caveats())])

    def _facts(self) -> dict[str, str]:
        facts = {}
        if self.rules:
            sound = all(finding.kind == "rules" for finding in self.findings)
            facts["Game" if sound else "Nearest sound game"] = str(self.rules)
            facts["Its best EV"] = f"{percent(solution_of(self.rules).optimal_ev)} of the bet"
        if self.layout:
            ace = f"; the dealer's ace is {self.layout.ace}" if self.layout.ace else ""
            names = (f"{own!r} {name}" for own, name in self.layout.action_names.items())
            facts["Observations"] = self.observations + ace
            facts["Actions"] = ", ".join(names)
            facts["One bet"] = f"a reward of {self.layout.unit:g}"
        return facts | {"Rounds": f"{self.rounds:,}"}

    def _caveats(self) -> list[str]:
        caveats = [*self.notes]
        if self.differences:
            caveats.append(
                f"The rules above cannot express all of this game. {' '.join(self.differences)} "
                "Exact values and scores are for the rules above, so they leave this out. "
                "holecard.simulate plays the environment itself."
            )
        if self.rivals and self.ok and self.rules:
            best = solution_of(self.rules).optimal_ev
            gap = max(abs(solution_of(one).optimal_ev - best) for one in self.rivals.values())
            caveats.append(
                f"These could not be told apart from that game: {'; '.join(self.rivals)}. They "
                f"change the best EV by at most {100 * gap:.2f}% of the bet. More rounds may tell."
            )
        if self.layout:
            caveats.append(
                "If the layout was misread, declare it with layout=holecard.Layout(...), or with "
                "--state, --actions, --ace and --unit."
            )
        return caveats


class _StoredCheck(Stored):
    """The manifest of a saved check."""

    name: str
    findings: tuple[Finding, ...]
    rules: Rules | None
    layout: dict[str, Any] | None
    rounds: int
    differences: tuple[str, ...]
    rivals: dict[str, Rules]
    notes: tuple[str, ...]
    observations: str
    first_total: int
    natural_stands: bool
    illegal: dict[str, str]
    request: dict[str, Any]


def write_check(result: Check, folder: Folder) -> None:
    """Save a check's findings and its HTML report in `folder`."""
    folder.write(result.as_json(), {PAGE: render_page(result.report())})


def load_check(folder: Path) -> Check:
    """Read a saved check. A layout's `state` that was a function is lost."""
    fields = dict(load_stored(folder, _StoredCheck))
    if layout := fields["layout"]:
        fields["layout"] = Layout(
            **layout | ({"state": None} if layout["state"] == "function" else {})
        )
    return Check(**fields)
