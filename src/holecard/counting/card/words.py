"""A card in words, the same on the terminal and on paper."""

from holecard.counting.betting import format_amount, format_bet, signed
from holecard.counting.card.card import Card
from holecard.counting.run import format_hourly, format_ruin, habit_lines, unit_suffix
from holecard.game.count import LOWEST, new_count_trackers, surplus_ace
from holecard.game.hands import ACE
from holecard.report.words import Table

_ROUNDED = {"floor": "down", "truncate": "towards zero", "round": "to the nearest"}
_DECKS = {"exact": "", "half": " (to the nearest half)", "whole": " (to the nearest whole)"}


def counting_lines(card: Card) -> list[str]:
    system, rules = card.system, card.rules
    rounded = f"rounded {_ROUNDED[system.rounding]}"
    if system.imbalance(rules):
        fractions = f", {rounded}" * any(tag % 1 for tag in system.tags)
        start = signed(new_count_trackers(system, rules)["initial"].item() / 100)
        lines = [f"Go by the running count{fractions}. Start it at {start} after each shuffle."]
    else:
        decks = f"decks of {rules.deck_size} cards left{_DECKS[system.deck_estimate]}"
        lines = [f"Go by the true count: the running count ÷ the {decks}, {rounded}."]
    if card.side_count:
        surplus = signed(surplus_ace(system) / 100)
        lines.append(
            f"Count aces on the side. For the bets only, add {surplus} to the running count for "
            f"each ace left above {rules.deck[ACE - 1]} a deck, and the opposite for each below."
        )
    return lines


def betting_lines(card: Card) -> list[str]:
    if not card.run:
        return []
    price, least = card.run.price, card.run.betting.min_bet
    outlook = (
        f"With a bankroll of {format_amount(price.bankroll)}{unit_suffix(card.run)} this wins {format_hourly(price)} an "
        f"hour, with a risk of ruin of {format_ruin(price.prospects(0))}."
    )
    return [*["Bets are money."] * bool(least), *habit_lines(card.run), outlook]


def efficiency_line(card: Card) -> str:
    side = " with the side count" * bool(card.side_count)
    return (
        f"Betting correlation {card.betting_correlation:.2f}{side}, playing efficiency "
        f"{card.playing_efficiency:.2f}, insurance correlation {card.insurance_correlation:.2f}."
    ).replace("-", "−")


def worth_line(card: Card) -> str:
    bets, rows = f"bets from 1 to {round(card.spread, 1):g}", card.indices
    if not rows:
        return "No index play is worth learning with these tags."
    if not any(row.worth for row in rows):
        return f"With {bets} these tags cannot beat this game, so no index adds any SCORE."
    total = signed(sum(row.worth for row in rows), ".1f")
    return (
        f"Worth is the SCORE that an index adds to those before it, with {bets}: "
        f"about {total} for these {len(rows)}."
    )


def index_notes(card: Card) -> list[str]:
    notes = []
    if card.listed.insurance is None:
        notes.append("Never insure.")
    if any(row.index == LOWEST for row in card.indices):
        notes.append(f"An index of {signed(LOWEST)} holds at every count.")
    if card.run and card.listed.rows() != card.run.player.indices.rows():
        own = len(card.run.player.indices.rows()) or "no"
        notes.append(f"The run was measured, and its bets were chosen, with {own} indices.")
    return notes


def indices_table(card: Card) -> Table:
    rows = [
        [hand, upcard, above, below, signed(index), f"{worth:z.2f}".replace("-", "−")]
        for hand, upcard, index, above, below, worth in card.indices
    ]
    return Table(["Hand", "Upcard", "At or above", "Below", "Index", "Worth"], rows, 4)


def bets_table(card: Card) -> Table | None:
    if not card.ramp:
        return None
    steps = [count for count in card.ramp if count > LOWEST]
    lowest = f"≤ {signed(steps[0] - 1)}" if steps else "any"
    counts = [lowest, *(f"≥ {signed(count)}" for count in steps)]
    rows = zip(counts, map(format_bet, card.ramp.values()), strict=True)
    return Table(["Count", "Bet"], [list(row) for row in rows], 0)
