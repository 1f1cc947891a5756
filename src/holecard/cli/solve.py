"""solve and advise."""

import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import holecard
from holecard.cli.options import NO_RULE_FLAGS, Json, RuleFlags


def solve(
    *,
    shoe: str | None = None,
    chart: Path | None = None,
    hands: Path | None = None,
    values: Path | None = None,
    transitions: Path | None = None,
    force: bool = False,
    json: Json = False,
    flags: RuleFlags = NO_RULE_FLAGS,
) -> None:
    """Find optimal play and basic strategy, exactly.

    Args:
        shoe: The cards left: ten counts, aces first, such as 24,24,24,24,24,24,24,24,24,96.
        chart: Write basic strategy to this CSV file.
        hands: Write the value of each action on each two-card hand.
        values: Write V* and Q* for every decision.
        transitions: Write the transition table (infinite deck and no splits only).
        force: Replace a file that holds something else.
    """
    from holecard._util import files
    from holecard.cli import printing
    from holecard.exact import export
    from holecard.exact.solution import Solution
    from holecard.exact.transitions import transitions_of
    from holecard.report.charts import laid_out
    from holecard.report.words import percent, shoe_words

    rules = flags.over()
    with printing.working("Solving"):
        solution = holecard.solve(rules, shoe)
        figures = {"optimal_ev": solution.optimal_ev, "basic_ev": solution.basic_ev}
        start = time.perf_counter()  # Again, now that the compiled code is loaded.
        Solution(rules, solution.shoe).basic_ev  # noqa: B018
        seconds = time.perf_counter() - start
        writers = (
            (chart, solution.chart.to_csv),
            (hands, lambda: export.hands_csv(solution)),
            (values, lambda: export.values_of(solution).to_csv()),
            (transitions, lambda: transitions_of(rules, solution.shoe).to_csv()),
        )
        paths = [path.resolve() for path, _ in writers if path]
        if len(set(paths)) < len(paths):
            raise holecard.InputError("Two tables are to go to one file. Give each its own.")
        files.export({path: write() for path, write in writers if path}, force)
    if json:
        understood = {"rules": rules.as_json(), "shoe": solution.shoe}
        printing.print_json(figures | {"seconds": seconds} | understood)
        return
    printing.print_chart(laid_out(solution.chart))
    if shoe is None:
        printing.say(f"\nRules: {rules}.", "dim")
    else:
        printing.say(f"\nRules: {', '.join(rules.phrases())}.", "dim")
        printing.say(shoe_words(solution.shoe, rules.infinite), "dim")
    printing.say(
        f"Optimal play:   {percent(solution.optimal_ev, 6)} of the bet per round, exactly", "bold"
    )
    printing.say(f"Basic strategy: {percent(solution.basic_ev, 6)}", "bold")


def advise(
    hand: str,
    upcard: str | None = None,
    /,
    *,
    seen: str = "",
    after_split: bool = False,
    doubled: bool = False,
    true_count: float | None = None,
    running_count: float | None = None,
    system: Annotated[str | None, Parameter(allow_leading_hyphen=True, alias="--tags")] = None,
    decks_left: float | None = None,
    json: Json = False,
    flags: RuleFlags = NO_RULE_FLAGS,
) -> None:
    """Say what to do with one hand, and what each action is worth.

    Args:
        hand: Your cards (8,8 or A7 or A,2,4), a total (16 or "soft 18"), or the word insurance.
        upcard: The dealer's card.
        seen: Other cards that have left the shoe, such as 5,5,K.
        after_split: The hand came from a split. Its first card is the one that was split.
        doubled: The hand was doubled, and includes the card that it drew.
        true_count: In place of seen cards: the mean shoe at this count, your cards counted too.
            For an unbalanced system it is the running count.
        running_count: The same, by the running count.
        system: Of the count: hi-lo (default), ko, zen and so on, or ten tags for A,2,...,10.
        decks_left: At that count. Default: half of the shoe.
    """
    from holecard.cli import printing
    from holecard.game.hands import ACE, read_card, read_cards
    from holecard.solving.advising import insurance_words
    from holecard.solving.read_hand import is_insurance, read_hand
    from holecard.strategy.cells import Row

    rules = flags.over()
    given: dict[str, Any] = {
        "doubled": doubled,
        "after_split": after_split,
        "true_count": true_count,
        "running_count": running_count,
        "system": system,
        "decks_left": decks_left,
    }
    with printing.working("Solving"):
        advice = holecard.advise(hand, upcard, rules, seen, **given)
    if json:
        held = "insurance" if is_insurance(hand) else read_hand(hand)
        cards = {
            "hand": str(held) if isinstance(held, Row) else held,
            "upcard": read_card(upcard or ACE),
            "seen": read_cards(seen),
        }
        printing.print_json(asdict(advice) | cards | given | {"rules": rules.as_json()})
        return
    for line in (f"Rules: {rules}.", *advice.understood):
        printing.say(line, "dim")
    if advice.insurance:
        printing.say(insurance_words(advice), "bold")
    if is_insurance(hand):
        return
    verdict = advice.action.capitalize()
    if len(advice.values) == 1:
        verdict += ": the hand is over, with nothing left to decide"
    elif doubled and advice.action == "surrender":
        verdict += ", which rescues the double"
    counted = true_count is not None or running_count is not None
    values = "Values in that shoe" if counted else "Exact values"
    bet = "first bet" if doubled else "bet"
    printing.say(f"{verdict}. {values}, as a share of the {bet}:", "bold")
    for action, value in sorted(advice.values.items(), key=lambda item: -item[1]):
        printing.say(f"  {action:<10}{value:>+11.4%}")
