"""Playing rounds of a home-made environment, and recording every step.

The actions do not depend on the cards. Each round follows a *script*, a sequence of actions chosen
at random beforehand. That keeps the loop fast, and makes the odds of every hand known exactly.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from holecard._util.compiled import Array
from holecard.checking.adapter import Adapter
from holecard.checking.supervision import supervised
from holecard.checking.transitions import Key, TransitionCounts, key_function, key_of, size_of

GOES_ON, ENDED, MASKED, RAISED = range(4)  # What became of a step.
MAX_STEPS = 40  # In one round. Four split hands of small cards take fewer.
_MOST_HITS = 8
_HIT_PROBABILITY = 0.5
_STAND_SHARE = 0.5  # Of the last actions of rounds, if there are actions besides hit and stand.
_MAX_STORED = 15_000_000  # Values in all the distinct observations, which take up to 500 MB.
_COLUMNS = 5


class Trace:
    """A log of every step in some rounds of a home-made environment, in order.

    Observations are stored as numbers, which index `keys`, and actions as their positions among the
    environment's actions.

    Attributes:
        log: Five numbers for each step: the observation, the action, the reward, the next
            observation, and `GOES_ON`, `ENDED`, `MASKED` or `RAISED`. A step that was masked or
            that raised changed nothing, and the round went on.
        starts: The position in `log` of each round's first step.
        errors: The first exception that each action raised.
        example: One observation in the environment's own form.
        current: The key of the latest observation, which a script may read.
    """

    def __init__(self) -> None:
        self.log: list[float] = []
        self.starts: list[int] = []
        self.numbers: dict[Key, int] = {}
        self.errors: dict[int, BaseException] = {}
        self.example: Any = None
        self.current: Key = None

    @property
    def keys(self) -> list[Key]:
        """The distinct observations at which an action was asked for, as hashable keys."""
        return [*self.numbers]

    def has_moved_and_ended(self) -> bool:
        """Return whether some step changed the observation, and some step ended a round."""
        before, after = self.log[0::_COLUMNS], self.log[3::_COLUMNS]
        return before != after and ENDED in self.log[4::_COLUMNS]

    def table(self, rounds: int | None = None) -> tuple[Array, Array]:
        """Return the log as an array [step, column], and the row on which each round starts.

        `rounds` limits the table to the first so many rounds.
        """
        starts = self.starts[:rounds]
        log = self.log if starts == self.starts else self.log[: self.starts[len(starts)]]
        return np.array(log, float).reshape(-1, _COLUMNS), np.array(starts, int) // _COLUMNS

    def counts(self, actions: Sequence[Any], rounds: int | None = None) -> TransitionCounts:
        """Count the first observations and the transitions of the first `rounds` rounds, or all.

        `actions` lists the environment's own actions. The next key of a last step is None.
        """
        keys, starts = self.keys, self.starts[:rounds]
        end = self.starts[len(starts)] if len(starts) < len(self.starts) else len(self.log)
        log: list[Any] = self.log
        rows = Counter(zip(*(log[column:end:_COLUMNS] for column in range(_COLUMNS)), strict=True))
        counts = TransitionCounts(Counter(keys[log[row]] for row in starts if row < end))
        for (seen, action, reward, following, status), count in rows.items():
            if status in (GOES_ON, ENDED):
                after = None if status == ENDED else keys[following]
                counts.steps[keys[seen], actions[action], reward, after, status == ENDED] = count
        return counts


def _record(
    env: Adapter, scripts: Iterable[Iterable[int]], trace: Trace, seed: int, deadline: float
) -> None:
    """Play a round for each script, a list of action indices, and log its steps in `trace`.

    Play stops early at `deadline`, a value of `time.monotonic`, or at the limit on memory.
    """
    log, numbers, actions, act = trace.log, trace.numbers, env.calls.actions, env.act
    masked, most_keys = bool(env.calls.legal), _MAX_STORED
    to_key: Callable[[Any], Key] = key_of
    for script in scripts:
        observation = env.start(seed if env.make or not log else None)
        seed += 1
        if not log:
            trace.example, to_key = observation, key_function(observation)
            most_keys = _MAX_STORED // max(size_of(to_key(observation)), 1)
        trace.current = to_key(observation)
        seen = numbers.setdefault(trace.current, len(numbers))
        trace.starts.append(len(log))
        for action in script:
            if masked and not env.allows(action):
                log += seen, action, 0.0, seen, MASKED
                continue
            try:
                observation, reward, ended = act(actions[action])
            except (Exception, SystemExit) as error:
                trace.errors.setdefault(action, error)
                log += seen, action, 0.0, seen, RAISED
                continue
            if ended:
                log += seen, action, reward, seen, ENDED
                break
            trace.current = to_key(observation)
            following = numbers.setdefault(trace.current, len(numbers))
            log += seen, action, reward, following, GOES_ON
            seen = following
        if time.monotonic() > deadline or len(numbers) > most_keys:
            return


def play(
    env: Adapter,
    scripts: Iterable[Iterable[int]],
    trace: Trace,
    seed: int,
    seconds: float,
    progress: Callable[[int], object] = lambda rounds: None,
) -> Trace:
    """Play a round for each list of actions in `scripts`, muted and timed, and log it in `trace`.

    Args:
        env: The environment.
        scripts: For each round, the positions among the environment's actions of those to play.
        trace: An empty record. It keeps the rounds so far, even if an exception ends the play.
        seed: Seeds the environment before the first round.
        seconds: No round is started after this long.
        progress: Called now and then with the number of rounds so far.

    Raises:
        Stuck: A call did not return. An exception from `reset` is passed on too.
    """

    def heartbeat() -> int:
        progress(len(trace.starts))
        return len(trace.log) + len(trace.starts)

    deadline = time.monotonic() + seconds
    owners = env.own, getattr(env.own, "unwrapped", None)
    supervised(lambda: _record(env, scripts, trace, seed, deadline), heartbeat, owners=owners)
    return trace


def random_scripts(actions: int, rounds: int, rng: np.random.Generator) -> Iterator[list[int]]:
    """Yield a list of uniformly random action indices, below `actions`, for each of `rounds`."""
    for script in rng.integers(actions, size=(rounds, MAX_STEPS)):
        yield script.tolist()


def hit_then_scripts(
    hit: int, stand: int, others: Sequence[int], rounds: int, rng: np.random.Generator
) -> Iterator[tuple[int, ...]]:
    """Yield each round's actions: a random number of hits, then a stand or one of `others`.

    Every script then stands until the round ends. The actions are given by their positions.
    """
    lasts = [stand, *others]
    shares = np.array([1.0, *[(1 / _STAND_SHARE - 1) / max(len(others), 1)] * len(others)])
    hits = np.arange(_MOST_HITS + 1)
    ending = (stand,) * _MOST_HITS + (hit, stand) * _MOST_HITS  # A low total may have to hit.
    scripts = [(hit,) * n + (last, *ending) for n in hits for last in lasts]
    weights = np.outer(_HIT_PROBABILITY**hits, shares).ravel()
    weights[-len(lasts) :] *= _MOST_HITS  # Long hands are needed to find a Charlie rule.
    for done in range(0, rounds, 10_000):
        chosen = rng.choice(len(scripts), min(10_000, rounds - done), p=weights / weights.sum())
        yield from map(scripts.__getitem__, chosen.tolist())
