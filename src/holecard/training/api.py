"""Training and comparing."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from holecard.counting.api import CountRounds, changed_system
from holecard.counting.learning import BUDGETS, CounterTraining, train_counter
from holecard.counting.ramp import Spread
from holecard.counting.saved import write_count
from holecard.game.count import System, check_countable
from holecard.game.rules import RulesLike, Word
from holecard.learners.base import Learner, Settings
from holecard.learners.registry import learner_class, name_of
from holecard.runs.folder import Folder
from holecard.runs.keeping import kept
from holecard.runs.provenance import made_by
from holecard.simulation.simulate import NO_COUNT
from holecard.support.checks import Rounds, Seed, Workers, check, checked, given
from holecard.support.errors import InputError
from holecard.support.threads import Progress, quietly
from holecard.training.comparison import Comparison
from holecard.training.comparison_saved import comparison_folder, write_comparison
from holecard.training.comparison_trials import describe, run_comparison, short_digest
from holecard.training.run import Training, run_training
from holecard.training.saved import run_folder, write_run
from holecard.training.sweep import Sweep, read_sweep


def _refuse(options: dict[str, Any], reason: str) -> None:
    for name in given(options):
        raise InputError(f"{name} {reason}. Leave it out.")


@checked
def train(
    rules: RulesLike = None,
    algo: str | type[Learner] = "model",
    rounds: Rounds | None = None,
    seed: Seed = 0,
    *,
    observe: Annotated[Literal["total", "composition", "count", "shoe"], Word] = "total",
    step_size: Any = None,
    discount: Any = None,
    exploration: Any = None,
    hidden: Any = None,
    system: Any = None,
    rounding: Any = None,
    deck_estimate: Any = None,
    spread: Spread | None = None,
    test_rounds: CountRounds | None = None,
    workers: Workers | None = None,
    out: Path | None = None,
    force: bool = False,
    progress: Progress = quietly,
) -> Any:
    """Learn from scratch. Gives a `Run` with its `strategy`, exact `ev` and `regret`, and `curve`.

    With `observe="count"` or `"shoe"` it learns bets too, and gives what `count` gives. With `out`
    it writes a run folder. Ctrl-C raises `Interrupted`, whose `run` is what was learned so far.
    """
    tuning = {
        "step_size": step_size,
        "discount": discount,
        "exploration": exploration,
        "hidden": hidden,
    }
    counted = {"system": system, "rounding": rounding, "deck_estimate": deck_estimate}
    kind = learner_class(algo)
    if observe in ("total", "composition"):
        _refuse(
            counted | {"spread": spread, "test_rounds": test_rounds}, "needs observe count or shoe"
        )
        kind.check(settings := Settings(**tuning))
        training = Training(rules, algo, observe, rounds or kind.default_rounds, seed, settings)
        folder = run_folder(out, training, force) if out else None
        return kept(lambda: run_training(training, workers, progress), write_run, folder)

    check_countable(rules)
    _refuse(
        tuning | {"algo": None if name_of(algo) == "model" else algo}, "does not apply to counting"
    )
    if observe == "shoe":
        _refuse(counted, "does not apply to observe shoe, which learns its own")
    system = NO_COUNT if observe == "shoe" else changed_system(System(), **counted)
    learn, test = BUDGETS[observe]
    if rounds:
        learn, test = check("rounds", rounds, CountRounds), min(rounds, test)
    counter = CounterTraining(
        rules, observe, system, spread or 12.0, learn, test_rounds or test, seed
    )
    folder = Folder(out, "count", counter.describe(), force) if out else None
    return kept(lambda: train_counter(counter, workers, progress), write_count, folder)


def sweep_fields(learners: Any) -> dict[str, Any]:
    listed = list(learners) if isinstance(learners, list | tuple) else [learners]
    if len(listed) == 1 and (
        isinstance(listed[0], Path) or str(listed[0]).lower().endswith(".toml")
    ):
        return read_sweep(Path(listed[0]))
    return {"learners": listed}


@checked
def compare(
    learners: Any,
    rules: Any = None,
    rounds: Any = None,
    seeds: Any = None,
    *,
    observe: Any = None,
    first_seed: Any = None,
    workers: Workers | None = None,
    scheduler: str | None = None,
    out: Path | None = None,
    force: bool = False,
    progress: Progress = quietly,
) -> Comparison:
    """Run algorithms over many seeds. `learners` is a list of them, or a sweep file.

    Each finished run is kept in `out`, so the same call again, or with more seeds, does only what
    is missing. Runs made by other code are never used, and with `force` all are made anew.
    """
    overrides = {
        "rules": rules,
        "rounds": rounds,
        "seeds": seeds,
        "observe": observe,
        "first_seed": first_seed,
    }
    sweep = Sweep(**sweep_fields(learners) | given(overrides))
    request = describe(sweep)
    code = made_by({name: learner_class(t.algo) for name, t in sweep.entrants().items()})
    out = out or Path("runs", f"compare-{short_digest(request['entrants'])}")
    folder = comparison_folder(out, request, force, code)
    comparison = kept(
        lambda: run_comparison(sweep, folder, workers, scheduler, progress),
        write_comparison,
        folder,
    )
    return replace(comparison, folder=folder.path)
