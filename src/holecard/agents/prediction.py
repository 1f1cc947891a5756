"""`holecard.score_values`: the error of a table of V or Q, as policy evaluation learns one.

The table is read into `_Entries`: the states that it tells apart, and its numbers for each. The
exact values of a `Target` (a policy and a discount) are averaged over the same states, and the two
are compared. The same entries are later compared with other targets, for a hint at what the table
estimates if it is far from the one given.
"""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import gymnasium as gym
import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard.agents.adapters import AgentLike, unwrap
from holecard.agents.environments import (
    Game,
    RulesOrEnv,
    home_made_in,
    notes_on,
    observation_parts,
    only_hits_or_stands,
    rules_or_env,
)
from holecard.agents.homemade import HomeMade
from holecard.agents.own_tables import readable_tables
from holecard.agents.scoring import PlayerLike, read_layout
from holecard.agents.sections import plot_block
from holecard.agents.state_space import StateSpace
from holecard.agents.values import Target, group_by_state, regroup
from holecard.exact.values import State
from holecard.game.actions import ACTIONS, STAND
from holecard.game.hands import SOFT, TOTAL, card_name
from holecard.game.rules import Rules
from holecard.game.situations import HAND
from holecard.readers.containers import flattened
from holecard.readers.labels import observation_key
from holecard.readers.layout import Layout
from holecard.readers.qtable import QTable
from holecard.readers.reader import is_table, read_strategy
from holecard.readers.values import CLEARLY_CLOSER
from holecard.report.blocks import Block, Note, Report, Table, Text, Verdict
from holecard.report.formats import decimal, plural
from holecard.report.html import Reportable
from holecard.strategy.strategy import Strategy, hit_below

_WORST = 10  # How many of the largest errors are listed.
_EXACT = 1e-6  # In bets. A table with a smaller error gets no hint.
_USUAL_DISCOUNTS = (1, 0.99, 0.95, 0.9, 0.8, 0.5)


class StateError(NamedTuple):
    """One value of a user's table beside the exact one, both in bets.

    Attributes:
        state: The state's key, with the real total and upcard even if the table is an array.
        hand: The player's hand, such as `soft 13`.
        upcard: The dealer's upcard.
        action: The action, or None in a table of V.
        estimate: The table's value.
        exact: The exact value.
        frequency: How often the state is visited, per round.
    """

    state: Any
    hand: str
    upcard: str
    action: str | None
    estimate: float
    exact: float
    frequency: float


class _Entries(NamedTuple):
    """The numbers of a user's table of V or Q, for each state that the table tells apart."""

    state_of: Array  # [situation, upcard - 1]: the number of each decision's state, or -1
    keys: list[Any]
    values: Array  # [state, action] in bets, or [state, 1] for V
    is_absent: Array  # [state]

    def targets(self, target: Target) -> tuple[Array, Array]:
        """Return the exact values of `target`'s policy, and each one's weight in the mean error.

        Both are shaped like `values`. A state's weight is how often the policy visits it, shared
        equally among its legal actions.
        """
        pooled = target.pooled(self.state_of, len(self.keys))
        exact = pooled.v[:, None] if self.values.shape[1] == 1 else pooled.q
        legal = ~np.isnan(exact)
        return exact, legal * (pooled.visits / legal.sum(axis=1).clip(1))[:, None]

    def error(self, target: Target) -> float:
        """Return the root mean square difference from the target's exact values, in bets."""
        exact, weights = self.targets(target)
        return math.sqrt(np.average(np.nan_to_num(self.values - exact) ** 2, weights=weights))


@dataclass(frozen=True, eq=False)
class ValueScore(Reportable):
    """The result of `holecard.score_values`: how far a table of V or Q is from the exact values.

    Attributes:
        value_error: The root mean square error, in bets. A state counts as often as the policy
            visits it, and its legal actions count equally. A missing value counts as 0, or as the
            default of a `defaultdict`.
        kind: Whether the table was read as state values, `V`, or as action values, `Q`.
        states: The number of states that were compared.
        missing_states: How many of those the table has no value for.
        discount: The discount of the exact values.
        rules: The game.
        layout: The format of the table's states and actions, declared or inferred.
        notes: Sentences that say how the table was understood.

    Example:
        >>> import gymnasium as gym, holecard
        >>> env = gym.make("Blackjack-v1")
        >>> result = holecard.score_values(holecard.values(env, discount=0.9).q, env)
        >>> result.kind, result.hint[:46]
        ('Q', 'The table is closer to the values of best play')
    """

    value_error: float
    kind: Literal["V", "Q"]
    states: int
    missing_states: int
    discount: float
    rules: Rules = field(repr=False)
    layout: Layout | None = field(repr=False)
    notes: tuple[str, ...] = field(repr=False)
    _entries: _Entries = field(repr=False)
    _target: Target = field(repr=False)

    @cached_property
    def worst(self) -> list[StateError]:
        """The ten values that add most to `value_error`, as (state, ..., estimate, exact) rows."""
        entries = self._entries
        exact, weights = entries.targets(self._target)
        shares = weights * np.nan_to_num(entries.values - exact) ** 2
        worst = []
        for at in np.argsort(-shares, axis=None)[: min(_WORST, np.count_nonzero(shares))]:
            state, column = divmod(int(at), shares.shape[1])
            situation, up = np.argwhere(entries.state_of == state)[0]
            hand = HAND[situation]
            worst.append(
                StateError(
                    state=entries.keys[state],
                    hand=f"{'soft' if SOFT[hand] else 'hard'} {TOTAL[hand]}",
                    upcard=card_name(up + 1),
                    action=ACTIONS[column] if self.kind == "Q" else None,
                    estimate=float(entries.values[state, column]),
                    exact=float(exact[state, column]),
                    frequency=float(weights[state].sum()),
                )
            )
        return worst

    @cached_property
    def hint(self) -> str | None:
        """A sentence on another discount or policy that the table fits clearly better, or None."""
        if self.value_error < _EXACT:
            return None
        fits = [
            (self._entries.error(other), name, other)
            for name, other in _other_targets(self._target)
        ]
        error, name, other = min(fits, key=lambda fit: fit[0])
        # A table that is still near its initial zeros is closest to whichever values are smallest.
        blank = self._entries._replace(values=0 * self._entries.values)
        if error > CLEARLY_CLOSER * self.value_error or error > blank.error(other) / 2:
            return None
        return (
            f"The table is closer to the values of {name} with a discount of {other.discount:g}: "
            f"its error against those is {error:.4f}."
        )

    def as_json(self) -> dict[str, Any]:
        """Convert the result to a dict that can be written as JSON.

        Returns:
            The error, the counts of states, the worst values, and how the table was understood.

        Example:
            >>> import holecard
            >>> holecard.score_values(holecard.values("gymnasium").v, "gymnasium").as_json()["kind"]
            'V'
        """
        names = "value_error", "kind", "states", "missing_states", "discount", "hint"
        return {name: getattr(self, name) for name in names} | {
            "worst": [one._asdict() for one in self.worst],
            "rules": self.rules.as_json(),
            "layout": self.layout and self.layout.as_json(),
            "read_as": " ".join(self.notes),
        }

    def report(self) -> Report:
        """Describe the table's error for the terminal, a page or a notebook.

        Returns:
            The error, any hint, the worst values, and a plot of all values against the exact ones.

        Example:
            >>> import holecard
            >>> holecard.score_values(holecard.values("gymnasium").v, "gymnasium").report().title
            'Your table of V'
        """
        whose = "best play" if self._target.strategy is None else "the policy"
        verdict = (
            f"Against the exact {self.kind} of {whose}, the table's root mean square error is "
            f"{self.value_error:.4f} bets."
        )
        if self.missing_states:
            verdict += f" It lacks {self.missing_states:,} of {plural(self.states, 'state')}."
        exact, weights = self._entries.targets(self._target)
        labels = ACTIONS if self.kind == "Q" else ["a state"]
        plotted = exact, self._entries.values, weights, labels, self.kind
        blocks: list[Block | None] = [
            Verdict(verdict),
            Verdict(self.hint, "warning") if self.hint else None,
            Text(" ".join(self.notes)) if self.notes else None,
            self._worst_table() if self.value_error > _EXACT else None,
            plot_block("estimates", "The table's values against the exact ones", *plotted),
            Note(
                f"Rules: {self.rules.describe(cut_card=False)}. A state counts as often as {whose} "
                "visits it, which is also shown by the size of its dots. A missing value counts as "
                "0, or as the table's default."
            ),
        ]
        return Report(f"Your table of {self.kind}", blocks)

    def _worst_table(self) -> Table:
        header = ["Hand", "Upcard", "Action", "Its value", "Exact", "Visits per 1,000 rounds"]
        rows = [
            [
                *(one.hand, one.upcard, one.action or ""),
                *(decimal(one.estimate, 4), decimal(one.exact, 4), f"{1000 * one.frequency:.3g}"),
            ]
            for one in self.worst
        ]
        if self.kind == "V":
            for row in (header, *rows):
                del row[2]
        return Table(header, rows, len(header) - 3, "The values that add most to the error")


def _other_targets(given: Target) -> Iterator[tuple[str, Target]]:
    """Yield other policies and discounts whose values a user's table may have estimated.

    Each comes with the policy's name for a sentence. The given policy is first, so it wins a tie.
    """
    policies: dict[str, Strategy | None] = {"this policy": given.strategy} if given.strategy else {}
    policies["best play"] = None
    if only_hits_or_stands(given.rules):
        policies["Sutton and Barto's policy, which stands only on 20 and 21,"] = hit_below(20, 20)
    for name, strategy in policies.items():
        for discount in dict.fromkeys([given.discount, *_USUAL_DISCOUNTS]):
            yield name, replace(given, strategy=strategy, discount=discount)


def _entries_by_state(table: Mapping[State, Any], rules: Rules) -> _Entries:
    """Look up a dict that is keyed by `State` tuples, such as those of `holecard.transitions`."""
    state_of, keys = group_by_state(rules)
    rows: list[Any] = [table.get(key) for key in keys]
    is_q = any(isinstance(row, Mapping) or np.ndim(row) for row in rows)
    values = np.zeros((len(keys), len(ACTIONS) if is_q else 1))
    for state, row in enumerate(rows):
        if row is not None:
            by_action = row if isinstance(row, Mapping) else dict(enumerate(np.ravel(row)))
            try:
                values[state, [*by_action]] = [*by_action.values()]
            except (IndexError, TypeError, ValueError):
                raise InputError(
                    f"The table holds {short_repr(row)}, which is neither a value nor a value for "
                    "each action from 0 to 4."
                ) from None
    return _Entries(state_of, keys, values, np.array([row is None for row in rows]))


def _read_entries(
    source: Any, game: Game, target: Target, layout: Layout | None
) -> tuple[_Entries, Layout, tuple[str, ...]]:
    """Read a user's table of V or Q, inferring its layout from the values that it estimates.

    Args:
        source: The table, or the path of its file.
        game: The rules or the environment. A wrapper's observations are taken as the table's keys.
        target: The policy and the discount whose values the table estimates.
        layout: What the user has declared of the table's format.

    Returns:
        The table's entries, the layout that was used, and sentences that describe it.
    """
    example = None
    groupings: dict[Any, tuple[Array, list[Any]]] = {}  # By the fields that a table has.
    if isinstance(game, gym.Env) and not observation_parts(game):
        states = StateSpace(game)
        example = states.observations[0]
        keys = (observation_key(flattened(one)) for one in states.observations)
        groupings[(), 0] = regroup(states.state_of, keys)

    def entries_of(table: QTable) -> _Entries:
        fields = table.parts, table.first_total
        if fields not in groupings:
            groupings[fields] = table.states(target.rules)
        state_of, keys = groupings[fields]
        rows = np.array([*map(table.row_of, keys)])
        values = table.entries[rows, : len(ACTIONS)]
        is_absent = rows < 0
        if table.holds == "state values":
            values = values[:, [STAND]]
        else:  # Equal action values are those that the table started with.
            is_absent |= ((values == values[:, :1]) | np.isneginf(values)).all(axis=1)
        is_absent |= np.isnan(values).any(axis=1)
        for state, _ in np.argwhere(np.isposinf(values)):
            raise InputError(f"it holds infinity for {keys[state]}. Lower the step size.")
        return _Entries(state_of, keys, np.nan_to_num(values, neginf=0), is_absent)

    table, used, notes = read_strategy(
        source, layout, example, misfit=lambda table: entries_of(table).error(target)
    )
    assert isinstance(table, QTable)
    entries = entries_of(table)
    if table.parts and not callable(used.state):
        named = ({"soft": 0} | dict(zip(table.parts, key, strict=True)) for key in entries.keys)
        entries = entries._replace(keys=[*map(used.observation, named)])
    return entries, used, notes


def _read_own_entries(
    source: Any, home: HomeMade, target: Target, layout: Layout | None
) -> tuple[_Entries, Layout, tuple[str, ...]]:
    """Read a table of V or Q that was learned in a home-made environment.

    The environment's own layout is used, unless another is clearly closer to the exact values. The
    arguments and the result are as for `_read_entries`.
    """
    readings, refusals = [], []
    for table, own in readable_tables(source, home, layout):
        try:
            readings.append(_read_entries(table, target.rules, target, own))
        except InputError as error:
            refusals.append(error)
    if not readings:
        raise refusals[-1]
    errors = [entries.error(target) for entries, *_ in readings]
    return readings[-1 if errors[-1] < CLEARLY_CLOSER * errors[0] else 0]


def score_values(
    table: AgentLike | str | Path,
    env: RulesOrEnv,
    policy: PlayerLike | None = None,
    discount: float = 1,
    layout: Layout | None = None,
) -> ValueScore:
    """Compare a table of state values (V) or action values (Q) with the exact values.

    Use it to check policy evaluation, such as Monte Carlo or TD prediction.

    Args:
        table: A dict or nested dicts keyed by state or by (state, action), an array such as Sutton
            and Barto's of 10 x 10 x 2, a DataFrame, or the path of a file that holds one of these.
        env: The environment, or its rules. A home-made one is first checked as by `holecard.check`.
        policy: The policy that the table evaluates: anything that `holecard.score` takes. Default:
            best play, so that the table is compared with V* or Q*.
        discount: The discount that the table was learned with, as for `holecard.values`.
        layout: How the table and the policy order a state's fields and number the actions. Default:
            inferred.

    Returns:
        The `value_error`, the `worst` values, and a `hint` if other values fit the table better.

    Raises:
        InputError: The table holds no values of this game's states, or the policy cannot be scored.

    Example:
        >>> import gymnasium as gym, holecard
        >>> env, policy = gym.make("Blackjack-v1"), lambda state: state[0] < 20
        >>> too_high = {state: v + 0.1 for state, v in holecard.values(env, policy).v.items()}
        >>> round(holecard.score_values(too_high, env, policy).value_error, 6)
        0.1
    """
    layout = read_layout(layout)
    game = rules_or_env(env, layout=layout)
    source = _table_in(table)
    target = Target.of(game, policy, discount, layout)
    notes: tuple[str, ...] = ()
    if isinstance(source, Mapping) and isinstance(next(iter(source)), State):
        entries = _entries_by_state(source, target.rules)
    elif isinstance(game, HomeMade):
        entries, layout, notes = _read_own_entries(source, game, target, layout)
    else:
        own = home.agent_layout(layout) if (home := home_made_in(game)) else layout
        entries, layout, notes = _read_entries(source, game, target, own)
    occurs = entries.targets(target)[1].any(axis=1)
    return ValueScore(
        value_error=entries.error(target),
        kind="V" if entries.values.shape[1] == 1 else "Q",
        states=int(occurs.sum()),
        missing_states=int(entries.is_absent[occurs].sum()),
        discount=target.discount,
        rules=target.rules,
        layout=layout,
        notes=(*notes_on(game), *notes, *target.notes),
        _entries=entries,
        _target=target,
    )


def _table_in(given: Any) -> Any:
    """Return the table or the file's path that a user's `table` argument stands for."""
    if isinstance(given, str | Path):
        if not Path(given).is_file():
            raise InputError(f"{short_repr(str(given))} is not a file.")
        return Path(given)
    with suppress(InputError):
        table: Any = unwrap(given)[0]
        entries = [*table.values()] if isinstance(table, Mapping) else []
        if [getattr(entry, "shape", None) for entry in entries] == [(10, 10), (10, 10)]:
            return entries  # Named arrays for hands with and without a usable ace.
        if is_table(table) and len(table):
            return table
    raise InputError(
        f"{short_repr(given)} is not a table with values in it. Give a dict, an array or a file "
        "with a value for each state, or for each state and action."
    )
