"""The probabilities of deals, draws and rewards under random play, for given rules or faults.

A hand is known only by its *cell*: its number of hits so far, its total and whether it is soft.
The player's choices do not depend on the cards, so the odds of every hand in a cell follow from the
deck. Each cell is given the shoe that remains on average, and the solver's `dealer_outcomes` then
says how the dealer finishes. Arrays here are indexed [hits, kind, upcard - 1, ...], where a *kind*
is one of `KINDS`: a total, hard or soft, or a natural.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Literal, NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard.exact.dealer import dealer_outcomes
from holecard.game.hands import BUST, CARDS, HARD, NATURAL, NEXT, SIZE, SOFT, TOTAL
from holecard.game.house import House, house_of
from holecard.game.rules import Rules

STAGES = 8  # Hands of two to nine cards.
KINDS = [*((t, False) for t in range(4, 22)), *((t, True) for t in range(12, 22)), (21, True)]
KIND_TOTAL, KIND_SOFT = (np.array(column) for column in zip(*KINDS, strict=True))
_NATURAL_KIND, _BUST_KIND = len(KINDS) - 1, len(KINDS)
CHANGES = np.arange(-9, 12)  # What a hit can add to a total.
_PUSH_22, _DEALER_BUST, _DEALER_NATURAL = 22, 23, 24  # The dealer's outcomes, after totals to 21.
_OUTCOMES = np.arange(25)


def kind_of(total: Array, soft: Array) -> Array:
    """Return the index in `KINDS` of each (total, soft) hand, taking none to be a natural."""
    return np.where(total > 21, _BUST_KIND, np.where(soft, total + 6, total - 4))


_KIND = kind_of(TOTAL.astype(int), SOFT).clip(0)  # [hand]
_KIND[NATURAL] = _NATURAL_KIND
_EXAMPLES = [np.flatnonzero((kind == _KIND) & (SIZE >= 2))[0] for kind in range(len(KINDS))]
_NEXT_KIND = _KIND[NEXT[_EXAMPLES, 1:]]  # [kind, card - 1]

DealerFault = Literal[
    "", "low ace", "high ace", "one card", "no cards", "beats", "ties", "stops ahead", "chases"
]


class GameVariant(NamedTuple):
    """A hypothesis about the dealer's rule and the payoffs. The defaults are the simplest game.

    It covers more than `Rules` does: home-made games treat naturals in every possible way, and the
    last four fields are faults.

    Attributes:
        dealer: The total on which the dealer stands, and whether a soft 17 is hit.
        push_22: Whether a dealer's 22 is a push.
        peek: The upcards under which a dealer's natural ends the round at once.
        natural_beats_21: Whether the player's natural beats a dealer's 21 of more cards.
        natural_beats_natural: Whether it beats a dealer's natural.
        dealer_natural_beats_21: Whether the dealer's natural beats a player's 21 of more cards.
        on_21: What follows a hit to 21: the player is `asked`, is asked but `must stand`, or the
            hand `stands` or `wins` at once.
        charlie: The number of cards with which a hand wins, or 0.
        charlie_waits: Whether such a hand still has to stand.
        natural_takes_one_bet: Whether a dealer's natural, without a peek, spares a double's raise.
        dealer_fault: How the dealer draws wrongly.
        low_ace: Whether the player's ace counts 1 when the totals are compared.
        tie: The reward of a tie.
        dealer_bust: The reward when the dealer busts.
    """

    dealer: tuple[int, bool] = (17, False)
    push_22: bool = False
    peek: tuple[int, ...] = ()
    natural_beats_21: bool = False
    natural_beats_natural: bool = False
    dealer_natural_beats_21: bool = False
    on_21: str = "asked"
    charlie: int = 0
    charlie_waits: bool = False
    natural_takes_one_bet: bool = False
    dealer_fault: DealerFault = ""
    low_ace: bool = False
    tie: int = 0
    dealer_bust: int = 1


@cache
def _house(dealer: tuple[int, bool], fault: DealerFault = "") -> House:
    """Return lookup tables of a dealer's play, with which `dealer_outcomes` gives final totals.

    Args:
        dealer: The total on which the dealer stands, and whether a soft 17 is hit.
        fault: How the dealer draws wrongly, if at all.
    """
    totals = {"low ace": HARD, "high ace": HARD + 10 * CARDS[:, 0].astype(int)}.get(fault, TOTAL)
    stands_on, hits_soft = dealer
    most_cards = {"one card": 3, "no cards": 2}.get(fault, 99)
    draws = (totals < stands_on + (SOFT & hits_soft)) & (most_cards > SIZE) | (SIZE == 1)
    outcome = np.minimum(totals, _DEALER_BUST)
    outcome[NATURAL] = outcome[NATURAL] if fault == "low ace" else _DEALER_NATURAL
    winnings = np.empty(len(_OUTCOMES))  # Only its length is read.
    return replace(house_of(Rules()), dealer_draws=draws, outcome=outcome, winnings=winnings)


# For a dealer who looks at the player's total: the total on which the dealer then stands.
_REACTIONS = {
    "beats": lambda total: min(total + 1, 21),
    "ties": lambda total: total,
    "stops ahead": lambda total: min(total + 1, 17),
    "chases": lambda total: max(total, 17),
}


@dataclass(frozen=True)
class CardModel:
    """A model of an environment's cards, which predicts its deals, draws and rewards.

    Attributes:
        deck: The number of each card in one deck, aces first.
        decks: The number of decks, which may be infinite.
        first_total: Lower totals are hit before the player is asked.
        natural_stands: Whether a natural is settled whatever the player does.
        shows_soft: Whether observations tell soft hands from hard ones.
        natural_pays: What a winning natural is paid.
    """

    deck: tuple[int, ...]
    decks: float
    first_total: int = 0
    natural_stands: bool = False
    shows_soft: bool = True
    natural_pays: float = 1.0

    @property
    def rewards(self) -> Array:
        """The rewards that a round without splits can end with, in bets and in rising order.

        Arrays by result have two more entries after these: any other reward, and no end yet.
        """
        return np.unique([-2, -1, -0.5, 0, 1, 2, self.natural_pays])

    def _left(self, removed: Array) -> Array:
        """Return the number of each card in the shoe, less the counts `removed` if it is finite."""
        if np.isinf(self.decks):
            return np.array(self.deck) + 0.0 * removed
        return np.maximum(np.array(self.deck) * self.decks - removed, 0.0)

    def _odds(self, removed: Array) -> Array:
        """Return the probability of drawing each card, once the counts `removed` are gone."""
        left = self._left(removed)
        return left / np.maximum(left.sum(axis=-1, keepdims=True), 1e-9)

    @cached_property
    def _cells(self) -> tuple[Array, Array]:
        """The probability of each group of the player's hands, and the mean cards that it holds.

        A group is indexed [hits so far, kind], where a kind is a hard or soft total, or a natural.
        """
        odds = self._odds(CARDS.astype(float))

        def draw(reach: Array) -> Array:
            return np.bincount(NEXT[:, 1:].ravel(), (reach[:, None] * odds).ravel(), len(reach))

        reach = draw(draw(np.arange(len(TOTAL)) == 0))
        while (low := reach * (self.first_total > TOTAL)).any():
            reach += draw(low) - low
        live = np.arange(len(TOTAL)) < BUST
        stages = [reach]
        live[NATURAL] = not self.natural_stands
        while len(stages) < STAGES:
            stages.append(draw(stages[-1] * live))
        members = np.arange(len(KINDS))[:, None] == _KIND
        weights = np.array(stages)[:, None] * members
        weight = weights.sum(axis=-1)
        return weight, weights @ CARDS.astype(float) / np.maximum(weight, 1e-300)[..., None]

    @cached_property
    def _card_odds(self) -> Array:
        """The odds of the next card, indexed [hits, kind, upcard - 1, card - 1]."""
        return self._odds(self._cells[1][:, :, None] + np.eye(10))

    @cached_property
    def _shown_as(self) -> Array:
        """A mask [kind shown, true kind] of how each hard total, soft total or natural is observed.

        A natural looks like a soft 21. Without a soft flag, a soft total looks like a hard one.
        """
        return np.arange(len(KINDS))[:, None] == kind_of(KIND_TOTAL, KIND_SOFT & self.shows_soft)

    def _as_shown(self, odds: Array) -> Array:
        """Average `odds[hits, kind, ...]` over hands with the same observation, and normalise."""
        mixing = self._shown_as * (self._cells[0][:, None] + 1e-30)
        mixed = (mixing @ odds.reshape(STAGES, len(KINDS), -1)).reshape(odds.shape)
        return mixed / np.maximum(mixed.sum(axis=-1, keepdims=True), 1e-300)

    def deal(self) -> Array:
        """Return the probability of each first observation, indexed [kind, upcard - 1]."""
        weight, removed = self._cells
        return self._shown_as @ (weight[0][:, None] * self._odds(removed[0]))

    def changes(self) -> Array:
        """Return the odds of each of the `CHANGES` in a total, for a hit that ends below 21."""
        following = np.append(KIND_TOTAL, 22)[_NEXT_KIND]
        counted = (following - KIND_TOTAL[:, None])[..., None] == CHANGES
        counted &= (following < 21)[..., None]
        counted[_NATURAL_KIND] &= not self.natural_stands
        return self._as_shown(self._card_odds @ counted)

    @cached_property
    def _dealers(self) -> dict[tuple[tuple[int, bool], DealerFault], Array]:
        return {}

    def _dealer_odds(self, dealer: tuple[int, bool], fault: DealerFault) -> Array:
        """Return the probability of each of the dealer's final totals, for each player's hand.

        Args:
            dealer: The total on which the dealer stands, and whether a soft 17 is hit.
            fault: How the dealer draws wrongly, if at all.

        Returns:
            An array [player's hits, player's hand in `KINDS`, upcard - 1, dealer's outcome].
        """
        if (dealer, fault) not in self._dealers:
            if fault in _REACTIONS:
                stands_on = enumerate(map(_REACTIONS[fault], KIND_TOTAL.tolist()))
                rows = [self._dealer_odds((total, False), "")[:, k] for k, total in stands_on]
                odds = np.stack(rows, axis=1)
            else:
                shoes = self._left(self._cells[1]).reshape(-1, 10)
                joint = dealer_outcomes(shoes, not np.isinf(self.decks), _house(dealer, fault))
                odds = joint / np.maximum(joint.sum(axis=-1, keepdims=True), 1e-300)
            self._dealers[dealer, fault] = odds.reshape(STAGES, len(KINDS), 10, -1)
        return self._dealers[dealer, fault]

    def _payoffs(self, game: GameVariant) -> Array:
        """Return what a standing hand wins, indexed [hits, kind, dealer's outcome]."""
        dealer = np.where(_OUTCOMES == _DEALER_NATURAL, 21, _OUTCOMES)
        totals = KIND_TOTAL - 10 * (KIND_SOFT & game.low_ace)
        paid = np.sign(totals[:, None] - dealer).astype(float)
        paid[paid == 0] = game.tie
        paid[:, [_PUSH_22, _DEALER_BUST]] = game.dealer_bust
        paid[:, _PUSH_22] *= not game.push_22
        natural = paid[_NATURAL_KIND].copy()
        paid = np.tile(paid, (STAGES, 1, 1))
        paid[max(game.charlie - 2, 0) if game.charlie else STAGES :] = 1
        if game.dealer_natural_beats_21 or game.peek:
            paid[..., _DEALER_NATURAL] = -1
        if game.on_21 == "wins":
            paid[1:, KIND_TOTAL == 21] = 1
        if game.natural_beats_21:
            natural[[21, _PUSH_22]] = 1
        if game.natural_beats_natural:
            natural[_DEALER_NATURAL] = 1
        paid[:, _NATURAL_KIND] = np.where(natural == 1, self.natural_pays, natural)
        return paid

    def _indicate(self, rewards: Array) -> Array:
        """Turn rewards into one-hot rows over `self.rewards`, any other reward, and no end yet."""
        known = np.asarray(rewards)[..., None] == self.rewards
        other = ~known.any(axis=-1, keepdims=True)
        return np.concatenate([known, other, np.zeros_like(other)], axis=-1).astype(float)

    def results(self, game: GameVariant, effect: str) -> Array:
        """Return the odds of each result of an action, indexed [hits, kind, upcard - 1, result].

        Args:
            game: How rounds are settled.
            effect: What the action does: `stand`, `hit`, `double`, `one card` (a double for one
                bet) or `no card` (a double without its card).
        """
        dealer, paid = self._dealer_odds(game.dealer, game.dealer_fault), self._payoffs(game)
        peeked = np.isin(np.arange(1, 11), game.peek)[:, None] * (_OUTCOMES == _DEALER_NATURAL)
        found, dealer = dealer * peeked, dealer * ~peeked
        stake = 2 if effect in ("double", "no card") else 1
        stakes = np.where((_OUTCOMES == _DEALER_NATURAL) & game.natural_takes_one_bet, 1, stake)
        odds = dealer @ self._indicate(paid * stakes)
        if effect not in ("stand", "no card"):
            drawn = self._after_card(game, odds, stake, effect == "hit")
            drawn *= dealer.sum(axis=-1, keepdims=True)
            if self.natural_stands:
                drawn[:, _NATURAL_KIND] = odds[:, _NATURAL_KIND]
            if game.on_21 == "must stand":
                drawn[1:, KIND_TOTAL == 21] = odds[1:, KIND_TOTAL == 21]
            odds = drawn
        odds[0] += found[0] @ self._indicate(paid[0])
        return self._as_shown(odds)

    def _after_card(self, game: GameVariant, standing: Array, stake: int, goes_on: bool) -> Array:
        """Return the odds of each result of drawing one card.

        Args:
            game: How rounds are settled.
            standing: The odds of each result of standing.
            stake: What a bust loses.
            goes_on: Whether the player is asked again, unless the hand is over.
        """
        after = np.concatenate([standing[1:], standing[-1:]])
        after /= np.maximum(after.sum(axis=-1, keepdims=True), 1e-300)
        if goes_on:
            asked = np.ones((STAGES, len(KINDS)), bool)
            asked[:, KIND_TOTAL == 21] = game.on_21 in ("asked", "must stand")
            if game.charlie and not game.charlie_waits:
                asked[game.charlie - 3 :] = False
            after[asked] = np.eye(after.shape[-1])[-1]
        bust = np.broadcast_to(self._indicate(np.array(-stake)), after[:, :1].shape)
        after = np.concatenate([after, bust], axis=1)[:, _NEXT_KIND]
        return (self._card_odds[:, :, :, None] @ after.transpose(0, 1, 3, 2, 4))[:, :, :, 0]
