"""Whether and how an environment splits pairs, from rounds that are scripted to split.

An observation seldom says which hand is being played, or even whether a hand is a pair. So these
tests use only what any design shows: the totals that follow a split, and the round's total reward.
"""

from collections.abc import Iterator

import numpy as np

from holecard._util.compiled import Array
from holecard.checking.decoding import Decoder
from holecard.checking.double_surrender import ExtraActions, effect_of
from holecard.checking.fields import Keys
from holecard.checking.goodness_of_fit import EVIDENCE
from holecard.checking.play import MAX_STEPS, RAISED, Trace
from holecard.checking.probabilities import CardModel, GameVariant, kind_of
from holecard.checking.steps import Finding, Steps, share
from holecard.checking.supervision import describe_exception
from holecard.checking.transitions import Key
from holecard.game.hands import ACE, NEXT, SOFT, TEN, TOTAL
from holecard.game.rules import MAX_HANDS

_ENOUGH = 30  # Rounds, to say that something never happens.
# What to do with the hands of a split in successive rounds, indexed [card of the pair, turn]. Tens
# are common enough to be resplit, and only small cards make the totals that every game may double.
_PLANS = np.array(
    [["resplit"] * 4 + ["hit"]] * 2
    + [["stand", "double", "double", "double", "resplit"]] * 8
    + [["stand", "resplit", "resplit", "double", "hit"]]
)
_TURNS = _PLANS.shape[1]
_NON_PAIRS_TRIED = 10  # One in this many hands that cannot be a pair is split too.
_MEAN_TOLERANCE = 0.05  # In bets, for the cards that a split removes from the shoe.


def _split_card(total: Array, soft: Array) -> Array:
    """Return the card that each two-card hand would be a pair of, or 0 if it cannot be a pair."""
    return np.where(soft, total == 12, np.where((total % 2 == 0) & (total <= 20), total // 2, 0))


def _certain_splits(steps: Steps, action: int) -> Array:
    """Mark the rounds whose first step, with `action`, can only have been a split.

    On a hand that is no pair the action may be played as a hit, which never lowers a hard total.
    If it leaves such hands alone, then any change to a possible pair is a split.
    """
    first = steps.starts
    total, soft = steps.total[first], steps.soft[first]
    tried = (steps.action[first] == action) & (total < 21)
    moved = tried & steps.goes_on[first] & ~steps.unchanged[first]
    if not moved[_split_card(total, soft) == 0].any():
        return moved
    lowered = moved & ~soft & (steps.next_total[first] < total)
    if steps.decoder.shows_soft:
        return lowered
    # Without a soft flag, only a 20 is nearly always hard.
    return lowered & (total == 20) & (share(lowered[tried & (total == 20)]) > 0.15)


def find_split(pilot: Steps, others: list[int]) -> int | None:
    """Return which of the action indices `others` splits in the random rounds `pilot`, or None."""
    return next((one for one in others if _certain_splits(pilot, one).sum() >= 2), None)


def split_scripts(
    trace: Trace, decoder: Decoder, named: dict[str, int], rounds: int
) -> Iterator[Iterator[int]]:
    """Yield each round's actions: split any possible pair, then stand, hit, double or resplit.

    Args:
        trace: The record that is being made, whose latest observation the scripts read.
        decoder: How observations are understood.
        named: The position of each action, by its name.
        rounds: The number of scripts.
    """
    known: dict[Key, tuple[int, ...]] = {}

    def hand() -> tuple[int, ...]:
        if trace.current not in known:
            total, _, soft = decoder.states(Keys([trace.current]))
            known[trace.current] = total[0], soft[0], _split_card(total, soft)[0]
        return known[trace.current]

    def script(number: int) -> Iterator[int]:
        dealt = hand()
        plan = str(_PLANS[dealt[-1], number % _TURNS])
        if dealt[-1] or number // _TURNS % _NON_PAIRS_TRIED == 0:
            yield named["split"]
            for _ in range(2 * MAX_HANDS):
                if plan == "resplit" and hand() == dealt:
                    yield named["split"]
                    continue
                if plan in ("double", "hit") and plan in named:
                    before = hand()
                    yield named[plan]
                    if plan == "double" and hand() != before:
                        continue
                yield named["stand"]
        yield from [named["stand"]] * MAX_STEPS

    return map(script, range(rounds))


class _Splits:
    """Rounds that followed `split_scripts`, as arrays with an entry for each round.

    Attributes:
        card: The card of the pair that the first hand may be, or 0.
        plan: What the script did after the split.
        result: The round's total reward.
        tried: Whether the first action was the one that splits.
        certain: Whether it certainly split the hand.
        stood: Whether it did, and the script then only stood.
        moved_on: Whether the first of those stands led to a second hand.
    """

    def __init__(self, steps: Steps, split: int) -> None:
        first = steps.starts
        self.steps, self.split = steps, split
        self.card = _split_card(steps.total[first], steps.soft[first])
        self.plan = _PLANS[self.card, np.arange(len(first)) % _TURNS]
        self.result = steps.result[first]
        self.tried = (steps.action[first] == split) & (steps.total[first] < 21)
        self.certain = _certain_splits(steps, split)
        if not steps.decoder.shows_soft:  # A 12 may then be two sixes or two aces.
            self.certain &= steps.total[first] != 12
        self.stood = self.certain & (self.plan == "stand")
        self.second = np.minimum(first + 1, steps.lasts)
        self.moved_on = self.stood & steps.goes_on[self.second] & (self.card > ACE)

    def any_step(self, rows: Array) -> Array:
        """Mark the rounds that have a step in the mask `rows`."""
        return self.steps.by_round(rows) > 0

    def starts_hand(self, rows: Array) -> Array:
        """Return, for each round, whether a step leads to a hand that a split could have made.

        Such a hand is one card of the pair, and at most one more. `rows` has a step's index per
        round.
        """
        steps, hands = self.steps, NEXT[self.card]  # Column 0 draws no card.
        same_flag = (SOFT[hands] == steps.next_soft[rows, None]) | (not steps.decoder.shows_soft)
        return ((TOTAL[hands] == steps.next_total[rows, None]) & same_flag).any(axis=1)


def _impossible_split(rounds: _Splits) -> Finding | None:
    """Return a finding if a split raised an exception, or gave an impossible hand or reward."""
    steps, certain, stood = rounds.steps, rounds.certain, rounds.stood
    if (crashed := certain & rounds.any_step((steps.status == RAISED) & steps.stands)).any():
        error = steps.trace.errors[steps.actions.index(steps.decoder.stand)]
        message = f"step raised an exception after a split: {describe_exception(error)}."
        return steps.finding("api", crashed[steps.round], message)
    stakes = np.abs(rounds.result)
    signs = np.isin((-2, 2), rounds.result[stood]).sum()  # Half of such rounds end in one of these.
    hit_high = certain & (rounds.plan == "hit") & (steps.total[rounds.second] >= 17)
    hit_high &= ~steps.soft[rounds.second] & (steps.total[rounds.second] < 21)
    cut_short = hit_high & steps.ended[rounds.second]
    causes = [
        (
            certain & ~steps.ended[steps.lasts],
            "A round does not end after a split, however often the player stands.",
        ),
        (
            certain & (rounds.card == 0),
            "A hand that is no pair can be split. Allow a split only on two cards of equal value.",
        ),
        (
            certain & ~rounds.starts_hand(steps.starts)
            | rounds.moved_on & ~rounds.starts_hand(rounds.second),
            "After a split, a hand's total is not one card of the pair plus a new card. Each hand "
            "must keep one card of the pair, and be dealt one more.",
        ),
        (
            stood & (stood.sum() >= {0: _ENOUGH / 2, 1: 3 * _ENOUGH, 2: np.inf}[signs]),
            "Standing on both hands of a split should win two bets in some rounds and lose two in "
            "others, but does not. Either the second hand is dropped, or the reward is not the sum "
            "over both hands.",
        ),
        (
            stood & ((rounds.result < -2) | (stakes > 4)),
            "Standing on both hands of a split wins or loses more than two bets. A hand may be "
            "settled twice.",
        ),
        (
            cut_short & (cut_short.sum() > max(hit_high.sum() / 2, _ENOUGH / 2)),
            "A bust of a split's first hand ends the round. The second hand must still be played.",
        ),
    ]
    for rows, message in causes:
        if rows.any():
            return steps.finding("actions", rows[steps.round], message)
    return None


def _wrong_mean(rounds: _Splits, model: CardModel, game: GameVariant) -> Finding | None:
    """Return a finding if splitting tens and standing on both hands has the wrong mean reward."""
    steps = rounds.steps
    chosen = rounds.moved_on & (rounds.card == TEN) & (steps.upcard[rounds.second] <= TEN)
    totals = np.array([steps.total[rounds.second], steps.next_total[rounds.second]])
    chosen &= ((totals >= 12) & (totals < 21)).all(axis=0)
    if not chosen.any():
        return None
    means = model.results(game, "stand")[1, :, :, :-2] @ model.rewards
    kinds = kind_of(totals[:, chosen], np.array(False))
    expected = means[kinds, steps.upcard[rounds.second][chosen] - 1].sum(axis=0).mean()
    seen = rounds.result[chosen].mean()
    # Hoeffding's bound, for one test of results between -2 and 2.
    if chosen.sum() * max(abs(seen - expected) - _MEAN_TOLERANCE, 0) ** 2 / 8 < EVIDENCE / 2:
        return None
    message = (
        f"Standing on both hands of a split of tens wins {seen:.2f} bets on average, where "
        f"{expected:.2f} is expected. Each hand must be settled once, against the dealer's hand."
    )
    return steps.finding("actions", chosen[steps.round], message)


def _fit_rules(rounds: _Splits, found: ExtraActions) -> None:
    """Infer the rules of resplits, split aces and doubles after a split, and add them to `found`.

    The size of a round's reward shows how many bets were at stake.
    """
    steps, plan, result = rounds.steps, rounds.plan, rounds.result
    # At least so many bets were at stake. A bonus would inflate a win, and a penalty a loss.
    stakes = np.floor(np.abs(result))
    if (result[rounds.stood] % 1 != 0).any() or result[rounds.stood].max(initial=0) > 2:
        found.differences.append("A 21 of two cards after a split is paid as a natural.")
        stakes[result > 0] = 0
    if "penalised" in found.illegal.values():
        stakes[result < 0] = 0

    def decide(rule: str, tries: Array, successes: Array, enough: int) -> None:
        """Set `rule` to whether any round in the mask `tries` is in the mask `successes`.

        With no success in fewer than `enough` tries, the rule is listed as untested instead.
        """
        if (tries & successes).any() or tries.sum() >= enough:
            found.rules[rule] = bool((tries & successes).any())
        else:
            found.untested.append(rule)

    resplit = rounds.certain & (plan == "resplit")
    hands = max(int(stakes[resplit].max(initial=0)), 2)
    if hands > MAX_HANDS:
        found.differences.append(f"A pair may be split to more than {MAX_HANDS} hands.")
    beyond = resplit & (steps.by_round(steps.action == rounds.split) >= hands)
    if hands >= MAX_HANDS or beyond.sum() >= 2 * _ENOUGH:
        found.rules["max_hands"] = min(hands, MAX_HANDS)
    else:
        found.untested.append("max_hands")
    if "double" in found.names.values():
        could = rounds.certain & (plan == "double")
        if found.rules.get("double_on") != "any":
            could &= np.isin(steps.next_total[steps.starts], (10, 11))
        decide("double_after_split", could, stakes > 2, 2 * _ENOUGH // 3)
    aces = rounds.tried & (rounds.card == ACE) & ~steps.refused[steps.starts]
    # Only a hit can make a split ace's hand hard.
    hardened = rounds.any_step(steps.hits & steps.goes_on & ~steps.next_soft)
    decide("hit_split_aces", aces & (plan == "hit"), hardened, _ENOUGH // 2)
    if hands > 2:
        decide("resplit_aces", aces & (plan == "resplit"), stakes > 2, 5 * _ENOUGH)


def fit_splits(
    steps: Steps, split: int, model: CardModel, game: GameVariant | None, found: ExtraActions
) -> None:
    """Add the rules and the faults of splitting to `found`.

    Args:
        steps: Rounds that followed `split_scripts`.
        split: The position of the action that splits.
        model: The odds of the cards.
        game: How rounds are settled, or None if that is not known.
        found: What is known about the other actions.
    """
    rounds = _Splits(steps, split)
    if fault := _impossible_split(rounds) or (game and _wrong_mean(rounds, model, game)):
        found.findings.append(fault)
        return
    if (non_pairs := rounds.tried & (rounds.card == 0)).any():
        found.illegal["split"] = effect_of(steps, non_pairs[steps.round] & steps.first)
    tens = rounds.certain[rounds.tried & (rounds.card == TEN)]
    if len(tens) >= _ENOUGH and share(tens) < 0.3:
        found.differences.append("Only cards of one rank may be split, so not a jack and a king.")
    _fit_rules(rounds, found)
