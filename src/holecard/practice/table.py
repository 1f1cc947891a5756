"""The table from the player's seat: the cards that show, the discards, and the count."""

import numpy as np

from holecard._util.compiled import Array
from holecard.envs.handle import TableHandle
from holecard.envs.render import as_text, visible_hands
from holecard.exact.advice import Held, by_card
from holecard.game.actions import SPLIT
from holecard.game.count import COUNTS, NO_COUNT, count_bin, new_count_trackers
from holecard.game.shoe import cut_card_is_out, open_round
from holecard.practice.card import OwnCard

_TRAY = 12  # Characters.


class TableView:
    """The player has the first seat."""

    def __init__(self, card: OwnCard, rng: np.random.Generator) -> None:
        self.rules, self.system = card.rules, card.system or NO_COUNT
        self.handle = TableHandle.fresh(card.rules, rng, seats=1 + card.others)
        self.record, self._shoe = self.handle.tables[0], self.handle.tables["shoe"][0]
        self._side_count = bool(card.ramp and card.ramp.side_count)
        self._for_play = new_count_trackers(self.system, self.rules)[0]
        self._for_bets = new_count_trackers(self.system, self.rules, side_count=self._side_count)[0]
        self.balanced = not self.system.imbalance(self.rules)

    def open_round(self) -> None:
        open_round(self._shoe)

    @property
    def shuffles(self) -> int:
        return int(self._shoe["shuffles"])

    @property
    def cut_card_is_out(self) -> bool:
        return cut_card_is_out(self._shoe)

    @property
    def upcard(self) -> int:
        return int(self.record["upcard"])

    @property
    def situation(self) -> int:
        return int(self.record["situation"])

    def held(self, spot: int = 0, legal: int = 0) -> Held:
        record = self.record["spots"][spot]
        cards, room = tuple(self.handle.cards(spot)), bool(legal >> SPLIT)
        return Held(cards, int(record["split_card"]), room, bool(record["doubled"]))

    def seen(self) -> Array:
        """[card - 1], since the shuffle. The hole card is shown when the round is over."""
        seen = by_card(self._shoe["cards"][: self._shoe["top"]])
        hole = [] if self.record["over"] else [self.record["dealer"]["cards"][1]]
        return np.maximum(seen - by_card(hole), 0) * (not self.rules.infinite)

    def unseen(self) -> Array:
        return self.rules.shoe - self.seen()

    def running_count(self) -> float:
        watch = self._for_play
        return float((watch["tags"][1:] @ self.seen() + watch["initial"]) / watch["point"])

    def count(self, for_bets: bool = False) -> int:
        """As the card goes by it: rounded, and with the decks left as they are estimated."""
        watch = self._for_bets if for_bets else self._for_play
        running = int(watch["tags"][1:] @ self.seen())
        return int(COUNTS[count_bin(watch, running, int(self.unseen().sum()))])

    def count_words(self, for_bets: bool = False) -> str:
        kind = "true count" if self.balanced else "running count"
        adjusted = ", adjusted for aces" * (for_bets and self._side_count)
        count = self.count(for_bets)
        beyond = {COUNTS[0]: " or less", COUNTS[-1]: " or more"}.get(count, "")
        return f"{kind} {count:+d}{beyond}{adjusted}"

    def decks_left(self) -> float:
        """As closely as the card estimates them."""
        step = float(self._for_play["cards_step"])
        return max(1, int(self.unseen().sum() / step + 0.5)) * step / self.rules.deck_size

    def tray(self) -> str:
        """The discards, and all that the player needs to know of the cards left."""
        discards = int(self._shoe["top" if self.record["over"] else "start"])
        full = round(_TRAY * discards / int(self._shoe["size"]))
        exact, decks = self.system.deck_estimate == "exact", self.decks_left()
        left = f"{decks:.2f}" if exact else f"~{decks:g}"
        cards = f" ({self.unseen().sum()} cards)" * (exact or self._side_count)
        return f"Tray [{'#' * full:.<{_TRAY}}] decks left: {left}{cards}"

    def shown(self, turn: int | None) -> str:
        """With no `turn` the round is over."""
        return as_text([*visible_hands(self.handle, turn, True)])
