"""The `holecard check` command, which finds the rules and the faults of a home-made environment."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from holecard._util.process import print_error
from holecard.checking.check import check as check_environment
from holecard.checking.loading import open_environment
from holecard.cli.options import (
    RULE_FLAGS,
    Force,
    Json,
    Options,
    Seed,
    flags_of,
    rules_from,
    with_flags,
)
from holecard.cli.output import run_with_progress, show
from holecard.readers.layout import Layout


@with_flags(rules=RULE_FLAGS, layout=flags_of(Layout, "Layout (inferred unless given)"))
def check(
    environment: str,
    /,
    *,
    rounds: Annotated[
        Any, Parameter(help="How many to play. Default: 200k, or a minute's.")
    ] = None,
    seed: Seed = 0,
    out: Path | None = None,
    force: Force = False,
    json: Json = False,
    rules: Options,
    layout: Options,
) -> int:
    """Play your own environment, say which game it is, and report its faults.

    The exit status is 1 if there are findings. Without any rules, every sound game is accepted.

    Args:
        environment: FILE.py:Name, for a class, a function that makes an environment, or an
            instance. Or the id of a Gymnasium environment.
        out: A folder in which to save the result and its page.
    """
    options = {"rounds": rounds, "seed": seed, "out": out, "force": force}
    options |= {"rules": rules_from(rules) if rules else None, "layout": Layout(**layout)}
    env = open_environment(environment, print_error)
    outcome = run_with_progress("Checking", check_environment, env, **options)
    show(outcome.result, json, out=outcome.folder)
    return outcome.status or int(not outcome.result.ok)
