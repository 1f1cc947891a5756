"""Tests of blackjack's invariants, which find events that no rules and no cards allow.

Each function takes the recorded steps, and returns findings for the likeliest cause.
"""

import numpy as np

from holecard._util.compiled import Array
from holecard.checking.layout_inference import POSSIBLE_HITS
from holecard.checking.play import RAISED
from holecard.checking.steps import Finding, Steps, mode, share
from holecard.checking.supervision import describe_exception
from holecard.game.hands import ACE, TEN

_POSSIBLE_TOTALS = POSSIBLE_HITS.max(axis=(1, 3))
_MANY = 200  # Enough hits that some of them must lower a soft total.


def call_faults(steps: Steps) -> list[Finding]:
    """Find a legal hit or stand that raised an exception, or a round that never ended."""
    crashed = (steps.status == RAISED) & steps.single
    # A hit may be refused at 21, or when the dealer's natural has already decided the round.
    decided = steps.first & np.isin(steps.upcard, (ACE, TEN)) & (steps.result == -1)
    crashed &= steps.stands | steps.hits & (steps.total != 21) & ~decided
    if crashed.any():
        error = steps.trace.errors[steps.action[crashed][0]]
        message = f"step raised an exception on a legal action: {describe_exception(error)}."
        return [steps.finding("api", crashed, message)]
    endless = ~steps.ended[steps.lasts][steps.round]
    if endless.any():
        message = "A round does not end, however often the player stands. step must return done."
        return [steps.finding("api", endless, message)]
    return []


def _impossible_busts(steps: Steps, safe: Array) -> Array:
    """Mark the hits that lost the round at once on a hand that cannot bust.

    `safe` is a mask of the steps with such hands. An upcard of ace or ten is left out, since the
    loss may then be to the dealer's natural.
    """
    lost = steps.single & steps.hits & steps.ended & (steps.reward < 0)
    return lost & safe & (steps.total < 21) & ~np.isin(steps.upcard, (ACE, TEN))


def total_faults(steps: Steps) -> list[Finding]:
    """Find impossible player's totals, such as a deal of 22, and report the likeliest cause."""
    total, following, first = steps.total, steps.next_total, steps.first
    drew = steps.single & steps.hits & steps.goes_on
    rise = following - total
    never_falls = (drew & first & (total > 12)).sum() > _MANY and not (drew & (rise < 0)).any()
    if total[first].max() <= 11:
        message = "The player is dealt one card, and not two. Deal two cards in reset."
        return [steps.finding("cards", first, message)]
    too_high = drew & (rise > 11) & (following <= 21)
    if too_high.any() and rise[too_high].max() <= 14 and (rise[drew] == 13).any():
        counted = "One card adds 12 or more to the total: face cards count 11 to 13, and not 10."
        deck = "The deck holds cards worth more than 10. Use min(card, 10)."
        return [steps.finding("hand", too_high, counted), steps.finding("cards", too_high, deck)]
    causes = [
        (
            first & (total == 22) & (share(total[first] > 22) == 0),
            "A round starts on 22, because two aces both count 11. An ace must drop to 1 whenever "
            "the total would pass 21, on the deal too.",
        ),
        (
            first & (total > 21),
            "A round starts on a total above 21, which two cards cannot make. Check the cards' "
            "values, and that reset empties the hand.",
        ),
        (
            first & (total < 4),
            "A round starts on a total below 4, so an ace counts only 1. One ace must count 11 "
            "whenever that does not bust the hand.",
        ),
        (
            drew & (following > 21),
            "The round goes on with a total above 21. Either a bust does not end it, or an ace "
            "still counts 11 in the total that is shown.",
        ),
        (
            drew & (rise == 0) & (share(rise[drew] == 0) > 0.3),
            "A hit leaves the total as it was. The observation may be built before the draw.",
        ),
        (
            drew & ~_POSSIBLE_TOTALS[total, following],
            "A hit leads to a total that no card can give. Check the sum of a hand: exactly one "
            "ace counts 11 when that makes at most 21, and every other ace counts 1.",
        ),
        (
            _impossible_busts(steps, total <= 11),
            "A hand of 11 or less loses at once on a hit, though it cannot bust. Either a drawn "
            "ace always counts 11, or the test for a bust is >= 21 and not > 21.",
        ),
        (
            _impossible_busts(steps, steps.soft | (not steps.decoder.shows_soft)) & never_falls,
            "No hit ever lowers a total, so a soft hand busts when it should turn hard. An ace "
            "that counts 11 must drop to 1 when the total passes 21.",
        ),
    ]
    return [steps.finding("hand", rows, message) for rows, message in causes if rows.any()][:1]


def soft_flag_faults(steps: Steps) -> list[Finding]:
    """Find the likeliest cause of a soft flag that disagrees with the way the totals change."""
    if not steps.decoder.shows_soft:
        return []
    total, soft, next_soft = steps.total, steps.soft, steps.next_soft
    drew = steps.single & steps.hits & steps.goes_on
    wrong = drew & ~POSSIBLE_HITS[total, soft * 1, steps.next_total, next_soft * 1]
    rule = (
        "The flag must be true exactly when an ace counts 11: 1 in hand and sum(hand) + 10 <= 21."
    )
    causes = [
        (
            steps.first & soft & (total < 12),
            "A round starts with the soft flag true on a total below 12, which cannot count an ace "
            f"as 11. {rule}",
        ),
        (
            wrong & soft & next_soft & (steps.next_total <= total),
            "The soft flag stays true after the ace has dropped to 1. The code probably tests only "
            f"whether the hand holds an ace. {rule}",
        ),
        (
            _impossible_busts(steps, soft),
            "A soft hand busts on a hit, which cannot happen. Either its ace does not drop to 1, "
            f"or the flag is true for a hard hand. {rule}",
        ),
        (
            wrong & ~soft & (steps.next_total <= total),
            "A hand that is shown as hard acts as a soft one: a hit lowers its total. The flag may "
            f"be computed from a total that already counts the ace as 11. {rule}",
        ),
        (
            wrong,
            "A hit leads to a total and a soft flag that no card can give. Either a drawn ace is "
            f"counted wrongly, or the flag is not updated after each card. {rule}",
        ),
    ]
    return [steps.finding("hand", rows, message) for rows, message in causes if rows.any()][:1]


def upcard_faults(steps: Steps) -> list[Finding]:
    """Find an observation that shows the dealer's total, or whose upcard changes on a hit."""
    if steps.decoder.shows_dealer_total:
        message = (
            "The observation shows the total of both of the dealer's cards, so the player sees the "
            "hole card. Show only the dealer's first card."
        )
        return [Finding("leak", message, steps.example(steps.first & (steps.upcard > 11)))]
    changed = steps.single & steps.hits & steps.goes_on & (steps.upcard != steps.next_upcard)
    if changed.any():
        message = (
            "The dealer's card in the observation changes when the player hits. step may show the "
            "dealer's total or other card, where reset shows the upcard."
        )
        return [steps.finding("leak", changed, message)]
    return []


def reward_faults(steps: Steps) -> list[Finding]:
    """Find a reward that comes before the end of a round, or that no blackjack payoff gives."""
    reward, last = steps.reward, steps.single & steps.ended
    stood, drew = last & steps.stands & (steps.total < 21), last & steps.hits
    losses = reward[stood & (reward < 0)]
    busts = drew & ~steps.soft & (steps.total == 20) & (reward <= 0)
    causes = [
        (
            (steps.hits | steps.stands) & steps.single & ~np.isfinite(reward),
            "A reward is not a finite number.",
        ),
        (
            steps.single & steps.hits & steps.goes_on & (reward != 0),
            "A hit is rewarded before the round ends. Such a shaped reward changes the best "
            "policy. Return 0 until the last step.",
        ),
        (
            stood & (reward < 0) & (share(losses == mode(losses)) > 0.9 and mode(losses) != -1),
            f"A loss costs {-mode(losses):g} times what a win pays. Both must be one bet.",
        ),
        (
            stood & (reward == 0) & (stood.sum() > _MANY and not len(losses)),
            "A loss costs nothing. Return minus the bet when the dealer wins.",
        ),
        (
            stood & ~np.isin(reward, (-1, 0, 1)),
            "Standing gets a reward that is not a win, a loss or a tie. It must be one bet won, "
            "one bet lost, or 0, with no bonus or penalty.",
        ),
        (
            busts & (reward == mode(reward[busts])) & (reward != -1),
            "A bust does not cost exactly one bet, as any other loss does.",
        ),
    ]
    return [steps.finding("payoff", rows, message) for rows, message in causes if rows.any()][:1]
