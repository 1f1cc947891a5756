"""`QTable`: a user's Q table or policy, after conversion to holecard's conventions.

It can choose the action for one observation, or be expanded into a `Strategy` for a whole game.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard.game.actions import ACTIONS, DOUBLE, HIT, SPLIT, STAND
from holecard.game.hands import CARDS, NATURAL, SIZE, SOFT, TOTAL, card_name
from holecard.game.house import house_of
from holecard.game.rules import Rules, read_rules
from holecard.game.situations import FROM_SPLIT, HAND, MASK, reachable, unique_rows
from holecard.readers.containers import about, flattened
from holecard.readers.labels import observation_key
from holecard.readers.layout import CARD_COUNTS, LEGAL_FLAGS
from holecard.strategy.strategy import Strategy

_CLASSIC = ("total", "upcard", "soft")
_CONTEXT = ("soft", "upcard", "from_split", *LEGAL_FLAGS)
OBSERVATIONS = {  # The parts of each environment's observation, by their number.
    len(parts): parts
    for parts in (
        _CLASSIC,
        (*_CLASSIC, "cards"),
        ("total", *_CONTEXT),
        ("total", *_CONTEXT, "cards"),
        (*CARD_COUNTS, *_CONTEXT),
    )
}
_BY_CHANCE = 1e-6  # A gap that training leaves less often than this is taken for a wrong layout.
_DECLARE = (
    "If it has other conventions, declare them with --state, --ace, --first-total or "
    "--first-upcard, or in Python with holecard.Layout."
)


def decision_parts(rules: Rules) -> dict[str, Array]:
    """Return every field that a state can have, such as "total", for each decision of a game.

    Each array has an entry for each true element of `reachable(rules)`, in row-major order.
    """
    situation, column = np.nonzero(reachable(rules))
    hand, legal = HAND[situation], MASK[situation]
    return {
        "total": TOTAL[hand],
        "upcard": column + 1,
        "soft": SOFT[hand],
        "cards": SIZE[hand],
        "has_hit": SIZE[hand] > 2,
        "pair": legal[:, SPLIT],
        "from_split": FROM_SPLIT[situation],
        "natural": (hand == NATURAL) & (FROM_SPLIT[situation] == 0),
        **dict(zip(LEGAL_FLAGS, legal.T, strict=True)),
        **dict(zip(CARD_COUNTS, CARDS[hand].T, strict=True)),
    }


class Answer(NamedTuple):
    """A table's action probabilities and action values for one observation."""

    probabilities: Array
    values: Array | None  # None if it has no action values here.
    missing: bool  # Whether a default or a tie chose the action, and no entry of the table's own.


class TablePlay(NamedTuple):
    """The strategy and action values from looking up every decision of a game in a `QTable`."""

    strategy: Strategy
    state_of: Array  # [situation, upcard - 1]: the state as the table sees it, or -1
    q: Array | None  # [state, action], NaN where illegal. None if it holds no action values.
    missing: int  # The number of states in which a default or a tie chose the action.


@dataclass(eq=False)
class QTable:
    """A lookup table of action values, probabilities or actions by state.

    With action values, the legal action of highest value is played.

    Attributes:
        rows: The row of `entries` for each key. The dealer's ace is 1.
        entries: [row, action]. The last row is for states that the table lacks. A policy has a
            positive rank for each action that it would take, highest for its first choice.
        holds: What the numbers in `entries` are. State values are in the column for standing.
        parts: The names of a key's fields, such as "total". There are none if the keys are the
            observations of an environment that holecard does not know.
        source: How error messages refer to the table.
        default: Whether the user's table supplies entries for missing states, as a `defaultdict`
            does, and whether those are always the same.
        first_total: The lowest total that the table covers. Hands with lower totals hit.
        suits_any_rules: Whether the table is a policy that names its actions, as a chart does. It
            may then be played under rules that allow more than hit and stand, even if it only uses
            those.
        training: Whether the table is still being learned, so that missing states are no error.
    """

    rows: dict[tuple[Any, ...], int]
    entries: Array
    holds: Literal["values", "probabilities", "actions", "state values"]
    parts: tuple[str, ...] = ()
    source: str = "The table"
    default: Literal["none", "fixed", "random"] = "none"
    first_total: int = 0
    suits_any_rules: bool = False
    training: bool = False
    _asked: dict[tuple[Any, ...], Answer] = field(default_factory=dict)

    @property
    def default_rules(self) -> Rules:
        """The rules to use if none are given: Gymnasium's if the table only hits and stands."""
        return read_rules("gymnasium") if self.is_classic else Rules()

    @property
    def is_classic(self) -> bool:
        """Whether the table has no actions but hit and stand, as for Gymnasium's `Blackjack-v1`."""
        has_more = (self.entries[:, DOUBLE:] > (0 if self.holds == "actions" else -np.inf)).any()
        return not (has_more or (self.holds == "actions" and "may_hit" in self.parts))

    @cached_property
    def _most_cards(self) -> int:
        return max((key[self.parts.index("cards")] for key in self.rows), default=0)

    def _refuse(self, problem: str) -> None:
        if not self.training:
            raise InputError(about(self.source, problem))

    def _keys(self, seen: dict[str, Array], cards: int = 0) -> Array:
        """Build the table's lookup keys [decision, field] from what is observed at some decisions.

        Args:
            seen: An array for each observable field, such as "total", with an entry per decision.
            cards: The largest number of cards in a hand that matters to the rules. If the keys
                include the number of cards, it is capped at this or at the largest number in the
                table, whichever is greater.
        """
        if "cards" in self.parts and "cards" in seen:
            seen = seen | {"cards": np.minimum(seen["cards"], max(cards, self._most_cards))}
        if lacking := {*self.parts} - seen.keys():
            raise InputError(
                f"{self.source} is keyed by {min(lacking)}, which this observation lacks."
            )
        return np.column_stack([seen[part] for part in self.parts]).astype(np.int8)

    def row_of(self, key: tuple[Any, ...]) -> int:
        """Return the index of a state's row in `entries`, or -1 (the row for missing states).

        If the table lacks the state `key`, a coarser key is tried, with the pair flag and the
        number of cards of each rank set to 0. A table with no entry for 8,8 thus plays it as hard
        16.
        """
        if key not in self.rows and "total" in self.parts:
            finer = ("pair", *CARD_COUNTS)
            key = tuple(0 if part in finer else n for part, n in zip(self.parts, key, strict=True))
        return self.rows.get(key, -1)

    def _choose(self, keys: list[Any], legal: Array, greedy: bool) -> tuple[Array, Array, Array]:
        """Look up several states, and decide what the table does in each.

        Args:
            keys: The key of each state.
            legal: [state, action]: whether the action is legal.
            greedy: Whether to play the likeliest action of a table of probabilities, and not
                sample.

        Returns:
            The action probabilities and the table's entries, both [state, action], and a mask of
            the states in which a default or a tie chose the action.
        """
        rows, width = np.array([*map(self.row_of, keys)]), legal.shape[1]
        padding = (0, 0), (0, max(width - self.entries.shape[1], 0))
        values = np.pad(self.entries[rows], padding, constant_values=-np.inf)[:, :width]
        if (is_broken := (legal & ~(values < np.inf)).any(axis=1)).any():
            key = short_repr(keys[is_broken.argmax()])
            raise InputError(f"{self.source} holds NaN or infinity for {key}.")
        probabilities, is_tied = self._probabilities(values, legal, greedy)
        missing = (is_tied | (rows < 0)) & (legal.sum(axis=1) > 1)
        if "total" in self.parts:
            part = dict(zip(self.parts, np.array(keys).T, strict=True))
            # Totals below the table's first are hit. So, as in a chart, are 2,2 and A,A where they
            # may not be split, since no other hand has their totals.
            is_lowest = part["total"] == np.where(part.get("soft", 0), 12, 4)
            is_unsplit = is_lowest & missing & ("pair" in part)
            is_hit = ((part["total"] < self.first_total) | is_unsplit) & legal[:, HIT]
            probabilities[is_hit], values[is_hit], missing[is_hit] = np.eye(width)[HIT], np.nan, 0
        if self.default == "random" and (is_absent := missing & (rows < 0)).any():
            self._refuse(
                f"it lacks {short_repr(keys[is_absent.argmax()])}, and its default is random or "
                "depends on the state. Fill that state in, or give dict(table)."
            )
        return probabilities, np.where(np.isneginf(values), np.nan, values), missing

    def _probabilities(self, values: Array, legal: Array, greedy: bool) -> tuple[Array, Array]:
        """Turn rows of the table into the probability of taking each action.

        Args:
            values: [state, action]: the table's entries.
            legal: [state, action]: whether the action is legal.
            greedy: Whether to play the likeliest action of a table of probabilities, and not
                sample.

        Returns:
            The probabilities [state, action], and a mask of the states with no preferred action.
        """
        ranked = np.where(legal, np.nan_to_num(values), -np.inf)
        top = ranked.max(axis=1, keepdims=True)
        if self.holds == "actions":  # An illegal action is left to the environment.
            is_tied = values.max(axis=1) <= 0
            ranked = np.where((top > 0) | is_tied[:, None], ranked, values)
        else:
            is_tied = ((ranked == top) | ~legal | np.isneginf(values)).all(axis=1)
        probabilities = np.eye(legal.shape[1])[ranked.argmax(axis=1)]
        if self.holds == "probabilities" and not greedy:
            is_tied, weights = top[:, 0] <= 0, ranked.clip(0)
            probabilities[~is_tied] = weights[~is_tied] / weights[~is_tied].sum(1, keepdims=True)
        return probabilities, is_tied

    def _has_values(self, greedy: bool) -> bool:
        return self.holds == "values" or (greedy and self.holds == "probabilities")

    def answer(self, observation: Any, mask: Array, greedy: bool = False) -> Answer:
        """Return the table's action probabilities and action values for one observation.

        Args:
            observation: From one of holecard's environments or `Blackjack-v1`, unless the table is
                keyed by another environment's observations.
            mask: 1 for each legal action.
            greedy: Whether to treat rows that add up to 1 as action values, and not as
                probabilities.
        """
        if isinstance(observation, dict):
            raise InputError(
                f"The observation {short_repr(observation)} cannot be the key of a table. "
                "Give a function of the observation that looks it up."
            )
        numbers = flattened(observation)
        question = *numbers, mask.tobytes()
        if question not in self._asked:
            key = observation_key(numbers) if not self.parts else self._key_for(numbers, mask)
            probabilities, values, missing = self._choose([key], mask[None] > 0, greedy)
            is_valued = self._has_values(greedy) and np.nan_to_num(values).any()
            self._asked[question] = Answer(
                probabilities[0], values[0] if is_valued else None, bool(missing[0])
            )
        return self._asked[question]

    def _key_for(self, numbers: list[Any], mask: Array) -> tuple[int, ...]:
        seen = dict.fromkeys(("natural", "from_split", *LEGAL_FLAGS), 0)
        seen |= zip(LEGAL_FLAGS, mask, strict=False)
        seen |= zip(OBSERVATIONS.get(len(numbers), ()), numbers, strict=False)
        if "n_A" in seen:
            counts = np.array(numbers[:10])
            seen |= {"total": counts @ range(1, 11) + 10 * seen["soft"], "cards": counts.sum()}
        seen["pair"] = seen["may_split"]
        return tuple(self._keys({part: np.array([n]) for part, n in seen.items()})[0].tolist())

    def states(self, rules: Rules) -> tuple[Array, list[tuple[int, ...]]]:
        """Group a game's decisions by the key under which the table would hold them.

        Returns:
            The number of each decision's key by [situation, upcard - 1], and the keys. The number
            is -1 for a decision that cannot occur, or whose total is below the table's first.
        """
        occurs, seen = reachable(rules), decision_parts(rules)
        is_covered = seen["total"] >= self.first_total
        keys = self._keys(seen, house_of(rules).relevant_cards or 2)[is_covered]
        first, state = unique_rows(keys)
        state_of = np.full(occurs.shape, -1)
        state_of.flat[np.flatnonzero(occurs)[is_covered]] = state
        return state_of, [*map(tuple, keys[first].tolist())]

    def check_asked(self) -> None:
        """Raise `InputError` if hardly any observation that was passed to `answer` is in the table.

        That suggests that the table was trained on another environment. The check applies only to a
        finished table that is keyed by the observations of an environment unknown to holecard.
        """
        asked = {question[:-1] for question in self._asked}
        held = sum(observation_key(numbers) in self.rows for numbers in asked)
        if held < min(len(asked), len(self.rows)) / 10 and not self.parts:
            self._refuse(
                f"it has {held or 'none'} of the states that came up, such as "
                f"{short_repr(next(iter(asked)))}. Key it by tuple(observation), and give the "
                "environment that it was trained on."
            )

    def play(self, rules: Rules, greedy: bool = False) -> TablePlay:
        """Look up every decision that the rules allow, and return the table's complete `Strategy`.

        An illegal action is replaced as an environment would replace it: by hit, or by stand where
        hitting is illegal too.

        Args:
            rules: The game.
            greedy: Whether to treat rows that add up to 1 as action values, and not as
                probabilities.

        Raises:
            InputError: If the table does not fit the game.
        """
        occurs = reachable(rules)
        situation, _ = np.nonzero(occurs)
        hand, legal = HAND[situation], MASK[situation]
        if self.is_classic and self.rows and not self.suits_any_rules and legal[:, DOUBLE:].any():
            self._refuse(
                "it is for Blackjack-v1 or Classic-v0, which only hit or stand, and these rules "
                "allow more. Give --rules gymnasium, or the rules that it was trained under."
            )
        seen = decision_parts(rules)
        keys = self._keys(seen, house_of(rules).relevant_cards or 2)
        first, state = unique_rows(
            np.column_stack([keys, SOFT[hand], FROM_SPLIT[situation], legal]).astype(np.int8)
        )
        asked = [*map(tuple, keys[first].tolist())]
        probabilities, values, missing = self._choose(asked, legal[first], greedy)
        is_blank = missing & (probabilities[:, STAND] == 1)
        self._check_gaps(rules, seen, state, asked, is_blank)

        # Move the probability of illegal actions to hit, or to stand where hitting is illegal.
        allowed = probabilities * legal[first]
        fallback = np.where(legal[first, HIT], HIT, STAND)
        allowed[np.arange(len(first)), fallback] += (probabilities - allowed).sum(axis=1)
        weights, state_of = np.zeros((*occurs.shape, len(ACTIONS))), np.full(occurs.shape, -1)
        weights[occurs], state_of[occurs] = allowed[state], state
        has_values = self._has_values(greedy) and np.nan_to_num(values).any()
        return TablePlay(
            Strategy.weighted(weights),
            state_of,
            np.where(legal[first], values, np.nan) if has_values else None,
            int(missing.sum()),
        )

    def _check_gaps(
        self, rules: Rules, seen: dict[str, Array], state: Array, keys: list[Any], is_blank: Array
    ) -> None:
        """Raise `InputError` if a Q table lacks so many states that its keys were probably misread.

        Such a gap is a whole upcard, all soft hands or all totals below 12, in a table that is
        otherwise well filled. A table with no default is also refused if it lacks the states that
        begin most rounds.

        Args:
            rules: The game.
            seen: An array for each observable field, such as "total", with an entry per decision.
            state: For each decision, the index of its state in `keys`.
            keys: The table's key for each state.
            is_blank: A mask of the states in which the table has no preference, and so stands.
        """
        shares = rules.shoe / rules.shoe.sum()
        opening = np.flatnonzero((seen["cards"] == 2) & (seen["from_split"] == 0))
        cards = np.column_stack([seen[count][opening] for count in CARD_COUNTS])
        probability = np.zeros(len(state))  # That a round begins with the decision.
        probability[opening] = np.count_nonzero(cards, axis=1) * (shares**cards).prod(axis=1)
        probability *= shares[seen["upcard"] - 1]
        # Training took at least one round for each opening state that is filled in.
        filled = len({*state[opening][~is_blank[state[opening]]].tolist()})
        regions = {
            f"against a dealer's {card_name(up)}": seen["upcard"] == up for up in range(1, 11)
        }
        regions["on soft hands"] = seen["soft"]
        regions["on totals below 12"] = seen["total"] < 12
        for name, region in regions.items():
            by_chance = (1 - probability[region].sum()) ** filled
            if by_chance < _BY_CHANCE and is_blank[state[region]].all():
                self._refuse(
                    f"it says nothing of what to do {name}, such as {keys[state[region][0]]}, "
                    f"though it covers {filled} other states. Fill the gap. {_DECLARE}"
                )
        is_absent = is_blank & [self.row_of(key) < 0 for key in keys]
        if (share := probability[is_absent[state]].sum()) > 0.5 and self.default == "none":
            self._refuse(
                f"it lacks the states that begin {share:.0%} of rounds, such as "
                f"{keys[is_absent.argmax()]}. If it is so new, give a defaultdict that says what "
                f"to do there. {_DECLARE}"
            )
