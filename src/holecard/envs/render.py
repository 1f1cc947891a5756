"""Rendering for the environments: the cards that a player can see, as text or as an image."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError
from holecard.envs.handle import TableHandle
from holecard.game.actions import SURRENDER
from holecard.game.hands import BUST, NATURAL, SOFT, TOTAL, card_name, hand_of

METADATA: dict[str, Any] = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 4}
RenderMode = Literal["ansi", "human", "rgb_array"] | None
FACE_DOWN = "?"
_WIDTH, _ROW_HEIGHT = 640, 96  # Pixels, like the next two.
_CARD_WIDTH, _CARD_HEIGHT = 44, 60


class VisibleHand(NamedTuple):
    """One hand on the table: a caption such as "You (soft 18) to act", and its cards' names."""

    caption: str
    faces: list[str]


def _total_name(cards: list[int], from_split: bool = False) -> str:
    hand = hand_of(cards)
    if hand == NATURAL and not from_split:
        return "blackjack"
    return f"{'soft ' * bool(SOFT[hand])}{TOTAL[hand]}{', bust' * (hand >= BUST)}"


def _player_total(handle: TableHandle, spot: int) -> str:
    """Return a label for a player's hand, such as "soft 18" or "20, doubled".

    It gives the total, and anything else that affects the payout. `spot` is the hand's index at the
    table that `handle` wraps.
    """
    cards, record = handle.cards(spot), handle.tables[0]["spots"][spot]
    marks = {
        "doubled": record["doubled"],
        "rescued" if record["doubled"] else "surrendered": record["intent"] == SURRENDER,
        "Charlie": 0 < handle.rules.charlie <= len(cards) and hand_of(cards) < BUST,
    }
    total = _total_name(cards, bool(record["split_card"]))
    return ", ".join([total, *(mark for mark, holds in marks.items() if holds)])


def visible_hands(
    handle: TableHandle, turn: int | None, first_is_you: bool = False
) -> Iterator[list[VisibleHand]]:
    """Yield the captioned hands to display: a list for the dealer, and then one for each seat.

    Args:
        handle: The table.
        turn: The table's index of the hand that is to act, or None if the round is over and the
            hole card is shown.
        first_is_you: Whether to call the first of several seats "You". A lone seat always is.
    """
    dealer = handle.dealer()
    if not dealer:  # No bet has been placed yet.
        yield [VisibleHand("Dealer", [])]
        yield [VisibleHand("You", [])]
        return
    if turn is None:
        yield [VisibleHand(f"Dealer ({_total_name(dealer)})", [*map(card_name, dealer)])]
    else:
        yield [VisibleHand("Dealer", [card_name(dealer[0]), FACE_DOWN])]
    seats = int(handle.tables[0]["seats"])
    for seat in range(seats):
        name = "You" if seat == 0 and (first_is_you or seats == 1) else f"Seat {seat + 1}"
        row = []
        for spot in handle.spots(seat):
            status = f" {handle.reward(spot):+g}" if turn is None else " to act" * (spot == turn)
            caption = f"{name} ({_player_total(handle, spot)}){status}"
            row.append(VisibleHand(caption, [*map(card_name, handle.cards(spot))]))
        yield row


def as_text(rows: list[list[VisibleHand]]) -> str:
    """Format the hands at a table as text, with each hand's caption and cards on one line.

    `rows` holds a list of hands for the dealer, and then one for each seat.
    """
    hands = [hand for row in rows for hand in row]
    width = max(25, *(len(caption) + 1 for caption, _ in hands))
    return "\n".join(f"{caption + ':':<{width}} {' '.join(faces)}" for caption, faces in hands)


def _as_image(rows: list[list[VisibleHand]]) -> Array:
    from PIL import Image, ImageDraw, ImageFont

    image = Image.new("RGB", (_WIDTH, _ROW_HEIGHT * len(rows) + 16), "#14603c")
    pen = ImageDraw.Draw(image)
    small, large = ImageFont.load_default(13), ImageFont.load_default(20)
    for line, row in enumerate(rows):
        width = (_WIDTH - 16) // len(row)
        for column, (caption, faces) in enumerate(row):
            left, top = 16 + column * width, 32 + line * _ROW_HEIGHT
            scale = min((width - 6) / pen.textlength(caption, small), 1)
            pen.text((left, top - 20), caption, "white", font_size=int(13 * scale))
            step = min(_CARD_WIDTH + 6, (width - _CARD_WIDTH - 12) / max(len(faces) - 1, 1))
            for position, face in enumerate(faces):
                x, fill = left + position * step, "#8c2f39" if face == FACE_DOWN else "white"
                outline = x, top, x + _CARD_WIDTH, top + _CARD_HEIGHT
                pen.rounded_rectangle(outline, 5, fill, "black")
                pen.text((x + 4, top + 3), face.strip(FACE_DOWN), "black", large)
    return np.array(image)


def render(mode: str | None, handle: TableHandle | None, turn: int | None) -> str | Array | None:
    """Render a blackjack table in one of Gymnasium's render modes.

    Args:
        mode: "ansi" returns text, "human" prints it, "rgb_array" returns an image, and None does
            nothing.
        handle: The table, or None before the first reset, which is an error.
        turn: The table's index of the hand that is to act, or None if the round is over and the
            hole card is shown.
    """
    if mode is None:
        return None
    if handle is None:
        raise InputError("There is nothing to render before reset().")
    rows = list(visible_hands(handle, turn))
    if mode == "human":
        print(as_text(rows), end="\n\n")
        return None
    return as_text(rows) if mode == "ansi" else _as_image(rows)
