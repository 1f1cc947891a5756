"""score, grade and simulate."""

from functools import partial
from pathlib import Path

import holecard
from holecard.cli.options import (
    NO_RULE_FLAGS,
    Force,
    Json,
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
    from holecard.agents.handins import open_handin, rules_it_brings
    from holecard.agents.scores import names_by_rules, scored, scores_results, write_scores
    from holecard.cli import printing
    from holecard.report import words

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
    from holecard.agents.handins import open_handin, rules_it_brings
    from holecard.agents.played import played_results, played_words
    from holecard.cli import printing
    from holecard.report.words import percent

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
