"""`HomeMade`: a user's own environment, with what `holecard.check` found out about it.

The rest of `agents` works on Gymnasium environments that number the actions as holecard does and
pay in bets. `HomeMade` makes any blackjack environment into one, and leaves its observations as
they are. It also follows each round, so that it knows the legal actions and can play a chart.
"""

import copy
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import gymnasium as gym
import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard.checking.adapter import Adapter
from holecard.checking.supervision import AskedForInput, Stuck, quiet, seeded, supervised
from holecard.checking.transitions import Key, key_of
from holecard.game.actions import ACTIONS, DOUBLE, HIT, ONLY_STAND, STAND
from holecard.game.hands import CARDS, NATURAL, PAIR, SIZE, SOFT, TOTAL
from holecard.game.house import house_of
from holecard.game.rules import Rules, read_rules
from holecard.game.situations import FROM_SPLIT, HAND, MASK, situations
from holecard.readers.layout import CARD_COUNTS, LEGAL_FLAGS, Layout
from holecard.report.formats import plural
from holecard.strategy.strategy import Strategy

if TYPE_CHECKING:  # The checks are slow to import.
    from holecard.checking.result import Check, Sighting

Result = TypeVar("Result")

_LONGEST_ROUND = 1000  # In steps. An agent that explores may repeat an ignored action many times.


def parts_of(sighting: "Sighting", layout: Layout) -> dict[str, int]:
    """Return the named fields, such as `total`, of an observation that `holecard.check` saw."""
    # A function that decodes observations is slow, and the check has called it already.
    parts = {} if callable(layout.state) else layout.parts(key_of(sighting.observation))
    shown = {name: getattr(sighting, name) for name in ("total", "upcard", "soft", "pair")}
    if cards := sighting.cards:
        shown |= {"has_hit": len(cards) > 2, "pair": len(cards) == 2 and cards[0] == cards[1]}
    return parts | {name: int(part) for name, part in shown.items() if part is not None}


@cache
def _typical_hand(total: int, soft: bool, cards: int, pair: bool) -> int | None:
    """Return the index in `game.hands` of a hand with this total and softness, or None if none.

    As far as the total allows, the hand has this many `cards` and is a `pair` or not.
    """
    hands = np.flatnonzero((total == TOTAL) & (soft == SOFT) & (SIZE >= 2))
    sizes = SIZE[hands].astype(int)
    ranking = CARDS[hands].max(axis=1), (PAIR[hands] > 0) != pair, abs(sizes - cards)
    return int(hands[np.lexsort(ranking)[0]]) if len(hands) else None


class HomeMade(gym.Env[Any, Any]):
    """A user's own blackjack environment, with holecard's numbers for actions and rewards in bets.

    Attributes:
        source: The user's environment, which is played.
        check: What `holecard.check` found: the rules, the layout and any faults.
        layout: The environment's own conventions. It names every action, even an unknown one.
        own_actions: The environment's own action for each of holecard's numbers.
        translates: Whether the user's layout describes an agent that has other conventions.
    """

    def __init__(self, source: Any, check: "Check", translates: bool = False) -> None:
        self.source, self.check, self.translates = source, check, translates
        found = check.layout or Layout()
        known = found.action_names if check.layout else {}
        names = {own: known.get(own, "other").partition("/")[0] for own in check.calls.actions}
        # An action of unknown meaning borrows a name that is free, so that an agent can play it.
        free = (name for name in ACTIONS if name not in names.values())
        self._unknown = {own: next(free, "") for own, name in names.items() if name == "other"}
        names = {own: name for own, name in (names | self._unknown).items() if name}
        if all(isinstance(own, int) for own in names):
            names = dict(sorted(names.items()))
        is_indexed = [*names] == [*range(len(names))]
        self.layout = found.model_copy(
            update={"actions": (*names.values(),) if is_indexed else names}
        )

        self.own_actions = {ACTIONS.index(name): own for own, name in names.items()}
        self.action_space = gym.spaces.Discrete(max(self.own_actions, default=HIT) + 1)
        self.observation_space = getattr(source, "observation_space", None)  # type: ignore[assignment]
        self._adapter = Adapter(source, check.calls)
        self._parts: dict[Key, dict[str, int]] = {}
        self._decisions: dict[tuple[Any, ...], tuple[int, int] | None] = {}
        self._observation: Any = None
        self._cards = self._hands = self._steps = self._last_step = 0

    def __getattr__(self, name: str) -> Any:
        """Pass on the attributes of the user's environment, which its wrappers may read."""
        if name.startswith("_") or name == "source":
            raise AttributeError(name)
        return getattr(self.source, name)

    @cached_property
    def nearest_rules(self) -> Rules | None:
        """The inferred rules or, if faults hid them, Gymnasium's with the environment's actions."""
        if self.check.rules or not self.check.layout:
            return self.check.rules
        names = self.check.layout.action_names.values()
        return read_rules("gymnasium").replace(
            double_on="any" if "double" in names else "none",
            surrender="late" if "surrender" in names else "none",
            max_hands=2 if "split" in names else 1,
        )

    @property
    def follows_gymnasium(self) -> bool:
        """Whether the user's environment can be played by an ordinary Gymnasium loop."""
        calls = self.check.calls
        has_five_values = len(calls.step_returns) == 5 and calls.takes_seed
        return isinstance(self.source, gym.Env) and has_five_values

    @property
    def faults(self) -> str:
        """A paragraph on the faults that the check found, or an empty string."""
        check = self.check
        if check.ok:
            return "" if check.rules else f"holecard.check found no rules that fit {check.name}."
        listed = " ".join(f"({one.kind}) {one.message}" for one in check.findings)
        return (
            f"holecard.check has {plural(len(check.findings), 'finding')} on {check.name}. {listed}"
        )

    @property
    def caveat(self) -> str:
        """A warning on the game's features that `Rules` cannot express, or an empty string."""
        if not self.check.differences:
            return ""
        return (
            f"holecard's rules cannot express all of {self.check.name}, so exact figures are only "
            f"for the nearest rules, and leave this out. {' '.join(self.check.differences)} "
            "holecard.simulate plays the environment itself."
        )

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """Sentences for the user on the rules that were inferred, or on the faults found."""
        check = self.check
        if self.faults or not check.rules:
            notes = [self.faults]
        else:
            notes = [
                f"The rules of {check.name} were inferred from {check.rounds:,} rounds, and exact "
                f"figures are for those rules: {check.rules.describe(cut_card=False)}.",
                self.caveat,
            ]
            if check.rivals:
                notes.append(f"These could not be told apart from them: {'; '.join(check.rivals)}.")
            notes += check.notes
            notes.append(self._hidden_note(check.rules))
        if (self.layout.unit or 1) != 1:
            notes.append(f"One bet is a reward of {self.layout.unit:g}.")
        return tuple(filter(None, notes))

    def _hidden_note(self, rules: Rules) -> str:
        """Return a warning if the observations hide soft hands or pairs, or an empty string."""
        shown = parts_of(next(iter(self.check.seen.values())), self.layout)
        shows_pairs = self.check.calls.legal or "pair" in shown or "may_split" in shown
        hidden = [] if "soft" in shown else ["soft hands"]
        hidden += ["pairs"] if rules.max_hands > 1 and not shows_pairs else []
        if not hidden:
            return ""
        return (
            f"A chart such as basic strategy is scored as if it saw {' and '.join(hidden)}, but "
            "holecard.simulate plays it by the observations, which do not show them."
        )

    def agent_layout(self, declared: Layout | None) -> Layout:
        """Return the format of an agent's observations and actions in this environment.

        It is the environment's own `layout`, overridden by the fields that the user has `declared`.
        """
        given = {name: value for name, value in declared or Layout() if value is not None}
        if not self.translates:  # The check has completed the other fields.
            given = {name: value for name, value in given.items() if name.startswith("first_")}
        return self.layout.model_copy(update=given)

    @cached_property
    def forced(self) -> Array:
        """By situation, the action that the environment takes whatever the agent says, or -1.

        It may hit low totals without asking, and settle a natural at once. A situation is a hand's
        cards, whether it came from a split, and its legal actions.
        """
        is_natural = (HAND == NATURAL) & (FROM_SPLIT == 0)
        settled = is_natural & self.check.natural_stands
        return np.select([TOTAL[HAND] < self.check.first_total, settled], [HIT, STAND], -1)

    def as_played(self, strategy: Strategy) -> Strategy:
        """Return a strategy with the environment's `forced` actions in place of its own."""
        weights = strategy.probabilities.copy()
        forced = self.forced[: len(weights)]
        weights[forced >= 0] = np.eye(len(ACTIONS))[forced[forced >= 0], None]
        return Strategy.weighted(weights)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start a round of the user's environment, and return (observation, info)."""
        self._cards, self._hands, self._last_step = 2, 1, self._steps + _LONGEST_ROUND
        try:
            self._observation = self._adapter.start(seed)
        except (Exception, AskedForInput) as error:
            raise self._failure(f"reset raised {error!r}") from error
        return self._observation, {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play the action that has this number in holecard, and return Gymnasium's five values."""
        played: str | None = ACTIONS[action]
        if action >= DOUBLE and not self.action_masks()[action]:
            played = self.check.illegal.get(ACTIONS[action])
        own = self.own_actions[action]
        try:
            self._observation, reward, ended = self._adapter.act(own)
        except (Exception, AskedForInput) as error:
            where = f"{own!r} on {short_repr(self._observation)}"
            raise self._failure(f"the action {where} raised {error!r}") from error
        if played in ACTIONS:  # If the round goes on after any action but a hit, a new hand begins.
            self._cards = self._cards + 1 if played == "hit" else 2
            self._hands += played == "split"
        self._steps += 1
        if self._steps > self._last_step:
            where = f"{own!r} on {short_repr(self._observation)}"
            raise self._failure(f"a round does not end when the agent plays {where}")
        return self._observation, reward / (self.layout.unit or 1), ended, False, {}

    def _failure(self, problem: str) -> InputError:
        return InputError(f"{self.check.name} cannot be played: {problem}. {self.faults}".strip())

    def parts(self, observation: Any) -> dict[str, int]:
        """Decode an observation into named fields, such as `total`. An unreadable one has none."""
        key = key_of(observation)
        if key not in self._parts:
            parts = {}
            if key in self.check.seen:
                parts = parts_of(self.check.seen[key], self.layout)
            elif self.check.layout:
                with suppress(InputError):
                    parts = self.layout.parts(observation if callable(self.layout.state) else key)
            if "n_A" in parts:
                hard = sum(card * parts.get(name, 0) for card, name in enumerate(CARD_COUNTS, 1))
                soft = int(parts["n_A"] > 0 and hard <= 11)
                parts |= {"total": hard + 10 * soft, "soft": soft}
            self._parts[key] = parts
        return self._parts[key]

    def _allows(self, action: int) -> bool:
        """Return whether the environment reports `action` as legal, or has no way to report it."""
        calls = self.check.calls
        return not calls.legal or self._adapter.allows(
            calls.actions.index(self.own_actions[action])
        )

    def decision(self) -> tuple[int, int] | None:
        """Return the current (situation, upcard), or None if the rules give the hand no choice.

        A situation is a hand's cards, whether it came from a split, and its legal actions. The
        cards are a guess that fits the observation and the actions so far.
        """
        options = [one for one in self.own_actions if one >= DOUBLE and self.check.calls.legal]
        flags = {LEGAL_FLAGS[action]: int(self._allows(action)) for action in options}
        history = key_of(self._observation), self._cards, self._hands, *flags.values()
        if history not in self._decisions:
            rules, parts = self.nearest_rules, self.parts(self._observation)
            self._decisions[history] = (
                self._locate(rules, parts | flags) if rules and parts else None
            )
        return self._decisions[history]

    def _locate(self, rules: Rules, parts: dict[str, int]) -> tuple[int, int] | None:
        """Return the (situation, upcard) for `decision`, from an observation's named fields."""
        pair = parts.get("may_split", parts.get("pair"))
        # After a bust on a split hand, only the observation shows that the next hand has begun.
        may_double = parts.get("may_double") and not rules.double_after_hit
        has_two = pair or may_double or parts.get("has_hit") == 0
        cards = parts.get("cards", 2 if has_two else self._cards)
        # A faulty environment may show a soft 8, or the dealer's total in place of the upcard.
        total, upcard = parts["total"], min(max(parts["upcard"], 1), 10)
        hand = _typical_hand(total, bool(parts.get("soft")) and total > 11, cards, bool(pair))
        if hand is None:
            return None
        is_split = self._hands > 1
        # Any split card but an ace will do, since a split ace that may not draw is not asked.
        offered = house_of(rules).offered(2 * is_split, self._hands < rules.max_hands)
        legal = int(offered[hand, upcard - 1])
        shown = parts | {"may_split": pair}
        for action in range(DOUBLE, len(ACTIONS)):
            if shown.get(LEGAL_FLAGS[action]) == 0:
                legal &= ~(1 << action)
        return None if legal == ONLY_STAND else (int(situations(hand, is_split, legal)), upcard)

    def action_masks(self) -> Array:
        """Return a flag for each action: 1 if the rules and the environment allow it now."""
        mask = np.zeros(self.action_space.n, np.int8)  # type: ignore[attr-defined]
        decision = self.decision() if len(mask) > DOUBLE else None
        for action, own in self.own_actions.items():
            by_rules = action < DOUBLE or (decision and MASK[decision[0], action])
            # An unknown action is no part of a sound game, but may be a faulty game's double.
            is_allowed = by_rules or (own in self._unknown and not self.check.ok)
            mask[action] = bool(is_allowed) and self._allows(action)
        return mask

    def run(self, play: Callable[[], Result], seed: int) -> Result:
        """Call `play`, which plays the environment, with output hidden and global RNGs seeded.

        If the check found a fault in the environment's calls, `play` is stopped if it gets stuck.
        """
        with quiet(self.source), seeded(seed):
            if all(finding.kind != "api" for finding in self.check.findings):
                return play()
            try:
                return supervised(play, lambda: self._steps, owners=(self.source,))
            except Stuck as where:
                raise self._failure(f"a call does not return ({where})") from None


@contextmanager
def on_copies(env: Any) -> Iterator[None]:
    """Within the block, give an environment and its wrappers deep copies of their attributes.

    The environment stays the same object, so an agent that reads it sees the rounds that are
    played. On exit the attributes are put back, so that a round which the user had in progress can
    go on.
    """
    layers = [env]
    while isinstance(layers[-1], gym.Wrapper):
        layers.append(layers[-1].env)
    copies = {id(layer): layer for layer in layers}
    with ExitStack() as undo:
        for attributes in (getattr(layer, "__dict__", {}) for layer in layers):
            undo.callback(attributes.update, dict(attributes))
            undo.callback(attributes.clear)
            for name, value in attributes.items():
                with suppress(Exception):  # An open file, for example, cannot be copied.
                    attributes[name] = copy.deepcopy(value, copies)
        yield
