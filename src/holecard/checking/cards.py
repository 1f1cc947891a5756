"""Fitting and testing the cards that an environment deals: deck, number of decks, penetration."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard.checking.goodness_of_fit import Tally, multinomial_discrepancy
from holecard.checking.probabilities import CHANGES, KINDS, CardModel
from holecard.checking.steps import Finding, Steps, mode, share
from holecard.game.hands import card_name
from holecard.game.rules import DECKS, Rules

UNIFORM_DECK = (4,) * 10
_DECK_COUNTS = math.inf, 1, 2, 4, 6, 8
_PENETRATIONS = 0.25, 0.4, 0.5, 0.6, 0.75, 0.85, 0.95
_CARDS_PER_ROUND = 5.3  # Under the random play of a check.
_AUTOMATIC = 9  # If no first total is lower, then lower totals are hit automatically.
_LAGS = 100  # The most rounds apart at which cards are correlated, to detect a shoe.
_DECK_TOLERANCE = 0.01  # Of the upcards' frequencies, in standard deviations of one trial.
_SHUFFLE_COST = 3.0  # In log-likelihood, for the choice of a penetration.


class CardsFit(NamedTuple):
    """The deck and shoe that best explain an environment's deals and hits, and their faults.

    Attributes:
        model: The card probabilities that fit best.
        penetration: Roughly the share of the shoe that is dealt before a shuffle.
        rivals: Other numbers of decks that fit nearly as well.
        findings: The faults of the cards.
        explained: Whether `model` gives the frequencies that were seen, even if its deck is wrong.
    """

    model: CardModel
    penetration: float
    rivals: list[float]
    findings: list[Finding]
    explained: bool


def tolerance_of(model: CardModel) -> float:
    """Return the error in a probability that the goodness-of-fit tests should ignore.

    The model assumes a fresh shoe, and a shoe that lasts for several rounds has slightly different
    odds. The unit is the standard deviation of one trial.
    """
    return 0.004 + 0.02 / model.decks


def _initial_model(steps: Steps, rules: Rules | None) -> CardModel:
    """Return the card model from which the fit starts, with the deck of `rules` or a standard one.

    The lowest first total and the treatment of a natural are read directly from `steps`.
    """
    dealt_21 = steps.first & (steps.total == 21) & (steps.soft | (not steps.decoder.shows_soft))
    lowest = int(steps.total[steps.first].min())
    wins = steps.result[dealt_21 & steps.stands & (steps.result >= 1)]
    hits = steps.goes_on[dealt_21 & steps.hits]
    natural_stands = bool(rules and rules.stand_on_21 == "always")
    if len(hits):  # After automatic hits, a few of these 21s are no naturals.
        natural_stands = share(hits) < 0.3 if lowest >= _AUTOMATIC else not hits.any()
    return CardModel(
        deck=rules.deck if rules else DECKS["standard"],
        decks=rules.decks if rules else math.inf,
        first_total=lowest if lowest >= _AUTOMATIC else 0,
        natural_stands=natural_stands,
        shows_soft=steps.decoder.shows_soft,
        natural_pays=mode(wins, natural_pays(rules) if rules else 1.0),
    )


def natural_pays(rules: Rules) -> float:
    """Return what a winning natural is paid under `rules`, in bets."""
    return rules.blackjack_pays if rules.natural in ("casino", "bonus") else 1.0


def _correlations(steps: Steps) -> Array:
    """Return the autocorrelation over rounds of the sum of the three cards shown at the deal.

    The lags are 1 to `_LAGS` rounds.
    """
    cards = (steps.total - 10 * steps.soft + steps.upcard)[steps.starts].astype(float)
    cards -= cards.mean()
    lags = range(1, min(_LAGS, len(cards) - 1) + 1)
    return np.array([cards[lag:] @ cards[:-lag] for lag in lags]) / max(cards @ cards, 1e-9)


def _shoe_evidence(correlations: Array, rounds: int, cards: float) -> tuple[float, float]:
    """Estimate a shoe's penetration from the autocorrelation of successive rounds' cards.

    Cards from one shoe are negatively correlated, and two rounds share a shoe less often the
    further apart they are.

    Args:
        correlations: The autocorrelation at lags of 1, 2, 3... rounds.
        rounds: The number of rounds from which it was measured.
        cards: The number of cards in the shoe, which may be infinite.

    Returns:
        The log-likelihood ratio against independent rounds, and the penetration.
    """
    lags = np.arange(1, len(correlations) + 1)
    variance = 1 / rounds + (0.2 * correlations) ** 2  # The formula is only approximate.
    fits = [(0.0, 0.0)]
    for penetration in _PENETRATIONS if cards < math.inf else ():
        same_shoe = np.maximum(1 - lags / (penetration * cards / _CARDS_PER_ROUND + 0.5), 0)
        errors = correlations + 3 / (cards - 3) * same_shoe
        gain = ((correlations**2 - errors**2) / variance).sum() / 2
        fits.append((float(gain) - _SHUFFLE_COST, penetration))
    return max(fits)


def fit_cards(steps: Steps, rules: Rules | None, margin: float) -> CardsFit:
    """Find the deck and the number of decks that explain the deals and the draws.

    Args:
        steps: The recorded play.
        rules: The rules that are expected, if any. Otherwise an infinite standard deck is.
        margin: The gain in log-likelihood that is needed to depart from what is expected.
    """
    model = start = _initial_model(steps, rules)
    deals = Tally(steps, steps.first, 0 * steps.total, 1)
    dealt = deals.counts[0, :, :, 0]
    change = steps.next_total - steps.total - CHANGES[0]
    drew = steps.single & steps.hits & steps.goes_on & (steps.next_total < 21)
    draws = Tally(steps, drew & (change >= 0) & (change < len(CHANGES)), change, len(CHANGES))
    upcards, findings = dealt.sum(axis=0), []

    def deck_discrepancy(deck: tuple[int, ...]) -> object:
        return multinomial_discrepancy(upcards, np.array(deck) / sum(deck), _DECK_TOLERANCE)

    if deck_discrepancy(model.deck):
        measured = tuple(np.rint(100 * upcards / upcards.sum()).astype(int).tolist())
        usual = [deck for deck in (*DECKS.values(), UNIFORM_DECK) if not deck_discrepancy(deck)]
        model = replace(model, deck=usual[0] if usual else measured)
        if model.deck != DECKS["standard"]:
            findings.append(_deck_finding(steps, model.deck, start.deck, upcards))

    correlations = _correlations(steps)
    models, scores, penetrations = {}, {}, {}
    for decks in dict.fromkeys((start.decks, *_DECK_COUNTS)):
        models[decks] = one = replace(model, decks=decks)
        shoe, penetrations[decks] = _shoe_evidence(
            correlations, len(steps.starts), decks * sum(one.deck)
        )
        scores[decks] = float((dealt * np.log(one.deal() + 1e-7)).sum())
        scores[decks] += draws.log_likelihood(one.changes()) + shoe
    best = max(scores, key=lambda decks: scores[decks] + margin * (decks == start.decks))
    rivals = [decks for decks in scores if decks != best and scores[decks] > scores[best] - margin]
    wrong_odds = _deal_finding(steps, models[best], dealt) or _draw_finding(models[best], draws)
    if wrong_odds and not findings:
        findings.append(wrong_odds)
    return CardsFit(models[best], penetrations[best], rivals, findings, explained=not wrong_odds)


def _deck_finding(
    steps: Steps, deck: tuple[int, ...], expected: tuple[int, ...], upcards: Array
) -> Finding:
    """Make the finding that the environment's deck is not the expected deck.

    Args:
        steps: The recorded rounds.
        deck: The number of each card in the fitted deck, aces first.
        expected: The same for the expected deck.
        upcards: How often each upcard was seen, aces first.
    """
    seen, odds = upcards / upcards.sum(), np.array(expected) / sum(expected)
    card = int(np.argmax(np.abs(seen - odds) / np.sqrt(odds + 1e-9)))
    causes: dict[tuple[int, ...], str] = {
        UNIFORM_DECK: "Every value is equally likely, as with randint(1, 10), but jacks, queens "
        "and kings count 10 too. Draw min(randint(1, 13), 10).",
        DECKS["spanish"]: "The deck has three ranks that count 10, as in Spanish 21, and not four.",
    }
    cause = causes.get(deck, "Check the list of cards, and the range of the random number.")
    message = (
        f"The cards have the wrong odds: the upcard is {card_name(card + 1)} in "
        f"{seen[card]:.1%} of rounds, where {odds[card]:.1%} is expected. {cause} "
        "If this deck is intended, give it as the deck of the rules."
    )
    shares = (f"{card_name(one + 1)} {seen[one]:.1%}" for one in range(10))
    return Finding(
        "cards", message, f"Upcards in {len(steps.starts):,} rounds: {', '.join(shares)}."
    )


def _deal_finding(steps: Steps, model: CardModel, dealt: Array) -> Finding | None:
    """Return a finding if the first hands and upcards do not have the model's probabilities.

    `dealt` holds their counts, indexed [position in `KINDS`, upcard - 1].
    """
    odds, tolerance = model.deal(), tolerance_of(model)
    by_hand = multinomial_discrepancy(dealt.sum(axis=1), odds.sum(axis=1), tolerance)
    if not (discrepancy := by_hand or multinomial_discrepancy(dealt, odds, tolerance)):
        return None
    kind, up = (discrepancy.outcome, None) if by_hand else divmod(discrepancy.outcome, 10)
    total, soft = KINDS[kind]
    hand = ("soft " if soft else "hard ") * model.shows_soft + str(total)
    hand += "" if up is None else f" against {card_name(up + 1)}"
    cause = "reset should deal two cards from the deck, whatever they are, and not pick a total."
    if total == 21 and discrepancy.seen < discrepancy.expected / 2:
        cause = "reset may deal again after a natural, which takes the best hand from the player."
    elif not by_hand:
        cause = "The player's cards and the dealer's should be separate draws from the deck."
    message = f"The deal has the wrong odds: it gives {hand} {discrepancy.figures}. {cause}"
    return Finding(
        "cards",
        message,
        steps.example(steps.first & (steps.total == total)) or steps.example(steps.first),
    )


def _draw_finding(model: CardModel, draws: Tally) -> Finding | None:
    """Return a finding if the changes in the total on a hit, `draws`, do not fit the model."""
    if not (discrepancy := draws.discrepancy(model.changes(), tolerance_of(model))):
        return None
    message = (
        f"The cards that are drawn have the wrong odds: a hit on {discrepancy.hands} that stays "
        f"below 21 changes the total by {CHANGES[discrepancy.outcome]:+} {discrepancy.figures}. A "
        "hit should draw from the same deck as the deal, and count the card in the same way."
    )
    return Finding("cards", message, draws.example(discrepancy))
