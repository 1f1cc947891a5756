"""Runs and comparisons in words, the same on the terminal and on the pages."""

from holecard.learners.registry import name_of
from holecard.pages.words import Table, points, standing
from holecard.training.comparison import Comparison
from holecard.training.run import Run


def run_verdict(run: Run) -> str:
    when = "Stopped after" if run.interrupted else "After"
    return f"{when} {run.rounds:,} rounds, {name_of(run.training.algo)} {standing(run.score)}."


def comparison_table(comparison: Comparison) -> Table:
    rows = [
        [
            r.algo,
            f"{r.rounds:,}",
            str(r.seeds),
            points(r.regret),
            f"{points(r.low)} to {points(r.high)}",
        ]
        for r in comparison.results
    ]
    return Table(["Learner", "Rounds", "Seeds", "Regret, points", "95% interval"], rows)


def comparison_verdict(comparison: Comparison) -> str:
    """It names a winner only if the seeds show that it beats every other learner."""
    if not comparison.results:
        return "No run ended, so there is nothing to compare."
    best, *rivals = comparison.ranked()
    regret = (
        f"{points(best.regret)} points ({points(best.low)} to {points(best.high)}) "
        f"after {best.rounds:,} rounds"
    )
    if not rivals:
        return f"{best.algo} ends with a regret of {regret}."
    level = [rival.algo for rival in rivals if not comparison.beats(best.algo, rival.algo)]
    if not level:
        unequal = any(rival.rounds != best.rounds for rival in rivals)
        caveat = " The learners had different numbers of rounds." if unequal else ""
        return f"{best.algo} ends with the least regret: {regret}.{caveat}"
    others = ", ".join(level) if len(level) <= 3 else f"{len(level)} others"
    return f"No clear winner: these seeds do not tell {best.algo} from {others}. Try more seeds."
