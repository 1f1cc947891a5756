"""score, grade and simulate."""

from functools import partial
from pathlib import Path

import holecard
from holecard.terminal.options import (
    NO_RULE_FLAGS,
    Force,
    Json,
    Out,
    Rounds,
    RuleFlags,
    Seed,
    Workers,
)


def score(
    *strategies: str,
    out: Path | None = None,
    force: Force = False,
    json: Json = False,
    flags: RuleFlags = NO_RULE_FLAGS,
) -> None:
    """Score strategies exactly, and list their mistakes by cost.

    Args:
        strategies: Charts, Q tables or policies (sheets, .json, .npy, .npz), run folders, or
            basic, optimal, mimic-the-dealer, never-bust or random.
        out: A folder for a page and the tables, or a .csv file for the table of scores.
    """
    from holecard.grading.handins import open_handin, rules_it_brings
    from holecard.grading.scores import names_by_rules, scored, scores_results, write_scores
    from holecard.pages import words
    from holecard.terminal import printing

    if not strategies:
        raise holecard.InputError("Name a strategy to score: a file, a run folder or basic.")
    with printing.working("Scoring") as progress:
        results = []
        for name in strategies:
            source = open_handin(name)
            results.append(scored(name, source, flags.over(rules_it_brings(source))))
            progress(len(results), len(strategies))
        if out:
            write_scores(results, out, force)
    if json:
        printing.print_json(scores_results(results))
        return
    for result in results:
        if len(results) == 1 or result.from_file:
            form = "as read" if result.from_file else "as a chart"
            printing.say(f"{result.name}, {form}:", "bold")
            if result.is_table:
                printing.say(result.read_as)
            printing.print_chart(result.charts[0])
    if len(results) > 1:
        for rules, names in names_by_rules(results).items():
            whose = f" for {', '.join(names)}" if len(names) < len(results) else ""
            printing.say(f"Rules{whose}: {rules}.", "dim")
        printing.print_table(words.scores_table([(r.name, r.score) for r in results]))
    else:
        (only,) = results
        if only.score.mistakes:
            printing.print_table(words.mistakes_table(only.score, 10))
        printing.say(f"Rules: {only.rules}.", "dim")
        printing.say(f"It {words.standing(only.score)}.", "bold")
    if out:
        printing.say(f"Saved in {out}")


def grade(
    *paths: Path,
    out: Out = None,
    force: Force = False,
    json: Json = False,
    flags: RuleFlags = NO_RULE_FLAGS,
) -> int:
    """Grade a class: a table for the gradebook, a page for each student and one for the class.

    Args:
        paths: Students' Q tables, policies, charts or runs, or a folder with a file or a folder
            for each student.
    """
    from holecard.grading import gradebook
    from holecard.runs.folder import new_path
    from holecard.terminal import printing

    work = partial(holecard.grade, paths, flags.over(), force=force)
    grades, folder, status = printing.finished("Grading", work, out=out or new_path("grade"))
    status = status or int(bool(grades.failures))
    if json:
        printing.print_json(grades.as_json() | {"out": folder and str(folder)})
        return status
    if grades.results:
        printing.print_table(gradebook.ranking(grades))
    if (mistakes := gradebook.common_mistakes(grades, 5)).rows:
        printing.say("The most common mistakes:", "bold")
        printing.print_table(mistakes)
    for name, reason in grades.failures:
        printing.say(f"{name} was not graded. {reason}")
    printing.say(f"Rules: {grades.rules}.", "dim")
    printing.say(gradebook.summary(grades), "bold")
    if folder:
        printing.say(f"Gradebook: {folder / gradebook.GRADEBOOK}")
    printing.say_where(folder)
    return status


def simulate(
    strategy: str,
    /,
    *,
    rounds: Rounds = None,
    seed: Seed = 0,
    workers: Workers = None,
    json: Json = False,
    flags: RuleFlags = NO_RULE_FLAGS,
) -> int:
    """Play a strategy for many rounds, dealing to the cut card.

    Args:
        strategy: A chart or Q table file, a run folder, or basic, optimal, mimic-the-dealer,
            never-bust or random.
        rounds: Default: 10M.
    """
    from holecard.grading.handins import open_handin, rules_it_brings
    from holecard.grading.played import played_results, played_words
    from holecard.pages.words import percent
    from holecard.terminal import printing

    source = open_handin(strategy)
    rules = flags.over(rules_it_brings(source))
    work = partial(holecard.simulate, source, rules, rounds, seed, workers=workers)
    result, _, status = printing.finished("Playing", work)
    if json:
        printing.print_json(played_results(strategy, rules, result))
        return status
    exact = percent(holecard.score(source, rules).ev)
    verdict, details = played_words(result)
    printing.say(f"Rules: {rules}.", "dim")
    printing.say(f"{strategy}: {verdict}", "bold")
    printing.say(details)
    printing.say(f"The first round from a full shoe is worth exactly {exact}.")
    if rules.cut:
        printing.say(
            "Dealing to a cut card differs slightly: a shoe whose tens come early holds more "
            "rounds, and those are short of tens. Use --penetration 0 to match the exact figure."
        )
    return status
