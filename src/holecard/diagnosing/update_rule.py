"""Working out a tabular learner's update rule from samples of its Q table before and after updates.

Q-learning, SARSA, Monte Carlo and their relatives all move a value by `step * (target - value)`.

1. On a round's last step the target is the reward, so each such update shows its step size. The
   reading is trusted only if nearby updates with different rewards show the same step size.
2. If they do not, the target may also include the value of the round's last observation. That is
   bootstrapping past the end of the round, and its weight is found by regression. So is a
   factor by which the learner scales the rewards.
3. With the step size known, the update of the step before shows its target. A regression of that
   target on the next state's value and the last reward gives the discount and the method.

The true relations are exact, so each regression must fit most samples closely, or it is discarded.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal, NamedTuple, get_args

import numpy as np

from holecard._util.compiled import Array
from holecard.checking.transitions import Key
from holecard.diagnosing.recording import Update

# What the step size depends on: the round at most; 1/n of an entry's n visits; n in some other way.
Schedule = Literal["rounds", "1/n", "visits"]

_FEWEST_SAMPLES = 12
_TOLERANCE = 0.02  # The relative error up to which a sample fits.
_MOST, _MANY = 0.8, 0.4  # The share of samples that must fit, without and with known outliers.
_SMALLEST_ERROR = 1e-3  # In bets. An update towards a nearer target shows too little.
_TRIALS = 300


class Phase(NamedTuple):
    """A learner's step size and exploration rate during one span of its training rounds.

    Attributes:
        rounds: How many of the stretch's rounds it learned from, as estimated from a sample.
        step_size: The median step size.
        first_epsilon: The probability of a uniformly random action at a round's first decision.
        later_epsilon: The same at its later decisions.
    """

    rounds: int
    step_size: float
    first_epsilon: float
    later_epsilon: float


@dataclass(frozen=True)
class UpdateRule:
    """A tabular learner's update rule and exploration, as read from its updates.

    Attributes:
        phases: Its training, in consecutive stretches.
        schedule: What its step size depends on: `rounds` (which includes a constant), `1/n` for an
            entry's n-th update, or `visits` for another function of n.
        by_visits: For the schedule `visits`, estimates of n in rising order and their step sizes.
        discount: The discount, or None if it could not be read.
        trace: The λ of TD(λ): 0 for one-step methods, and 1 for Monte Carlo and n-step returns.
        on_policy: Whether targets use the exploring policy, as in SARSA. None if that is unknown.
        past_end: The weight in a round's last target of the last observation's value. It should
            be 0.
        seldom_past_end: Whether that value is 0 in most rounds, as when the last observation shows
            the dealer's total and so is seldom a state that was learned.
        initial: The value at which entries start, in bets.
    """

    phases: tuple[Phase, ...]
    schedule: Schedule
    by_visits: tuple[tuple[float, ...], tuple[float, ...]] = ((), ())
    discount: float | None = None
    trace: float = 0.0
    on_policy: bool | None = None
    past_end: float = 0.0
    initial: float = 0.0
    seldom_past_end: bool = False

    @property
    def rounds(self) -> int:
        """The estimated number of rounds that the learner learned from."""
        return sum(phase.rounds for phase in self.phases)

    @property
    def step_size(self) -> float | None:
        """The latest step size, or None if each entry of the table has its own."""
        return self.phases[-1].step_size if self.schedule == "rounds" else None

    @property
    def epsilon(self) -> float:
        """The mean probability of a random action at a round's first decision."""
        return sum(phase.rounds * phase.first_epsilon for phase in self.phases) / self.rounds


class _Samples:
    """Sampled Q table updates as parallel arrays, with an entry for each and values in bets.

    Args:
        updates: The sampled steps, in whole rounds.
        visits: How often each action was taken in each state, over the whole training.
        bet: The reward of winning one bet.
        unit: The same amount in the Q table, whose learner may scale the rewards.
    """

    def __init__(
        self, updates: Sequence[Update], visits: Mapping[Key, Array], bet: float, unit: float
    ) -> None:
        burst, rounds, states, action, reward, ended, before, terminal, after = zip(
            *updates, strict=True
        )
        self.burst, self.round, self.ended = np.array(burst), np.array(rounds), np.array(ended)
        self.reward, rows = np.array(reward) / bet, np.array(before, float) / unit
        taken = np.arange(len(rows)), np.array(action)

        # Most entries still have their first value in the first burst, if the table was new.
        early, repeats = np.unique(rows[self.burst == burst[0]], return_counts=True)
        commonest = early[repeats.argmax()] if 2 * repeats.max() > repeats.sum() else 0
        self.initial = float(np.nan_to_num(commonest, posinf=0, neginf=0))
        rows[np.isnan(rows)] = self.initial
        self.value = rows[taken]
        self.change = np.array(after, float) / unit - self.value

        # An action that was never taken in a state may be illegal there, so it is left out.
        all_visits = np.array([visits.get(state, np.ones(rows.shape[1])) for state in states])
        tried = all_visits > 0
        tried[taken] = True
        self.visits, self.choices = all_visits[taken], tried.sum(axis=1)
        self.best = rows.max(axis=1, where=tried, initial=-np.inf)
        self.mean = rows.mean(axis=1, where=tried)
        self.is_greedy = self.value >= self.best
        self.is_tied = self.best - self.mean < 1e-12

        last = np.array([row or [0] * rows.shape[1] for row in terminal], float) / unit
        last[np.isnan(last)] = self.initial
        # [update, 2]: the last observation's best value, and how far its mean value is from that.
        self.terminal = np.column_stack([last.max(axis=1), last.mean(axis=1) - last.max(axis=1)])

        numbers: dict[object, int] = {}
        entries = zip(burst, states, action, strict=True)
        self.entry = np.array([numbers.setdefault(entry, len(numbers)) for entry in entries])
        self.is_updated = np.abs(self.change) > 0
        self.nth = np.zeros(len(rows), int)  # The entry's updates so far in this burst.
        so_far = np.zeros(len(numbers), int)
        for at, entry in enumerate(self.entry):
            so_far[entry] += self.is_updated[at]
            self.nth[at] = so_far[entry]

    def errors(self, past_end: Array) -> Array:
        """Return each update's TD error, target minus value, as if its step ended the round.

        `past_end` holds two weights in the target: of the last observation's best value, and of its
        mean value minus its best. Both are 0 for a correct learner.
        """
        errors: Array = self.reward + self.terminal @ past_end - self.value
        return errors

    def references(self, schedule: Schedule) -> Array:
        """Pair each update with a nearby end-of-round update, whose step size should be similar.

        That is one from the same run of sampled rounds, and for a `schedule` by visits, of the same
        entry of the Q table.

        Returns:
            The index of the latest earlier one, or else of the first later one, or else -1.
        """
        groups = (self.burst if schedule == "rounds" else self.entry).tolist()
        is_usable = self.ended & self.is_updated
        latest = {groups[at]: at for at in np.flatnonzero(is_usable)[::-1]}
        found = np.full(len(groups), -1)
        for at, group in enumerate(groups):
            found[at] = latest.get(group, -1)
            if is_usable[at]:
                latest[group] = at
        return np.where(found == np.arange(len(found)), -1, found)


def _robust_fit(columns: Array, targets: Array, scale: float) -> Array | None:
    """Regress `targets` on `columns[sample, regressor]`, in spite of many outliers.

    This is least-quantile regression by random subsets: each trial solves for a few samples, and
    the one whose residuals are smallest wins.

    Returns:
        The coefficients, or None unless many residuals are small next to `scale`.
    """
    if len(targets) < _FEWEST_SAMPLES + 2 * columns.shape[1]:
        return None
    subsets = np.random.default_rng(0).integers(len(targets), size=(_TRIALS, columns.shape[1] + 1))
    trials = (np.linalg.pinv(columns[subsets], 1e-9) @ targets[subsets, None])[..., 0]
    residuals = np.quantile(np.abs(trials @ columns.T - targets), _MANY, axis=1)
    return trials[residuals.argmin()] if residuals.min() < _TOLERANCE * scale else None


def _step_sizes(samples: _Samples, schedule: Schedule, past_end: Array) -> Array | None:
    """Estimate each update's step size, supposing a given schedule and end-of-round target.

    It is taken from a nearby end-of-round update, whose target is known.

    Args:
        samples: The sampled updates.
        schedule: What the step size is supposed to depend on.
        past_end: The supposed weights of the last observation's values in a round's last target.

    Returns:
        Each update's step size, NaN where unknown. None if the updates contradict the suppositions.
    """
    other = samples.references(schedule)
    inverse = samples.errors(past_end) / samples.change
    apart = samples.nth - samples.nth[other]
    steps = np.where(other >= 0, 1 / (inverse[other] + apart * (schedule == "1/n")), np.nan)
    expected = 1 / steps
    if schedule == "visits":  # No usual schedule falls faster than 1/n.
        expected += (inverse - expected).clip(np.minimum(apart, 0), np.maximum(apart, 0))
    misfit = np.abs(inverse / expected - 1)[_can_check_step_size(samples, other)]
    if schedule != "1/n":  # A step size that decays changes fastest at first.
        misfit = misfit[len(misfit) // 2 :]
    # SARSA bootstraps from an action that is never played, and is at times not the best.
    needed = _MANY if past_end.any() else _MOST
    tolerance = _TOLERANCE / 100 if schedule == "1/n" and not past_end[1] else _TOLERANCE
    if len(misfit) < _FEWEST_SAMPLES or np.mean(misfit < tolerance) < needed:
        return None
    return steps if np.nanmedian(steps) > 0 else None


def _can_check_step_size(samples: _Samples, other: Array) -> Array:
    """Mark the end-of-round updates whose step size can be checked against a paired update's.

    `other` has the index of each update's pair, or -1. The rewards must differ: two updates with
    the same reward would agree even if the supposed target were wrong.
    """
    differ = samples.reward != samples.reward[other]
    is_test: Array = samples.ended & samples.is_updated & (other >= 0) & differ
    return is_test


def _extra_weights(samples: _Samples, schedule: Schedule, terms: Array) -> Array | None:
    """Estimate by regression the weights of terms besides the reward in end-of-round targets.

    The right weights make the step sizes of nearby updates agree.

    Args:
        samples: The sampled updates.
        schedule: What the step size is supposed to depend on.
        terms: [update, term]: what the target may also include, such as `samples.terminal`.

    Returns:
        Each term's weight in the target, or None if no weights fit.
    """
    other = samples.references(schedule)
    at = np.flatnonzero(_can_check_step_size(samples, other) & terms.any(axis=1))
    other, errors = other[at], samples.errors(np.zeros(2))
    ratio = samples.change[at] / samples.change[other]
    apart = (samples.nth[at] - samples.nth[other]) * (schedule == "1/n")
    columns = terms[at] - ratio[:, None] * terms[other]
    targets = ratio * errors[other] - errors[at] + apart * samples.change[at]
    scale = np.median(np.abs(columns[:, 0])) if len(at) else 0
    weights = _robust_fit(columns, targets, scale)
    return None if weights is None else weights.round(6)


def _read_targets(
    samples: _Samples, steps: Array, past_end: Array
) -> tuple[float | None, float, bool | None]:
    """Infer the discount, λ and on- or off-policy from the updates of rounds' second-last steps.

    If the last action was greedy, every usual method has the target `discount * (value + λ * error
    + ε * (mean - best))`, where all four terms belong to the last step. ε is 0 except in expected
    SARSA.

    Args:
        samples: The sampled updates.
        steps: Each update's step size, or NaN.
        past_end: The weights of the last observation's values in a round's last target.

    Returns:
        The discount or None, λ, and whether the method is on-policy or None.
    """
    at = np.flatnonzero(~samples.ended[:-1] & samples.ended[1:] & samples.is_updated[:-1])
    targets = (samples.value + samples.change / steps - samples.reward)[at]
    last, targets = at[np.isfinite(targets)] + 1, targets[np.isfinite(targets)]
    spread = samples.mean - samples.best
    time = samples.round / samples.round[-1]  # Expected SARSA's ε may be falling.
    columns = np.column_stack([samples.value, samples.errors(past_end), spread, spread * time])
    columns, is_greedy = columns[last], samples.is_greedy[last]
    # A next value that has not moved from where it started says little about the discount.
    is_used = is_greedy & (columns[:, 0] != samples.initial) & np.isfinite(columns).all(axis=1)
    scale = np.median(np.abs(columns[is_used, 0])) if is_used.any() else 0
    weights = _robust_fit(columns[is_used], targets[is_used], scale)
    if weights is None or not -_TOLERANCE < weights[0] < 2:
        return None, 0.0, None
    is_exact = abs(weights[0] - weights[0].round(3)) < 1e-5
    discount = abs(round(float(weights[0]), 3 if is_exact else 2))
    trace = float(np.clip(weights[1] / discount, 0, 1).round(2)) if discount else 0.0
    if weights[2] + weights[3] * np.median(time) > 2 * _TOLERANCE:  # Expected SARSA's ε.
        return discount, trace, True
    if is_greedy.all() or not discount:
        return discount, trace, True if trace == 1 else None
    # After an exploring action, only an on-policy target follows the action that was taken.
    if_taken, if_best = columns[:, :2] @ weights[:2], discount * samples.best[last]
    follows = np.abs(targets - if_taken) < np.abs(targets - if_best)
    return discount, trace, bool(follows[~is_greedy].mean() > 0.5)


def _seldom_bootstraps(samples: _Samples, steps: Array, discount: float) -> bool:
    """Detect bootstrapping past a round's end when the last observation's value is usually 0.

    The rounds in which that value is not 0 may be so few that they pass for outliers, so they are
    tested alone. `steps` has each update's step size.
    """
    added = samples.change / steps - samples.errors(np.zeros(2))
    expected = discount * samples.terminal[:, 0]
    is_test = samples.ended & samples.is_updated & np.isfinite(added) & (expected != 0)
    fits = np.abs(added / expected - 1)[is_test] < _TOLERANCE
    return bool(fits.sum() >= _FEWEST_SAMPLES / 3 and fits.mean() > _MANY)


def _epsilon(samples: _Samples, chosen: Array) -> float:
    """Estimate the ε of ε-greedy from how often the steps in the mask `chosen` were not greedy."""
    chosen = chosen & ~samples.is_tied
    # A random action is the greedy one at times.
    chances = (1 - 1 / samples.choices[chosen]).sum()
    return min(float((~samples.is_greedy[chosen]).sum() / chances), 1.0) if chances else 0.0


def _phases(samples: _Samples, steps: Array, errors: Array, rounds: int) -> tuple[Phase, ...]:
    """Estimate the step size and ε around each run of sampled rounds, skipping evaluation rounds.

    Args:
        samples: The sampled updates.
        steps: Each update's step size, or NaN.
        errors: For steps that ended a round, the target minus the value.
        rounds: The number of rounds that were played in all.
    """
    bursts, first = np.unique(samples.burst, return_index=True)
    starts = samples.round[first]
    lengths = np.diff([0, *(starts[1:] + starts[:-1]) // 2, rounds])
    is_first = np.roll(samples.ended, 1)
    should_move = samples.ended & (np.abs(errors) > _SMALLEST_ERROR) & ~np.isnan(samples.change)
    phases = []
    for burst, length in zip(bursts, lengths, strict=True):
        within = samples.burst == burst
        learning = within & samples.is_updated
        known = steps[learning & np.isfinite(steps)]
        if len(known) and (within & should_move).any():
            share = samples.is_updated[within & should_move].mean()
            epsilons = (_epsilon(samples, learning & part) for part in (is_first, ~is_first))
            step = float(f"{np.median(known):.4g}")
            phases.append(Phase(max(round(share * length), 1), step, *epsilons))
    return tuple(phases)


def read_update_rule(
    updates: Sequence[Update], visits: Mapping[Key, Array], rounds: int, unit: float = 1
) -> UpdateRule | None:
    """Work out a tabular learner's step size, discount, method and exploration from its updates.

    Args:
        updates: Steps of its training, in whole rounds, with its Q table's values around each.
        visits: How often it took each action in each state, over the whole training.
        rounds: The number of rounds that it played.
        unit: The reward of winning one bet.

    Returns:
        The rule, or None if the updates are too few or follow no rule of the usual form.
    """
    if not updates:
        return None
    with np.errstate(all="ignore"):  # A faulty learner's values may overflow.
        samples = _Samples(updates, visits, unit, unit)
        for schedule in get_args(Schedule):
            if rule := _fit_rule(samples, schedule, np.zeros(2), rounds):
                return rule
        # It may bootstrap past the end of a round. If it never explores, a state's best and mean
        # values are proportional and cannot be told apart, so the best is also tried alone.
        for schedule, used in product(get_args(Schedule), ([1, 1], [1, 0])):
            past_end = _extra_weights(samples, schedule, samples.terminal * used)
            if past_end is not None and (rule := _fit_rule(samples, schedule, past_end, rounds)):
                return rule
        for schedule in get_args(Schedule):  # It may multiply the rewards, as by a bet in dollars.
            extra = _extra_weights(samples, schedule, samples.reward[:, None])
            if extra is not None and extra[0] > -1:
                scaled = _Samples(updates, visits, unit, unit * (1 + extra[0]))
                if rule := _fit_rule(scaled, schedule, np.zeros(2), rounds):
                    return rule
    return None


def _fit_rule(
    samples: _Samples, schedule: Schedule, past_end: Array, rounds: int
) -> UpdateRule | None:
    """Fit an `UpdateRule`, supposing a schedule and end-of-round target. Return None on a misfit.

    Args:
        samples: The sampled updates.
        schedule: What the step size is supposed to depend on.
        past_end: The supposed weights of the last observation's values in a round's last target.
        rounds: The number of rounds that were played in all.
    """
    steps = _step_sizes(samples, schedule, past_end)
    if steps is None:
        return None
    discount, trace, on_policy = _read_targets(samples, steps, past_end)
    # Other habits, such as scaling the reward, resemble bootstrapping, but not with the discount.
    if past_end.any() and (not discount or abs(past_end[0] - discount) > _TOLERANCE):
        return None
    phases = _phases(samples, steps, samples.errors(past_end), rounds)
    known = np.isfinite(steps) & (steps > 0)
    visits_then = np.sort((samples.visits * samples.round / rounds)[known])
    by_visits = tuple(visits_then.tolist()), tuple(np.sort(steps[known])[::-1].tolist())
    weight, seldom = float(past_end[0]), False
    if discount and not weight and _seldom_bootstraps(samples, steps, discount):
        weight, seldom = discount, True
    rule = UpdateRule(
        phases, schedule, by_visits, discount, trace, on_policy, weight, samples.initial, seldom
    )
    return rule if phases else None
