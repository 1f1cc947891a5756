"""What a count was taken to mean: the game, the player and the bets, in words."""

from collections.abc import Iterator

import numpy as np

from holecard.counting.bets.betting import Betting
from holecard.counting.bets.money import figure
from holecard.counting.bets.own import OwnBets
from holecard.counting.indices.well_known import WELL_KNOWN
from holecard.counting.perfect.measure import Plan
from holecard.counting.run import CountRun
from holecard.counting.words import amount, share, signed
from holecard.game.count import LOWEST, new_count_trackers
from holecard.game.hands import ACE, DECK
from holecard.learners.registry import describe_inputs
from holecard.readers.index_tables import read_indices
from holecard.report.words import Table
from holecard.strategy.chart import Chart
from holecard.strategy.index_plays import Indices

_ROUNDINGS = {"floor": "down", "truncate": "towards zero", "round": "to the nearest"}
_DECKS = {"exact": "exactly", "half": "to the nearest half", "whole": "to the nearest whole"}


def _play(run: CountRun) -> str:
    origin, indices = run.player.origin, run.player.indices
    if run.player.perfect:
        solved = run.ledger.shoes * Plan.of(run.request["rounds"]).strata
        return (
            "Play: perfect, by the exact values of the cards left, insurance too. A sample of "
            f"{solved:,} shoes met in these rounds was solved, and the intervals include its error."
        )
    if run.learned:
        strategy = "learned from rounds alone, and measured on other shoes"
    elif isinstance(origin, Chart):
        strategy = "the chart given"
    elif origin:
        strategy = f"{origin}, for these rules"
    else:
        strategy = "the strategy given, as it stands"
    if run.player.linear:
        return f"Play: {strategy}."
    insurance = "never" if indices.insurance is None else f"from {signed(indices.insurance)}"
    if not run.rules.deck[ACE - 1]:
        insurance = "never offered, as the deck has no aces"
    plays = str(len(indices.plays) or "none")
    if indices.name:
        top = f"top {indices.top} of the " * bool(indices.top)
        plays += f" (the {top}{indices.name} indices)"
    return f"Play: {strategy}. Index plays: {plays}. Insurance: {insurance}."


def _count(run: CountRun) -> list[str]:
    if run.player.perfect:
        return ["The count is the exact edge before the deal, in quarters of a point."]
    if run.player.linear:
        return ["The count is the player's own estimate of the edge, from all the cards seen."]
    system = run.player.system
    tags = ", ".join(f"{card}: {signed(tag)}" for card, tag in system.by_card.items())
    if not system.imbalance(run.rules):
        count = f"True count, with the decks left known {_DECKS[system.deck_estimate]}"
    else:
        start = new_count_trackers(system, run.rules)["initial"].item() / 100
        count = f"Running count, from {signed(start)}, as the tags are unbalanced on this deck"
    rounding = f"{system.rounding} ({_ROUNDINGS[system.rounding]})"
    return [f"Tags: {tags}.", f"{count}. Rounding: {rounding}."]


def _bets(run: CountRun) -> str:
    ramp = dict(run.price.ramp)
    lowest = amount(ramp.pop(LOWEST))
    steps = [f"{lowest} below {signed(min(ramp))}" if ramp else f"{lowest} at every count"]
    steps += [f"{amount(bet)} from {signed(count)}" for count, bet in ramp.items()]
    bets = f"Ramp: {', '.join(steps)}."
    if run.betting.ramp is not None:
        return bets
    rounds = "these rounds" if run.flattered else f"{run.pilot_rounds:,} other rounds"
    betting = run.betting
    if not betting.risk:
        limits = f"{figure(betting.least)} to {figure(betting.top(betting.least))}"
        return f"{bets} It was the best from {limits} on {rounds}."
    spread = f", with a spread of up to {betting.spread:g}" if betting.spread else ""
    return f"{bets} It was sized for a risk of at most {share(betting.risk)}{spread}."


def habit_lines(run: CountRun) -> Iterator[str]:
    habits = run.player.habits
    enter_at, leave_below = habits.enter_at, habits.leave_below
    if habits.side_count:
        yield "Bets go by the count adjusted for a side count of aces, and plays by the plain one."
    if habits.spots > 1:
        yield f"Spots: {habits.spots}, each with the ramp's bet. A round's figures are their sum."
    if enter_at is not None:
        leaves = "at the shuffle" if leave_below is None else f"below {signed(leave_below)}"
        yield f"Watches each shoe, enters at {signed(enter_at)} and leaves {leaves}."
    elif leave_below is not None:
        yield f"Leaves below {signed(leave_below)}, and waits for the shuffle."
    if habits.fresh_shoe_below is not None:
        below = signed(habits.fresh_shoe_below)
        yield f"Goes to a fresh shoe below {below}, which takes the time of {habits.walk} rounds."


def _watching(run: CountRun) -> Iterator[str]:
    if run.ledger.watched:
        yield "Figures are per round of time, played or not. The counts shown are those played."


def _limits(betting: Betting) -> list[str]:
    if not (betting.min_bet and betting.step):
        return []
    most = f"to {figure(betting.max_bet)}" if betting.max_bet else "and up"
    chips = "" if betting.ramp and not betting.chip else f", in chips of {figure(betting.step)}"
    return [f"Amounts are money. The table takes {figure(betting.min_bet)} {most}{chips}."]


def _agent(run: CountRun, own: OwnBets) -> list[str]:
    sees = "the count" if run.request.get("sees") == "count" else "each card's share of the shoe"
    lines = [
        f"Play, insurance and bets: the agent's own, on Counting-v0, which shows {sees} "
        f"and takes bets from 1 to {run.betting.spread:g}."
    ]
    if own.missing_states:
        lines.append(f"Its table had nothing to go by in {own.missing_states:,} states.")
    if not own.without_luck:
        lines.append(
            "Luck is left in: a deal was changed, a shoe cut short, or a hidden card read."
        )
    return lines


def setup_lines(run: CountRun) -> list[str]:
    game = f"Rules: {run.rules}. Other players: {run.others or 'none'}."
    player = (
        _agent(run, run.own)
        if run.own
        else [_play(run), *habit_lines(run), *_watching(run), *_limits(run.betting), _bets(run)]
    )
    lines = [game, *_count(run), *player]
    if run.learned:  # Format 1 had one counter, and did not name it.
        algo, track = run.request.get("algo", "model"), run.request.get("track", "knows-rules")
        lines.append(describe_inputs(algo, track, run.request["observe"]))
    if run.interrupted:
        carry_on = (
            "" if run.learned or run.own else " Repeat it with its folder as --out to carry on."
        )
        lines.append(f"This run was stopped early.{carry_on}")
    return lines


def _by_question(indices: Indices) -> dict[tuple[str, ...], list[str]]:
    questions = [str(index.question) for index in indices.plays]
    if indices.insurance is not None:
        questions.insert(indices.insurance_place, "insure")
    rows = zip(questions, indices.rows(), strict=True)
    return {
        (hand, upcard, question): [hand, upcard, above, below, signed(count)]
        for question, (hand, upcard, count, above, below) in rows
    }


def indices_table(run: CountRun) -> Table:
    """Indices that were learned for Hi-Lo stand beside the well-known ones."""
    header = ["Hand", "Upcard", "At or above", "Below", "Index"]
    ours = _by_question(run.player.indices)
    if worths := run.player.indices.worths:
        header.append("Worth, SCORE")
        for row, worth in zip(ours.values(), worths, strict=True):
            row.append(f"{worth:.2f}")
    comparable = run.player.system.name == "hi-lo" and np.array_equal(run.rules.deck, DECK)
    if not (ours and run.learned and comparable):
        return Table(header, list(ours.values()), 4)
    known, no_worth = _by_question(read_indices(WELL_KNOWN)), [""] * bool(worths)
    rows = [[*row, known[key][-1] if key in known else ""] for key, row in ours.items()]
    rows += [
        [*play, "none", *no_worth, index]
        for key, (*play, index) in known.items()
        if key not in ours
    ]
    return Table([*header, "Well-known"], rows, 4)
