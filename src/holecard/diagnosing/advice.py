"""The findings of a diagnosis: which changes to a learner would lower its regret, and by how much.

If the learner's update rule could be read, a finding needs two things: a setting outside its usual
range, and a clear gain when a simulated copy of the learner trains with that setting changed. For
other learners, the findings rest on the recorded experience alone.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Literal, NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard._util.intervals import t_margin
from holecard.agents.homemade import HomeMade
from holecard.diagnosing.planning import LOW_EPSILON, Untried
from holecard.diagnosing.retraining import discount_regret, retrained_regrets, runs_for
from holecard.diagnosing.update_rule import Phase, UpdateRule
from holecard.game.rules import Rules
from holecard.report.formats import decimal, plural

Kind = Literal[
    "environment", "terminal-bootstrap", "step-size", "discount", "exploration", "budget"
]

NEARLY_OPTIMAL = 0.001  # In bets. A smaller gap to basic strategy needs no advice.
_HIGH_EPSILON = 0.3  # Above this, an on-policy method learns the values of poor play.
_GOOD_EPSILON = 0.2
_STEP_SCALE = 4  # The best constant step size is about this over the square root of the rounds.
_STEP_RANGE = 2.2  # A step size within this factor of that is reasonable.
_LONGER = 4  # The factor by which a budget is advised to grow.
_WORTH_CHANGING = 0.25  # The share of the regret that a change must save.
_MISMATCH = 2  # The factor by which a regret may differ from that of the simulated copies.
_UNEXPLAINED = 0.003  # In bets. A further difference that may be chance.


class LearnerFinding(NamedTuple):
    """One reason why an agent falls short of optimal play.

    Attributes:
        kind: What is wrong, such as `step-size`.
        message: The evidence, the change to make, and what it would save, in plain words.
        cost: What it costs in bets per round, or None if that cannot be measured.
    """

    kind: Kind
    message: str
    cost: float | None = None


class _Change(NamedTuple):
    """A change to one setting of a learner.

    Attributes:
        kind: The kind of fault that it would mend.
        message: The fault and its remedy, in words.
        apply: Returns an update rule with the change made.
        lasting_cost: The regret, in bets, that the fault is known to cause after any training.
    """

    kind: Kind
    message: str
    apply: Callable[[UpdateRule], UpdateRule]
    lasting_cost: float = 0


class _Copies:
    """Simulated copies of a learner in one game, whose regrets show what a change would save."""

    def __init__(self, rule: UpdateRule, rules: Rules) -> None:
        self.rule, self.runs = rule, runs_for(rule.rounds)
        self._trained = cache(partial(retrained_regrets, rules=rules, runs=self.runs))

    def regrets(self, changes: Iterable[_Change] = (), longer: int = 1) -> Array:
        """Return each copy's regret with `changes` made, after `longer` times as many rounds."""
        rule = self.rule
        for change in changes:
            rule = change.apply(rule)
        return self._trained(rule, longer=longer)

    def saving(self, change: _Change | None, made: Sequence[_Change] = ()) -> "_Saving":
        """Measure the regret that `change` saves, once the other changes in `made` are made.

        A `change` of None stands for training `_LONGER` times as long.
        """
        others = [one for one in made if one is not change]
        after = self.regrets([*others, change]) if change else self.regrets(others, _LONGER)
        saved = self.regrets(others) - after
        margin = t_margin(saved.std(ddof=1) / np.sqrt(self.runs), self.runs)
        return _Saving(float(self.regrets(others).mean()), float(saved.mean()), margin)


class _Saving(NamedTuple):
    """The mean regret of a learner and what a change takes off it, with a 95% margin, in bets."""

    before: float
    mean: float
    margin: float

    @property
    def matters(self) -> bool:
        """Whether the saving is beyond chance, and large enough to be worth the change."""
        return self.mean > max(self.margin, NEARLY_OPTIMAL / 2, _WORTH_CHANGING * self.before)

    def __str__(self) -> str:
        before, mean, margin, after = map(in_points, (*self, self.before - self.mean))
        return f"from {before} to {after} points (by {mean} ± {margin})"


def in_points(bets: float) -> str:
    """Format an amount in bets as points, to two places: 0.0123 is `1.23`."""
    return decimal(100 * bets, 2)


def bootstrap_finding(rule: UpdateRule) -> LearnerFinding:
    """Explain that a learner bootstraps past the end of a round, and how to stop it."""
    weight = "" if rule.past_end == 1 else f"{rule.past_end:.3g} times "
    message = (
        f"When a round ends, the target still adds {weight}the value of the last observation, "
        "though no more reward can follow. Use the reward alone there: "
        "target = reward if terminated else reward + discount * next_value."
    )
    if rule.seldom_past_end:
        message += " In this environment that value is usually 0, and its cost was not measured."
    return LearnerFinding("terminal-bootstrap", message)


def _with_step(rule: UpdateRule, step: float | None) -> UpdateRule:
    """Return the rule with a constant step size, or with 1/n if `step` is None."""
    phases = tuple(phase._replace(step_size=step or 1) for phase in rule.phases)
    return replace(rule, schedule="rounds" if step else "1/n", phases=phases)


def _with_epsilon(rule: UpdateRule) -> UpdateRule:
    """Return the update rule with the recommended ε throughout its training."""
    phases = (Phase(one.rounds, one.step_size, _GOOD_EPSILON, _GOOD_EPSILON) for one in rule.phases)
    return replace(rule, phases=tuple(phases))


def _step_change(copies: _Copies, others: Sequence[_Change]) -> _Change | None:
    """Propose a better step size for the simulated learner, assuming the `others` changes too.

    That is 1/n, unless a constant is clearly better, as it can be with Monte Carlo's stale returns.
    The result is None if the step size suits the length of the training, and more rounds would do
    more good.
    """
    rule = copies.rule
    suitable = _STEP_SCALE / np.sqrt(rule.rounds)
    latest = rule.phases[-1].step_size
    is_suitable = suitable / _STEP_RANGE < latest < suitable * _STEP_RANGE
    if is_suitable:
        fault = "too large for common states, and too small for rare ones"
    elif latest < suitable:
        fault = "too small: the values stop short of their targets"
    else:
        fault = "too large: each value follows its last few rewards, and never settles"
    has = "is" if rule.phases[0].step_size == latest else "ends at about"

    def change_to(step: float | None) -> _Change:
        remedy = step or "1/n, where n counts the updates of that state and action"
        message = (
            f"The step size {has} {latest:.3g}, which for {plural(rule.rounds, 'round')} is "
            f"{fault}. Use a step size of {remedy}."
        )
        return _Change("step-size", message, lambda rule: _with_step(rule, step))

    averaging, constant = change_to(None), change_to(float(f"{suitable:.1g}"))
    change = constant if copies.saving(constant, [*others, averaging]).matters else averaging
    # Without exploration, the step size also decides which actions are tried again.
    is_sound = is_suitable and rule.epsilon >= LOW_EPSILON
    return None if is_sound and copies.saving(change).mean < copies.saving(None).mean else change


def _other_changes(rule: UpdateRule, rules: Rules) -> Iterator[_Change]:
    """Yield proposed changes to a learner's discount and exploration, where those are unusual."""
    if rule.discount is not None and rule.discount != 1:
        cost = discount_regret(rule.discount, rules)
        message = (
            f"The discount is {rule.discount:g}, which scales the wins and losses that follow a "
            f"hit, but not those of standing. After any training it costs {in_points(cost)} "
            "points. Use a discount of 1."
        )
        yield _Change("discount", message, lambda rule: replace(rule, discount=1.0), cost)
    remedy = f"Take a random action with probability ε = {_GOOD_EPSILON}, throughout the training."
    late_epsilon = np.mean([phase.later_epsilon for phase in rule.phases[-3:]])
    if rule.epsilon < LOW_EPSILON:
        how = f"hardly explores (ε is about {rule.epsilon:.1g})" if rule.epsilon else "is greedy"
        message = f"The agent {how}, so an action that began unluckily is not tried again. {remedy}"
        yield _Change("exploration", message, _with_epsilon)
    elif rule.on_policy and late_epsilon > _HIGH_EPSILON:
        message = (
            f"The agent explores too much (ε ends at about {late_epsilon:.1g}). Its method is "
            f"on-policy, so it learns what is best for a player who goes on exploring. {remedy}"
        )
        yield _Change("exploration", message, _with_epsilon)


def simulated_findings(
    rule: UpdateRule, rules: Rules, regret: float, planned_regret: float
) -> tuple[list[LearnerFinding], list[str]] | None:
    """Find the changes that would lower a tabular learner's regret, by training copies of it.

    Args:
        rule: The learner's update rule and exploration.
        rules: The game.
        regret: The regret that the real learner reached, in bets.
        planned_regret: The regret of planning on its experience. It includes what splits and a
            finite deck cost, which the copies do not meet.

    Returns:
        The findings, costliest first, and notes on their method. None if the copies do so much
        worse than the real learner that they cannot stand for it.
    """
    findings = []
    if rule.seldom_past_end:  # The copies' last observations have values, unlike the real ones.
        findings.append(bootstrap_finding(rule))
        rule = replace(rule, past_end=0.0)
    copies = _Copies(rule, rules)
    as_it_is = copies.regrets()
    if regret < as_it_is.min() / _MISMATCH - _UNEXPLAINED:
        return None
    notes = [
        f"Savings are means ± 95% margins over {copies.runs} simulated copies of the learner, with "
        "its step size, discount and exploration, on an infinite deck without splits."
    ]
    if rule.past_end:  # This fault distorts the effect of any other change, so it is mended first.
        kind, message, _ = bootstrap_finding(rule)
        mend = _Change(kind, message, lambda rule: replace(rule, past_end=0.0))
        saving = copies.saving(mend)
        findings.append(_finding(kind, message, saving, saving, saving.mean))
        copies.rule = mend.apply(rule)
        notes.append("The other savings assume that the bootstrapping has been mended.")

    made, setting_findings = _setting_findings(copies, rules)
    findings += setting_findings
    alone, last = copies.saving(None), copies.saving(None, made)
    explained = max(as_it_is.mean(), planned_regret)
    if regret > max(_MISMATCH * explained, as_it_is.max()) + _UNEXPLAINED:
        notes.append(
            f"The copies reach a regret of {in_points(as_it_is.mean())} points, so something else "
            "is wrong too. Check that the table's keys hold the whole observation."
        )
    elif last.matters or not any(finding.cost for finding in findings):
        # More rounds also make up for a faulty setting, but that part is the setting's cost.
        cost = min(alone.mean, last.mean)
        findings.append(_finding("budget", _budget_message(rule.rounds), alone, last, cost))
    return sorted(findings, key=lambda one: 1 if one.cost is None else -one.cost), notes


def _setting_findings(copies: _Copies, rules: Rules) -> tuple[list[_Change], list[LearnerFinding]]:
    """Find which of a learner's discount, exploration and step size are worth changing.

    Returns:
        Those changes, and a finding for each.
    """
    changes = [*_other_changes(copies.rule, rules)]
    if copies.rule.schedule != "1/n" and (step := _step_change(copies, changes)):
        changes.append(step)
    made = [
        change
        for change in changes
        if copies.saving(change).matters
        or copies.saving(change, changes).matters
        or change.lasting_cost > NEARLY_OPTIMAL
    ]
    # Two faults can hide each other. What their changes save only together is shared equally.
    gains = [max(copies.saving(change).mean, 0) for change in made]
    shared = max(copies.regrets().mean() - copies.regrets(made).mean() - sum(gains), 0)
    findings = []
    for change, gain in zip(made, gains, strict=True):
        cost = gain + shared / len(made)
        alone, last = copies.saving(change), copies.saving(change, made)
        findings.append(_finding(change.kind, change.message, alone, last, cost))
    return made, findings


def _finding(
    kind: Kind, message: str, alone: _Saving, last: _Saving, cost: float
) -> LearnerFinding:
    """Make a finding whose message ends with what its change saves.

    Args:
        kind: The kind of fault.
        message: The fault and its remedy.
        alone: What the change saves if it is the only one.
        last: What it saves after the other changes.
        cost: The figure, in bets, by which the finding is ranked.
    """
    lowers = "In simulated runs of this learner, that lowers the regret"
    if kind == "discount" and last.mean <= last.margin:
        effect = "That helps only together with a longer training."
    elif kind == "terminal-bootstrap" and alone.mean <= alone.margin:
        effect = "With the present settings it costs next to nothing, but it is still a bug."
    elif alone == last:
        effect = f"{lowers} {alone}."
    elif alone.mean > alone.margin:
        effect = f"{lowers} {alone}, or after the other changes {last}."
    else:
        effect = f"Alone that hardly helps. After the other changes, it lowers the regret {last}."
    return LearnerFinding(kind, f"{message} {effect}", max(float(cost), 0.0))


def _budget_message(rounds: int) -> str:
    return (
        f"The agent has learned from about {plural(rounds, 'round')}, too few to rank actions that "
        f"are close in value. Train it {_LONGER} times as long."
    )


def environment_findings(home: HomeMade) -> list[LearnerFinding]:
    """Return a finding for each fault that `holecard.check` found in a home-made environment."""
    faults = [f"{one.message} Example: {one.example}" for one in home.check.findings]
    return [LearnerFinding("environment", fault) for fault in faults or [home.faults]]


def experience_findings(
    rounds: int, planned_regret: float, untried: Sequence[Untried]
) -> list[LearnerFinding]:
    """Return findings on too little exploration or too few rounds, which need no update rule.

    Args:
        rounds: The number of rounds that it played.
        planned_regret: The regret, in bets, of the policy that was planned on those rounds.
        untried: That policy's mistakes whose best action was hardly tried, costliest first.

    Returns:
        The findings, costliest first.
    """
    findings, rest = [], planned_regret
    unexplored = sum(one.mistake.cost for one in untried)
    if unexplored > max(NEARLY_OPTIMAL, planned_regret / 2):
        (mistake, visits, tries), rest = untried[0], planned_regret - unexplored
        message = (
            f"The agent hardly tries the best action in many states. On {mistake.hand} against "
            f"{mistake.upcard}, it chose to {mistake.best} {tries:,} of {visits:,} times. Take a "
            f"random action with probability ε = {_GOOD_EPSILON}. Such states cost even a planner "
            f"{in_points(unexplored)} points."
        )
        findings.append(LearnerFinding("exploration", message, unexplored))
    if rest > NEARLY_OPTIMAL:
        effect = f"For lack of rounds, even a planner loses {in_points(rest)} points."
        findings.append(LearnerFinding("budget", f"{_budget_message(rounds)} {effect}", rest))
    return findings
