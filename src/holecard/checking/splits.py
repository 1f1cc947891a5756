"""Whether and how an environment splits pairs, from rounds that are scripted to split.

An observation seldom says which hand is being played, so these tests use only what any design
shows: the totals that follow a split, and the sum of the round's rewards.
"""

from collections.abc import Iterator

import numpy as np

from holecard._util.compiled import Array
from holecard._util.modules import describe_error
from holecard.checking.counts import Key
from holecard.checking.fields import Keys
from holecard.checking.misfit import EVIDENCE
from holecard.checking.model import Game, Table, kind_of
from holecard.checking.options import Options, effect_of
from holecard.checking.play import MAX_STEPS, RAISED, Trace
from holecard.checking.reading import Reading
from holecard.checking.steps import Steps, share
from holecard.game.hands import ACE, NEXT, SOFT, TEN, TOTAL
from holecard.game.rules import MAX_HANDS

_ENOUGH = 15  # Rounds, to say that something never happens.
_PLANS = "stand", "resplit", "resplit", "double", "hit"  # What to do with the hands of a split.
_NON_PAIRS_TRIED = 10  # One in this many hands that cannot be a pair is split too.


def split_card(total: Array, soft: Array) -> Array:
    """Return the card of the pair that each two-card hand may be, or 0 if it cannot be a pair."""
    return np.where(soft, total == 12, np.where((total % 2 == 0) & (total <= 20), total // 2, 0))


def find_split(pilot: Steps, others: list[int]) -> int | None:
    """Return the position of the action that splits, if one of the `others` does.

    On a hard 20 or 18 a hit can only raise the total, and a split usually lowers it.
    """
    pairs = pilot.first & ~pilot.soft & np.isin(pilot.total, (16, 18, 20))
    for action in others:
        rows = pairs & (pilot.action == action)
        lowered = rows & pilot.goes_on & (pilot.next_total < pilot.total)
        if lowered.sum() >= 2 and (
            pilot.reading.shows_soft
            or lowered[pilot.total == 20].sum() > 0.15 * rows[pilot.total == 20].sum()
        ):
            return action
    return None


def split_scripts(
    trace: Trace, reading: Reading, named: dict[str, int], rounds: int
) -> Iterator[Iterator[int]]:
    """Yield scripts that split whatever may be a pair, and then follow each of `_PLANS` in turn.

    Args:
        trace: The record that is being made, whose latest observation the scripts read.
        reading: How observations are understood.
        named: The position of each action, by its name.
        rounds: The number of scripts.
    """
    known: dict[Key, tuple[int, int, int]] = {}

    def hand() -> tuple[int, int, int]:
        if trace.current not in known:
            total, _, soft = reading.states(Keys([trace.current]))
            known[trace.current] = total[0], soft[0], split_card(total, soft)[0]
        return known[trace.current]

    def script(number: int) -> Iterator[int]:
        dealt, plan = hand(), _PLANS[number % len(_PLANS)]
        if dealt[2] or number // len(_PLANS) % _NON_PAIRS_TRIED == 0:
            yield named["split"]
            for _ in range(2 * MAX_HANDS):
                before = hand()
                if plan == "resplit" and before == dealt:
                    yield named["split"]
                    if hand() != dealt or len(trace.log) - trace.starts[-1] < 25:
                        continue
                elif plan in named and plan != "stand":
                    yield named[plan]
                    if hand() != before and plan == "double":
                        continue
                yield named["stand"]
        yield from [named["stand"]] * MAX_STEPS

    return map(script, range(rounds))


def fit_splits(steps: Steps, split: int, table: Table, game: Game | None, found: Options) -> None:
    """Add the rules and the faults of splitting to `found`.

    Args:
        steps: Rounds that followed `split_scripts`.
        split: The position of the action that splits.
        table: The odds of the cards.
        game: How rounds are settled, or None if that is not known.
        found: What is known about the other actions.
    """
    first = steps.starts
    total, soft, following = steps.total[first], steps.soft[first], steps.next_total[first]
    card, result = split_card(total, soft), steps.result[first]
    tried = steps.action[first] == split
    plan = np.array(_PLANS)[np.arange(len(first)) % len(_PLANS)]
    # Only these splits are certain: another total may be no pair, and the action may then hit.
    lowered = (
        steps.goes_on[first]
        & ~soft
        & (following < total)
        & (steps.reading.shows_soft | (total == 20))
    )
    tens, aces = (
        tried & lowered & (total == 20),
        tried & soft & (total == 12) & ~steps.refused[first],
    )
    certain = tens if not steps.reading.shows_soft else tried & lowered & (card > 0)

    def fault(rounds: Array, message: str) -> bool:
        if rounds.any():
            found.findings.append(steps.finding("actions", rounds[steps.round], message))
        return bool(rounds.any())

    crashed = certain & (steps.by_round((steps.status == RAISED) & steps.stands) > 0)
    if crashed.any():
        error = steps.trace.errors[steps.actions.index(steps.reading.stand)]
        message = f"step raised an exception after a split: {describe_error(error)}."
        found.findings.append(steps.finding("api", crashed[steps.round], message))
        return
    is_start = _starts_split_hand(card, following, steps.next_soft[first], steps.reading.shows_soft)
    stood = certain & (plan == "stand")
    several = np.abs(result[stood]).max(initial=0) > 1.5
    second = np.minimum(first + 1, len(steps.key) - 1)
    moved_on = stood & steps.stands[second] & steps.goes_on[second] & (card > ACE)
    second_starts = _starts_split_hand(
        card, steps.next_total[second], steps.next_soft[second], steps.reading.shows_soft
    )
    if (
        fault(
            certain & ~steps.ended[steps.lasts],
            "A round does not end after a split, however often the player stands.",
        )
        or fault(
            tried & (card == 0) & lowered & (total < 21),
            "A hand that is no pair can be split. Allow a split only on two cards of equal value.",
        )
        or fault(
            certain & ~is_start | moved_on & ~second_starts,
            "After a split, a hand's total is not one card of the pair plus a new card. Each hand "
            "must keep one card of the pair and be dealt one more.",
        )
        or fault(
            stood & (stood.sum() >= _ENOUGH and not several),
            "A split never wins or loses two bets. Either the second hand is dropped, or the "
            "reward is not the sum over both hands.",
        )
        or fault(
            stood & (np.abs(result) > 3),
            "Standing on both hands of a split wins or loses more than two bets. A hand may be "
            "settled twice.",
        )
        or (game and _mean_fault(steps, moved_on & (card == TEN), table, game, found))
    ):
        found.rules["max_hands"] = 2
        return
    if (others := (tried & (card == 0) & (total < 21))[steps.round] & steps.first).any():
        found.illegal["split"] = effect_of(steps, others)
    if share(tens[tried & (total == 20) & ~soft]) < 0.35:
        found.differences.append(
            "Only cards of the same rank may be split, so not a jack and a king."
        )
    if (result[stood] % 1 != 0).any() and not found.rules.get("bonuses"):
        found.differences.append("A 21 of two cards after a split is paid as a natural.")
    penalties = (
        steps.by_round((steps.reward < 0) & steps.unchanged & ~steps.stands & ~steps.ended) > 0
    )
    clean = (
        ~penalties
        & (steps.stands | steps.goes_on | steps.refused | (steps.action != split))[steps.lasts]
    )
    hands = int(np.rint(-result[certain & clean & (plan == "resplit")].min(initial=-2)))
    found.rules["max_hands"] = min(hands, MAX_HANDS)
    if hands > MAX_HANDS:
        found.differences.append(f"A pair may be split to more than {MAX_HANDS} hands.")
    if found.rules["double_on"] != "none":
        found.rules["double_after_split"] = bool(
            (
                result[certain & (plan == "double")]
                >= 4
                - (found.rules["double_on"] != "any") * 1.5
                + 0.6 * (result[stood] % 1 != 0).any()
            ).any()
        )
    if (aces & (plan == "hit")).sum() >= _ENOUGH / 2:
        hardened = steps.by_round(steps.hits & steps.goes_on & ~steps.next_soft) > 0
        found.rules["hit_split_aces"] = bool((aces & hardened).any())
    if hands > 2 and (resplit := aces & (plan == "resplit")).sum() >= 4 * _ENOUGH:
        found.rules["resplit_aces"] = bool(
            (
                resplit
                & clean
                & np.isin(np.abs(result), (3, 4))
                & ((result < 0) | (result[stood] % 1 == 0).all())
            ).any()
        )


def _starts_split_hand(card: Array, total: Array, soft: Array, shows_soft: bool) -> Array:
    """Return whether each total can be the split `card` alone, or with one more card."""
    hands = NEXT[card]  # Column 0 draws no card.
    same_flag = (SOFT[hands] == soft[:, None]) | (not shows_soft)
    return ((TOTAL[hands] == total[:, None]) & same_flag).any(axis=1)


def _mean_fault(steps: Steps, rounds: Array, table: Table, game: Game, found: Options) -> bool:
    """Test the mean result of the `rounds` that stood on both hands of a split, and add any fault."""
    second = steps.starts[rounds] + 1
    totals = np.array([steps.total[second], steps.next_total[second]])
    rows = second[((totals >= 12) & (totals < 21)).all(axis=0) & (steps.upcard[second] <= TEN)]
    means = table.results(game, "stand")[1, :, :, :-2] @ table.rewards
    up = steps.upcard[rows] - 1
    expected = sum(means[kind_of(t[rows], False), up] for t in (steps.total, steps.next_total))
    errors = steps.result[rows - 1] - expected
    # Hoeffding's bound for results between -2 and 2, after a tolerance for the shoe.
    if len(rows) * max(abs(errors.sum()) / max(len(rows), 1) - 0.05, 0) ** 2 / 8 < EVIDENCE / 2:
        return False
    message = (
        f"Standing on both hands of a split of tens wins {steps.result[rows - 1].mean():.2f} bets on "
        f"average, where {np.mean(expected):.2f} is expected. Each hand must be settled once, "
        "against the dealer's final hand."
    )
    found.findings.append(steps.finding("actions", rounds[steps.round], message))
    return True
