"""The table as a player sees it, in text or as a picture."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError
from holecard.envs.felt import Felt
from holecard.game.actions import SURRENDER
from holecard.game.hands import BUST, SOFT, TOTAL, card_name, hand_of

METADATA: dict[str, Any] = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 4}
RenderMode = Literal["ansi", "human", "rgb_array"] | None
_WIDTH, _ROW = 640, 96
_CARD_WIDTH, _CARD_HEIGHT = 44, 60


def total_name(cards: list[int]) -> str:
    hand = hand_of(cards)
    return f"{'soft ' * bool(SOFT[hand])}{TOTAL[hand]}{', bust' * (hand >= BUST)}"


def _standing(felt: Felt, spot: int) -> str:
    """A player's total, and all else that bears on what the hand is paid."""
    cards, record = felt.cards(spot), felt.tables[0]["spots"][spot]
    marks = {
        "doubled": record["doubled"],
        "rescued" if record["doubled"] else "surrendered": record["intent"] == SURRENDER,
        "Charlie": 0 < felt.rules.charlie <= len(cards) and hand_of(cards) < BUST,
    }
    return ", ".join([total_name(cards), *(mark for mark, holds in marks.items() if holds)])


def _rows(
    felt: Felt, turn: int | None, yours: bool = False
) -> Iterator[list[tuple[str, list[str]]]]:
    """The dealer, then each seat: a caption and the faces of each hand. No turn: it is over."""
    dealer = felt.dealer()
    if not dealer:  # Before the first bet.
        yield [("Dealer", [])]
        yield [("You", [])]
        return
    if turn is None:
        yield [(f"Dealer ({total_name(dealer)})", [*map(card_name, dealer)])]
    else:
        yield [("Dealer", [card_name(dealer[0]), "?"])]
    seats = int(felt.tables[0]["seats"])
    for seat in range(seats):
        row, name = [], "You" if seat == 0 and (yours or seats == 1) else f"Seat {seat + 1}"
        for spot, reward in zip(felt.spots(seat), felt.outcome(seat)["hand_rewards"], strict=True):
            note = f" {reward:+g}" if turn is None else " to act" * (spot == turn)
            faces = [*map(card_name, felt.cards(spot))]
            row.append((f"{name} ({_standing(felt, spot)}){note}", faces))
        yield row


def as_text(felt: Felt, turn: int | None, yours: bool = False) -> str:
    """The first seat is called You if it is `yours`, or the only one."""
    hands = [hand for row in _rows(felt, turn, yours) for hand in row]
    width = max(25, *(len(caption) + 1 for caption, _ in hands))
    return "\n".join(f"{caption + ':':<{width}} {' '.join(faces)}" for caption, faces in hands)


def as_picture(felt: Felt, turn: int | None) -> Array:
    from PIL import Image, ImageDraw, ImageFont

    rows = list(_rows(felt, turn))
    picture = Image.new("RGB", (_WIDTH, _ROW * len(rows) + 16), "#14603c")
    pen = ImageDraw.Draw(picture)
    small, large = ImageFont.load_default(13), ImageFont.load_default(20)
    for line, row in enumerate(rows):
        room = (_WIDTH - 16) // len(row)
        for column, (caption, faces) in enumerate(row):
            left, top = 16 + column * room, 32 + line * _ROW
            fit = min((room - 6) / pen.textlength(caption, small), 1)
            pen.text((left, top - 20), caption, "white", font_size=int(13 * fit))
            step = min(_CARD_WIDTH + 6, (room - _CARD_WIDTH - 12) / max(len(faces) - 1, 1))
            for place, face in enumerate(faces):
                x, fill = left + place * step, "#8c2f39" if face == "?" else "white"
                outline = x, top, x + _CARD_WIDTH, top + _CARD_HEIGHT
                pen.rounded_rectangle(outline, 5, fill, "black")
                pen.text((x + 4, top + 3), face.strip("?"), "black", large)
    return np.array(picture)


def render(mode: str | None, felt: Felt | None, turn: int | None) -> str | Array | None:
    if mode is None:
        return None
    if felt is None:
        raise InputError("There is nothing to render before reset().")
    if mode == "human":
        print(as_text(felt, turn), end="\n\n")
        return None
    return as_text(felt, turn) if mode == "ansi" else as_picture(felt, turn)
