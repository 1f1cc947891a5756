"""`holecard.check`: play a home-made environment from outside, and say what is wrong with it."""

import copy
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import SkipValidation

from holecard._util.errors import InputError, short_repr
from holecard._util.parallel import Progress
from holecard._util.validation import PathLike, Rounds, Seed, checked
from holecard.checking.adapter import EnvLike
from holecard.checking.result import Check, write_check
from holecard.checking.session import Session
from holecard.checking.supervision import seeded
from holecard.game.rules import RulesLike, read_rules
from holecard.readers.layout import Layout
from holecard.report.progress import with_progress_bar
from holecard.storage.folder import Folder

MIN_ROUNDS, MAX_ROUNDS = 1_000, 5_000_000


def _maker(env: Any) -> Callable[[], Any]:
    """Return a function that makes environments, from a class, a function or an instance."""
    if isinstance(env, type) or (callable(env) and not hasattr(env, "step")):
        return env
    if env is None or isinstance(env, str | int | float | dict | list | tuple):
        raise InputError(
            f"{short_repr(env)} is not an environment. Give its class, an instance, or a function "
            "that makes one."
        )

    modules = {id(module): module for module in list(sys.modules.values())}

    def make() -> Any:
        try:  # An attribute that is a module, such as `random`, is shared.
            return copy.deepcopy(env, dict(modules))
        except Exception:  # It may hold a window or a file.
            return env

    return make


@with_progress_bar("Checking")
@checked
def check(
    env: SkipValidation[EnvLike],
    *,
    rules: RulesLike = None,
    layout: Layout | None = None,
    rounds: Rounds | None = None,
    seed: Seed = 0,
    out: PathLike | None = None,
    force: bool = False,
    progress: SkipValidation[Progress | None] = None,
) -> Check:
    """Play a blackjack environment through `reset` and `step`, and find its rules and its faults.

    The environment may follow Gymnasium's API or old Gym's, or return three values. What it prints
    is hidden, and an exception or an endless loop becomes a finding. An instance is copied, and the
    global random generators are restored, so a check does not disturb training.

    Args:
        env: The environment's class, a function that makes one, or an instance.
        rules: The game that it is meant to be. Default: any sound game is accepted.
        layout: The format of its observations and actions. Default: inferred.
        rounds: How many rounds to play, from 1,000 to 5 million. Default: 200,000, or as many as
            fit in a minute.
        seed: The seed of the cards and of the actions.
        out: A folder in which to save the result and its page.
        force: Whether to replace a different result in `out`.
        progress: Called with the rounds done and the rounds in all.

    Returns:
        The findings, the simplest rules that fit, and the layout.

    Raises:
        InputError: `env` is not an environment, or another argument is not valid.

    Example:
        >>> import gymnasium as gym, holecard
        >>> report = holecard.check(gym.make("Blackjack-v1"), rules="gymnasium", rounds=5000)
        >>> report.ok, report.layout.actions
        (True, ('stand', 'hit'))
    """
    if rounds and not MIN_ROUNDS <= rounds <= MAX_ROUNDS:
        raise InputError(f"rounds cannot be {rounds:,}: it should be from 1,000 to 5 million.")
    given = None if rules is None else read_rules(rules)
    session = Session(_maker(env), given, layout or Layout(), rounds, seed, progress)
    request = {
        "env": getattr(env, "__name__", type(getattr(env, "unwrapped", env)).__name__),
        "rules": given and given.as_json(),
        "layout": layout and layout.as_json(),
        "rounds": rounds,
        "seed": seed,
    }
    folder = out and Folder(out, "check", request, force)
    with seeded(seed), np.errstate(all="ignore"):  # Rewards may be infinite or NaN.
        result = replace(session.run(), request=request)
    if folder:
        write_check(result, folder)
    return result
