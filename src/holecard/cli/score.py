"""The commands that evaluate strategies: `score`, `simulate` and `grade`.

`score` computes a strategy's value exactly, `simulate` estimates it by playing, and `grade` scores
the strategies of a whole class of students.
"""

from pathlib import Path

from holecard._util.errors import InputError
from holecard._util.files import export
from holecard._util.parallel import Progress
from holecard.agents.gradebook import GRADEBOOK
from holecard.agents.grading import grade as grade_class
from holecard.agents.rollout import simulate as simulate_player
from holecard.agents.scoreboard import Scoreboard
from holecard.agents.scoring import chart_blocks, play_of_source, read_layout
from holecard.cli.options import (
    LAYOUT_FLAGS,
    RULE_FLAGS,
    Force,
    Json,
    Options,
    Out,
    Rounds,
    Seed,
    Workers,
    rules_from,
    with_flags,
)
from holecard.cli.output import print_json, run_with_progress, show
from holecard.report.blocks import Note, Text
from holecard.report.formats import percent
from holecard.report.terminal import print_report, print_text
from holecard.storage.folder import Folder, new_path, run_and_save
from holecard.storage.sources import open_source, own_rules

_CUT_CARD_EFFECT = (
    "Dealing to a cut card differs slightly: a shoe whose tens come early holds more rounds, and "
    "those are short of tens. Use --penetration 0 to match the exact figure."
)


@with_flags(rules=RULE_FLAGS, layout=LAYOUT_FLAGS)
def score(
    *strategies: str,
    out: Path | None = None,
    force: Force = False,
    json: Json = False,
    rules: Options,
    layout: Options,
) -> int:
    """Compute the exact expected value of each strategy, and list its mistakes, costliest first.

    Args:
        strategies: Files with charts, Q tables or policies, the folders of runs or saved scores,
            or basic, optimal, mimic-the-dealer, never-bust or random.
        out: A folder for an HTML report and its tables, or a .csv file for the table of scores.
    """
    if not strategies:
        raise InputError("Name a strategy to score: a file, a run folder or basic.")
    inputs = *strategies, rules.get("rules")

    def work(progress: Progress, out: Path | None) -> Scoreboard:
        scores = []
        for name in strategies:
            source = open_source(name, read_layout(layout))
            game = rules_from(rules, own_rules(source))
            scores.append((name, play_of_source(source, game).score()))
            progress(len(scores), len(strategies))
        board = Scoreboard(scores)
        if out and out.suffix.lower() == ".csv":
            export({out: board.to_csv()}, force, inputs)
        elif out:
            request = [[name, one.ev, one.rules.as_json()] for name, one in scores]
            folder = Folder(out, "score", request, force, inputs=inputs)
            run_and_save(lambda: board, Scoreboard.write, folder)
        return board

    outcome = run_with_progress("Scoring", work, out=out)
    if len(strategies) > 1 and not json:  # The table of scores does not show how files were read.
        for name, one in outcome.result.scores:
            if one.path:
                print_report([Text(f"{name}, as read:"), Text(" ".join(one.notes))])
                print_report(chart_blocks(one))
    show(outcome.result, json, out=outcome.folder)
    return outcome.status


@with_flags(rules=RULE_FLAGS, layout=LAYOUT_FLAGS)
def simulate(
    strategy: str,
    /,
    *,
    rounds: Rounds = None,
    seed: Seed = 0,
    workers: Workers = None,
    json: Json = False,
    rules: Options,
    layout: Options,
) -> int:
    """Estimate a strategy's expected value by playing many rounds, dealing to the cut card.

    Args:
        strategy: A file with a chart or a Q table, the folder of a run or a saved score, or basic,
            optimal, mimic-the-dealer, never-bust or random.
        rounds: How many rounds to play. Default: 10M.
    """
    source = open_source(strategy, read_layout(layout))
    game = rules_from(rules, own_rules(source))
    result, _, status = run_with_progress(
        "Playing", simulate_player, source, game, rounds, seed, workers=workers
    )
    if json:
        print_json({"strategy": strategy, "rules": game.as_json()} | result.as_json())
    else:
        exact = percent(play_of_source(source, game).score().ev)
        comparison = f"From a full shoe, {strategy} earns exactly {exact} of its bet per round."
        caveat = [Note(_CUT_CARD_EFFECT)] if game.cut else []
        print_report([Note(f"Rules: {game}."), *result.report(), Text(comparison), *caveat])
    return status


@with_flags(rules=RULE_FLAGS, layout=LAYOUT_FLAGS)
def grade(
    *paths: Path,
    out: Out = None,
    force: Force = False,
    json: Json = False,
    rules: Options,
    layout: Options,
) -> int:
    """Score students' strategies, and write a gradebook and reports for each student and the class.

    Args:
        paths: The submissions: one folder or zip that holds a file, folder or zip for each student,
            or else a path for each student. Without rule flags, each is scored under the rules
            saved with it, or else the default rules.
    """
    common_rules = rules_from(rules) if rules else None
    out = out or new_path("grade")
    grades, folder, status = run_with_progress(
        "Grading", grade_class, paths, common_rules, out=out, layout=layout, force=force
    )
    show(grades, json, out=folder)
    if folder and not json:
        print_text(f"Gradebook: {folder / GRADEBOOK}")
    return status or int(bool(grades.failures))
