"""indices."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import holecard
from holecard.cli.options import (
    NO_COUNT_FLAGS,
    NO_RULE_FLAGS,
    CountFlags,
    Force,
    Json,
    Out,
    RuleFlags,
)

if TYPE_CHECKING:
    from holecard.counting.card.card import Card


def _print_card(card: "Card") -> None:
    from holecard.cli import printing
    from holecard.counting.betting import signed
    from holecard.counting.card import words as card_words

    tags = ", ".join(f"{name}: {signed(tag)}" for name, tag in card.system.by_card.items())
    for line in (f"Rules: {card.rules}.", f"Tags: {tags}.", *card_words.counting_lines(card)):
        printing.say(line)
    if bets := card_words.bets_table(card):
        printing.print_table(bets)
    for line in card_words.betting_lines(card):
        printing.say(line)
    if card.indices:
        printing.print_table(card_words.indices_table(card))
    printing.say(" ".join([card_words.worth_line(card), *card_words.index_notes(card)]), "bold")
    printing.say(card_words.efficiency_line(card))


def indices(
    run: str | None = None,
    /,
    *,
    top: int | None = None,
    side_count: str | None = None,
    out: Out = None,
    force: Force = False,
    json: Json = False,
    counting: CountFlags = NO_COUNT_FLAGS,
    flags: RuleFlags = NO_RULE_FLAGS,
) -> int:
    """Find a game's index plays, best first, and make a card that prints on one page.

    Args:
        run: A counter's folder, for the card of that run: its rules, system, indices and bets.
            A ranking's folder gives that of its best game.
        top: Keep only so many, insurance included. Default: all that are worth learning.
        side_count: aces, to bet by a side count of them.
    """
    from holecard.cli import printing
    from holecard.counting.card.saved import card_results
    from holecard.storage.folder import new_path

    source: str | Path | holecard.Rules
    if run and Path(run).is_dir():
        if flags.given():
            raise holecard.InputError(
                "A run's card shows it as it was measured, with its own rules. "
                "Count it again with the change, or leave out the run."
            )
        source = Path(run)
    elif run and flags.rules:
        raise holecard.InputError(f"{run} is no run's folder. Give a folder or --rules, not both.")
    else:
        source = flags.over(run)

    def work(progress: object, **options: Any) -> "Card":
        return holecard.indices(source, top=top, force=force, **options)

    options = asdict(counting) | {"side_count": side_count, "out": out or new_path("indices")}
    card, out, status = printing.finished("Solving", work, **options)
    if json:
        printing.print_json(card_results(card) | {"out": str(out)})
        return status
    _print_card(card)
    if out:
        printing.say(f"Card: {out / 'card.html'}")
    return status
