"""The observation that a home-made environment shows at each decision of its game.

holecard cannot put chosen cards into a user's environment. It takes the observations that
`holecard.check` saw in play, its sightings, and matches them to the decisions by their total,
upcard and other known fields. A rare decision that never came up gets an edited copy of another's.

Several observations may stand for one decision, if they have a further part such as a count or the
order of the cards. An agent can be scored exactly only if it answers all such variants alike.
"""

from collections import defaultdict
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard.agents.homemade import HomeMade, parts_of
from holecard.checking.fields import rebuild
from holecard.checking.result import Sighting
from holecard.checking.transitions import key_of
from holecard.game.hands import PAIR
from holecard.game.rules import Rules
from holecard.game.situations import HAND, reachable, unique_rows
from holecard.readers.layout import CARD_COUNTS, Layout
from holecard.readers.qtable import decision_parts

_MAIN_PARTS = ("total", "upcard", "soft")
# On a dealt hand the other parts, such as may_double, follow from these, whatever they mean.
_PARTS_WHEN_DEALT = {*_MAIN_PARTS, "pair", "cards", *CARD_COUNTS}


class DecisionObservations(NamedTuple):
    """A home-made environment's observation at each decision (hand and upcard) of its game.

    Attributes:
        numbers: For each true element of `reachable(rules)`, its position in `observations`, or
            -1 if the environment gives the agent no choice there.
        observations: The commonest observation of each decision, without repeats. It is None where
            none was seen, and none can be built.
        variants: The other observations that were seen, each with the position in `numbers` of a
            decision that it stands for.
    """

    numbers: Array
    observations: list[Any]
    variants: list[tuple[int, Any]]


def _edited(observation: Any, layout: Layout, parts: dict[str, int]) -> Any:
    """Return a copy of a flat observation in which the fields that `layout` names hold `parts`."""
    old, new = key_of(observation), layout.observation({"soft": 0} | parts)
    fields = zip(layout.part_names, old, new, strict=True)  # type: ignore[call-overload]
    key = tuple(was if name == "other" else type(was)(value) for name, was, value in fields)
    return rebuild(observation, key)


def _match_key(parts: dict[str, int], is_dealt: bool) -> Hashable:
    """Return the key by which an observation from play is matched with a decision of the game.

    Args:
        parts: The named fields, such as `total`, of the observation or the decision.
        is_dealt: Whether the hand is as it was dealt, before any hit or split.
    """
    kept = sorted(item for item in parts.items() if not is_dealt or item[0] in _PARTS_WHEN_DEALT)
    return is_dealt, *kept


def _main_parts(parts: dict[str, int]) -> Hashable:
    """Return the total, the upcard and the soft flag among an observation's named `parts`."""
    return tuple(map(parts.get, _MAIN_PARTS))


def observations_by_decision(home: HomeMade, rules: Rules) -> DecisionObservations:
    """Find the observation that a fault-free home-made environment gives at each decision."""
    layout = home.layout
    sightings = sorted(home.check.seen.values(), key=lambda one: -one.dealt - one.later)
    groups: dict[Hashable, list[Sighting]] = defaultdict(list)
    main_of: dict[Hashable, Hashable] = {}  # By signature.
    similar: dict[Hashable, Sighting] = {}  # By the main parts.
    for sighting in sightings:
        parts = parts_of(sighting, layout)
        similar.setdefault(_main_parts(parts), sighting)
        for is_dealt in [True] * bool(sighting.dealt) + [False] * bool(sighting.later):
            groups[_match_key(parts, is_dealt)].append(sighting)
            main_of[_match_key(parts, is_dealt)] = is_dealt, _main_parts(parts)

    fields = decision_parts(rules)
    dealt = ~fields["has_hit"] & (fields["from_split"] == 0)
    # A pair flag may mark every pair, or only those that may be split.
    marks_all = rules.max_hands <= 2 and any(one.pair and one.later for one in sightings)
    situation, _ = np.nonzero(reachable(rules))
    fields["pair"] = np.where(dealt | marks_all, PAIR[HAND[situation]] > 0, fields["pair"])
    names = [*parts_of(sightings[0], layout)]
    rows = np.column_stack(
        [dealt, home.forced[situation] >= 0, *(fields[name] for name in names)]
    ).astype(int)
    first, kind_of = unique_rows(rows)  # Decisions that look alike are handled once.

    numbers: dict[Hashable, int] = {}
    observations: list[Any] = []
    variants, index, unmatched = [], [], dict(groups)
    decision_like: dict[Hashable, int] = {}  # By stage and main parts.
    for decision, (is_dealt, is_forced, *values) in zip(
        first.tolist(), rows[first].tolist(), strict=True
    ):
        if is_forced:
            index.append(-1)
            continue
        parts = dict(zip(names, values, strict=True))
        decision_like.setdefault((is_dealt, _main_parts(parts)), decision)
        unmatched.pop(_match_key(parts, is_dealt), None)
        if group := groups.get(_match_key(parts, is_dealt)):
            observation = group[0].observation
            variants += [(decision, other.observation) for other in group[1:]]
        elif not callable(layout.state):
            observation = _edited(
                similar.get(_main_parts(parts), sightings[0]).observation, layout, parts
            )
        else:
            observation = getattr(similar.get(_main_parts(parts)), "observation", None)
        index.append(numbers.setdefault(key_of(observation), len(numbers)))
        if len(numbers) > len(observations):
            observations.append(observation)
    # A flag may not mean what its name says, as when 10,J is no pair. The agent must not mind.
    for signature, group in unmatched.items():
        if (decision := decision_like.get(main_of[signature])) is not None:
            variants += [(decision, other.observation) for other in group]
    return DecisionObservations(np.array(index)[kind_of], observations, variants)
