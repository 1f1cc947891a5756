"""The `holecard reproduce` command, which repeats a published blackjack learning experiment."""

from typing import Annotated

from cyclopts import Parameter

from holecard._util.errors import InputError
from holecard.cli.options import RULE_FLAGS, Force, Json, Options, Out, Workers, with_flags
from holecard.cli.output import run_with_progress, show
from holecard.published.reproduce import reproduce as run_reproduction
from holecard.storage.folder import new_path


# The rule flags are accepted, but not listed, so that using one gets an explanation.
@with_flags(rules=Annotated[RULE_FLAGS, Parameter(show=False)])
def reproduce(
    name: str,
    /,
    *,
    seeds: int | None = None,
    workers: Workers = None,
    out: Out = None,
    force: Force = False,
    json: Json = False,
    rules: Options,
) -> int:
    """Run a published experiment again, and compare the published numbers with the new ones.

    Args:
        name: The experiment: tutorial, perez-uribe or sutton-barto.
        seeds: How many runs to make for each figure. Default: 100.
    """
    if rules:
        raise InputError(
            "A published experiment is played by its own rules. Leave the rule flags out, or use "
            "them with train and a preset: tutorial, perez-uribe or gymnasium."
        )
    out = out or new_path("reproduce")
    outcome = run_with_progress(
        "Reproducing", run_reproduction, name, seeds, workers=workers, out=out, force=force
    )
    show(outcome.result, json, out=outcome.folder)
    return outcome.status
