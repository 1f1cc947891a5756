"""Runs and comparisons in words, the same on the terminal and on the pages."""

from holecard.experiments.comparison import Comparison
from holecard.experiments.measures import SCORE
from holecard.experiments.run import Run
from holecard.learners.registry import TRACKS, describe_inputs
from holecard.report.words import Table, standing


def run_verdict(run: Run) -> str:
    when = "Stopped after" if run.interrupted else "After"
    return f"{when} {run.rounds:,} rounds, {run.training.algo} {standing(run.exact)}."


def run_setup(run: Run) -> str:
    training = run.training
    settings = "".join(f", {name} {value}" for name, value in training.settings.items())
    return (
        f"Rules: {run.rules}. Seed {training.seed}{settings}. "
        f"{describe_inputs(training.algo, training.track, training.observe)}"
    )


def comparison_table(comparison: Comparison) -> Table:
    measure = comparison.measure
    rows = [
        [
            row.algo,
            row.track,
            f"{row.rounds:,}",
            str(row.seeds),
            measure.show(measure.of(row)),
            f"{measure.show(row.low)} to {measure.show(row.high)}",
        ]
        for row in comparison.results
    ]
    heading = "SCORE" if measure is SCORE else "Regret, points"
    return Table(["Learner", "Track", "Rounds", "Seeds", heading, "95% interval"], rows, 2)


def comparison_method(comparison: Comparison) -> str:
    scoring = "Every run is scored exactly."
    if comparison.measure is SCORE:
        scoring = "Every run is tested on other rounds, and a SCORE below 0 is that of a loser."
    tracks = [track for track in TRACKS if any(row.track == track for row in comparison.results)]
    given = (f"A {track} learner is given {TRACKS[track]}." for track in tracks)
    return " ".join([scoring, "Figures are interquartile means over seeds.", *given])


def comparison_verdict(comparison: Comparison) -> str:
    """It names a winner only if the seeds show that it beats every other learner."""
    if not comparison.results:
        return "No run ended, so there is nothing to compare."
    measure, (best, *rivals) = comparison.measure, comparison.ranked()
    value, low, high = map(measure.show, (measure.of(best), best.low, best.high))
    figure = f"{value}{measure.unit} ({low} to {high}) after {best.rounds:,} rounds"
    if not rivals:
        return f"{best.algo} ends with a {measure.word} of {figure}."
    if level := [rival.algo for rival in rivals if not comparison.beats(best.algo, rival.algo)]:
        others = ", ".join(level) if len(level) <= 3 else f"{len(level)} others"
        return (
            f"No clear winner: these seeds do not tell {best.algo} from {others}. Try more seeds."
        )
    most = "least" if measure.sign > 0 else "highest"
    sentences = [f"{best.algo} ends with the {most} {measure.word}: {figure}."]
    if best.track == "knows-rules" and any(rival.track != best.track for rival in rivals):
        sentences.append(
            "It knows the payoffs and sees the dealer's cards, unlike a model-free one."
        )
    if any(rival.rounds != best.rounds for rival in rivals):
        sentences.append("The learners had different numbers of rounds.")
    return " ".join(sentences)
