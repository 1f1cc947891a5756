"""train and compare."""

from dataclasses import asdict
from functools import partial

import holecard
from holecard._util.process import print_error
from holecard.cli.count import print_count
from holecard.cli.options import (
    NO_COUNT_FLAGS,
    NO_RULE_FLAGS,
    CountFlags,
    Force,
    Json,
    Out,
    Rounds,
    RuleFlags,
    Seed,
    Seeds,
    Workers,
)


def train(
    *,
    algo: str = "model",
    rounds: Rounds = None,
    observe: str = "total",
    seed: Seed = 0,
    step_size: float | None = None,
    discount: float | None = None,
    exploration: float | None = None,
    hidden: int | None = None,
    test_rounds: str | None = None,
    workers: Workers = None,
    out: Out = None,
    force: Force = False,
    json: Json = False,
    counting: CountFlags = NO_COUNT_FLAGS,
    flags: RuleFlags = NO_RULE_FLAGS,
) -> int:
    """Learn blackjack from scratch, score the result and write a report.

    Args:
        algo: model (default), q-learning, double-q, sarsa, expected-sarsa, monte-carlo,
            policy-gradient, neural-sarsa, dqn, ppo, or your own as FILE.py:Class. Settings
            may follow, as in ucb.py:UCB:c=0.5.
        observe: total (default) or composition; count or shoe to learn bets as well.
        step_size: A constant step size, in place of the learner's schedule.
        discount: Default: 1.
        exploration: A constant epsilon, in place of the learner's schedule.
        hidden: Units in a network's hidden layer.
        test_rounds: Fresh rounds on which a learned counter is measured.
    """
    from holecard.cli import printing
    from holecard.exact.solution import solution_of
    from holecard.experiments.run import Run
    from holecard.experiments.saved import run_results
    from holecard.experiments.words import run_setup, run_verdict
    from holecard.report.charts import beside_basic
    from holecard.storage.folder import new_path
    from holecard.strategy.chart import chart_of

    run, out, status = printing.finished(
        "Training",
        partial(holecard.train, flags.over(), algo, rounds, seed),
        observe=observe,
        step_size=step_size,
        discount=discount,
        exploration=exploration,
        hidden=hidden,
        test_rounds=test_rounds,
        workers=workers,
        out=out or new_path("train"),
        force=force,
        **asdict(counting),
    )
    if not isinstance(run, Run):
        print_count(run, out, json)
    elif json:
        printing.print_json(run_results(run) | {"out": str(out)})
    else:
        chart = chart_of(run.strategy, run.rules)
        printing.print_chart(beside_basic(solution_of(run.rules), chart, run.strategy)[0])
        printing.say(f"\n{run_setup(run)}", "dim")
        printing.say(run_verdict(run), "bold")
        printing.say_where(out)
    return status


def compare(
    *learners: str,
    rounds: Rounds = None,
    seeds: Seeds = None,
    first_seed: int | None = None,
    observe: str | None = None,
    test_rounds: str | None = None,
    workers: Workers = None,
    scheduler: str | None = None,
    out: Out = None,
    force: Force = False,
    json: Json = False,
    counting: CountFlags = NO_COUNT_FLAGS,
    flags: RuleFlags = NO_RULE_FLAGS,
) -> int:
    """Compare learners over many seeds. Run again, it does only the runs that are missing.

    Args:
        learners: Algorithms, with settings if you like (q-learning:step_size=0.1,discount=0.9),
            your own as FILE.py:Class, or one TOML sweep file.
        rounds: For each run. Default: 1M.
        first_seed: Default: 0.
        observe: total (default) or composition; count or shoe to rank counters by SCORE.
        test_rounds: Fresh rounds on which each counter is measured. Default: 5M.
        scheduler: The address of a Dask scheduler to run on.
    """
    from holecard.cli import printing
    from holecard.experiments.api import sweep_fields
    from holecard.experiments.comparison_saved import comparison_results
    from holecard.experiments.words import comparison_method, comparison_table, comparison_verdict

    rules = flags.over(sweep_fields(learners).get("rules"))
    comparison, saved_in, status = printing.finished(
        "Comparing",
        partial(holecard.compare, learners, rules, rounds, seeds),
        observe=observe,
        first_seed=first_seed,
        test_rounds=test_rounds,
        workers=workers,
        scheduler=scheduler,
        out=out,
        force=force,
        **asdict(counting),
    )
    folder = saved_in if status else comparison.folder
    for algo, seed, error in comparison.failures:
        print_error(f"Failed: {algo!r}, seed {seed}: {error}")
    if json:
        printing.print_json(comparison_results(comparison) | {"out": folder and str(folder)})
    else:
        printing.print_table(comparison_table(comparison))
        printing.say(f"Rules: {comparison.rules}. {comparison_method(comparison)}", "dim")
        printing.say(comparison_verdict(comparison), "bold")
        printing.say_where(folder)
    return status or int(bool(comparison.failures))
