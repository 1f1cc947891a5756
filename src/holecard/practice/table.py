"""The table from the player's seat: the visible cards, the count, and the value of each choice.

Values are expectations over the unseen cards, so the cards that come next play no part in them.
"""

import numpy as np

from holecard._util.compiled import Array
from holecard.envs.handle import TableHandle
from holecard.exact.advice import PlayerHand, action_values, card_counts, insurance_for, removed_by
from holecard.exact.solution import Solution, solution_of
from holecard.game.actions import SPLIT
from holecard.game.count import COUNTS, NO_COUNT, count_bin, new_count_trackers
from holecard.game.hands import ACE
from holecard.practice.card import PracticeCard

FEWEST_CARDS = 15  # With fewer left, a round might run out and continue from the discards.
_TRAY_WIDTH = 12  # In characters.


class PracticeTable:
    """The table of a practice session, as the player in the first seat sees it.

    It keeps the count of the cards shown, and computes the exact value of the player's choices.

    Attributes:
        card: The strategy card, the right bets and plays, that the player is graded against.
        handle: The game engine's table, which deals and plays the rounds.
        record: The engine's state of the round, as a NumPy record of the dtype `TABLE`.
        shoe: The engine's state of the shoe, as a NumPy record of the dtype `SHOE`.
        system: The counting system, whose tags are all 0 if the player keeps no count.
        balanced: Whether the system is balanced, so that decisions use the true count and not the
            running count.
    """

    def __init__(self, card: PracticeCard, rng: np.random.Generator) -> None:
        self.card, self.rules, self.system = card, card.rules, card.system or NO_COUNT
        self.handle = TableHandle.fresh(card.rules, rng, seats=1 + card.others)
        self.record, self.shoe = self.handle.tables[0], self.handle.tables["shoe"][0]
        self.balanced = not self.system.imbalance(self.rules)
        self._side_count = side_count = bool(card.ramp and card.ramp.side_count)
        self._play_tracker = new_count_trackers(self.system, self.rules)[0]
        self._bet_tracker = new_count_trackers(self.system, self.rules, side_count=side_count)[0]

    @property
    def upcard(self) -> int:
        """The dealer's visible card."""
        return int(self.record["upcard"])

    def hand(self, spot: int = 0, legal: int = 0) -> PlayerHand:
        """Return one of the player's hands, in the form that the exact solver takes.

        Args:
            spot: Which hand: 0 for the first, and higher for those made by splitting.
            legal: The legal actions as a bit mask, which says whether the hand may be split.
        """
        record, cards = self.record["spots"][spot], tuple(self.handle.cards(spot))
        may_split = bool(legal >> SPLIT)
        return PlayerHand(cards, int(record["split_card"]), may_split, bool(record["doubled"]))

    def seen(self) -> Array:
        """Return how many of each card were shown since the shuffle, aces first."""
        dealt = removed_by(self.rules, self.shoe["cards"][: self.shoe["top"]])
        hidden = [] if self.record["over"] else [self.record["dealer"]["cards"][1]]
        return np.maximum(dealt - card_counts(hidden), 0)  # A shuffle may follow the hole card.

    def unseen(self) -> Array:
        """Return how many of each card are in the shoe or face down, aces first."""
        return self.rules.shoe - self.seen()

    def running_count(self) -> float:
        """Return the running count: its starting value, plus the tag of every card shown since."""
        return float(self.system.hundredths @ self.seen() / 100 + self.system.start(self.rules))

    def count(self, for_bets: bool = False) -> int:
        """Return the count, as a whole number, by which the player should now play or bet.

        It is the rounded true count, or the running count in an unbalanced system.

        Args:
            for_bets: Whether the count is for a bet. If the player keeps a side count of aces, that
                count is adjusted for them.
        """
        tracker = self._bet_tracker if for_bets else self._play_tracker
        running = int(tracker["tags"][1:] @ self.seen())
        return int(COUNTS[count_bin(tracker, running, int(self.unseen().sum()))])

    def at_count(self, for_bets: bool = False) -> str:
        """Return the current count as a phrase such as " at true count +2", to append to a message.

        The phrase is empty if the player keeps no count.

        Args:
            for_bets: Whether to give the count for a bet, which may be adjusted for aces.
        """
        if not self.card.system:
            return ""
        count, kind = self.count(for_bets), "true" if self.balanced else "running"
        beyond = {COUNTS[0]: " or less", COUNTS[-1]: " or more"}.get(count, "")
        adjusted = ", adjusted for aces" * (for_bets and self._side_count)
        return f" at {kind} count {count:+d}{beyond}{adjusted}"

    def decks_left(self) -> float:
        """Return the number of unseen decks as the player estimates it, such as to a half deck."""
        step = float(self._play_tracker["cards_step"])
        return max(1, int(self.unseen().sum() / step + 0.5)) * step / self.rules.deck_size

    def discarded_share(self) -> float:
        """Return the share of the shoe's cards that lie in the discard tray."""
        discards = int(self.shoe["top" if self.record["over"] else "start"])
        return discards / int(self.shoe["size"])

    def decks_left_text(self) -> str:
        """Return the decks left as closely as the player may know them, such as "~4.5"."""
        exact, decks = self.system.deck_estimate == "exact", self.decks_left()
        cards = f" ({self.unseen().sum()} cards)" * (exact or self._side_count)
        return (f"{decks:.2f}" if exact else f"~{decks:g}") + cards

    def tray(self) -> str:
        """Return a line that shows the discard tray and the decks left."""
        filled = round(_TRAY_WIDTH * self.discarded_share())
        return f"Tray [{'#' * filled:.<{_TRAY_WIDTH}}] decks left: {self.decks_left_text()}"

    @property
    def _values_use_unseen_cards(self) -> bool:
        """Whether plays and bets are valued for the cards really left, and not for a full shoe."""
        return self.card.system is not None and self.unseen().sum() >= FEWEST_CARDS

    def play_values(self, hand: PlayerHand) -> dict[str, float]:
        """Return the EV of each legal action for `hand`, by name, with best play afterwards.

        EVs are in units of the initial bet.
        """
        shoe = self.rules.shoe
        if self._values_use_unseen_cards:
            shoe = self.unseen() + card_counts((*hand.out_of_shoe, self.upcard))
        return action_values(self.rules, shoe, hand, self.upcard)

    def insurance_value(self) -> float:
        """Return the EV of taking insurance now, in units of the player's initial bet."""
        full_shoe = self.rules.shoe - removed_by(self.rules, (*self.hand().cards, ACE))
        return insurance_for(self.unseen() if self.card.system else full_shoe).value

    def edge(self) -> float:
        """Return the player's exact expected gain on the next round, per unit bet.

        It assumes that the round is played as the player's strategy card says at the current count,
        insurance included. A wrong bet's cost is this edge times the amount by which it fell short.
        """
        if self._values_use_unseen_cards:
            solution = Solution(self.rules, tuple(self.unseen().tolist()))
        else:
            solution = solution_of(self.rules)
        shoe, count = np.array(solution.shoe), self.count()
        ev = solution.ev(self.card.strategy_at(count))
        if self.card.insures(count) and shoe[ACE - 1]:
            ev += shoe[ACE - 1] / shoe.sum() * insurance_for(shoe - card_counts([ACE])).value
        return float(ev)
