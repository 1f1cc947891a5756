"""`holecard.diagnose`: why an agent that was trained under a `Watch` falls short of optimal play.

1. The agent is scored exactly.
2. `diagnosing.planning` plans a policy on the recorded transition counts, which is scored too. Its
   regret is what the experience allowed. The rest is what the update rule lost.
3. `diagnosing.update_rule` reads the learner's settings from its Q table's updates.
4. `diagnosing.advice` turns all that into findings.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard.agents.environments import NotEnumerable, wrappers_of
from holecard.agents.scoring import AgentScore
from holecard.agents.sections import learning_blocks
from holecard.checking.transitions import Key, Transition
from holecard.diagnosing.advice import (
    NEARLY_OPTIMAL,
    LearnerFinding,
    bootstrap_finding,
    environment_findings,
    experience_findings,
    in_points,
    simulated_findings,
)
from holecard.diagnosing.planning import plan_on
from holecard.diagnosing.recording import q_table_of
from holecard.diagnosing.retraining import MOST_ROUNDS, discount_regret
from holecard.diagnosing.update_rule import UpdateRule, read_update_rule
from holecard.diagnosing.watch import Watch
from holecard.exact.score import mistakes_note, mistakes_table
from holecard.report.blocks import Block, Facts, Note, Report, Section, Text, Tone, Verdict
from holecard.report.formats import REGRET_DEFINITION, plural
from holecard.report.html import Reportable, render_page
from holecard.storage.folder import Folder
from holecard.storage.manifest import PAGE

_FEWEST_ROUNDS = 1000  # With fewer, there are seldom enough sampled updates to read.
_LARGE_REGRET = 0.01  # In bets. Above this, the verdict is bad and not a warning.
_LEARNING_SHARE = 0.8  # If a smaller share of the rounds updated the table, a note says so.


@dataclass(frozen=True)
class Diagnosis(Reportable):
    """Why an agent falls short of optimal play, which `holecard.diagnose` returns.

    Attributes:
        rounds: The number of rounds that were played under the `Watch`.
        regret: The exact regret of the agent's greedy policy, in bets per round. It is None if the
            environment is faulty, or the agent cannot be scored exactly.
        planned_regret: The same for the policy that value iteration finds on the agent's own
            experience, or None if the environment is faulty. `regret - planned_regret` is what the
            update rule lost.
        step_size: The latest step size of the Q table's updates. It is None if they could not be
            read, or if each entry has its own step size, as with 1/n.
        discount: The discount of those updates, or None if it could not be read.
        findings: The reasons, costliest first. Each has a `kind`, a `message` and a `cost`.
        notes: Sentences on what could not be read, and on how the figures were found.
        rule: All that was read from the updates, or None.
        score: The agent's score, with its mistakes and learning curve, or None.

    Example:
        >>> import gymnasium as gym, holecard
        >>> env = holecard.Watch(gym.make("Blackjack-v1"), lambda state: state[0] < 17)
        >>> _ = env.reset(seed=0), env.step(0)
        >>> why = holecard.diagnose(env)
        >>> round(100 * why.regret, 2), why.step_size
        (3.27, None)
    """

    rounds: int
    regret: float | None
    planned_regret: float | None
    step_size: float | None
    discount: float | None
    findings: tuple[LearnerFinding, ...]
    notes: tuple[str, ...] = field(default=(), repr=False)
    rule: UpdateRule | None = field(default=None, repr=False)
    score: AgentScore | None = field(default=None, repr=False)

    def as_json(self) -> dict[str, Any]:
        """Convert the diagnosis to a dict that can be written as JSON.

        Returns:
            The figures, the findings and the notes. `learner` describes the update rule in words.

        Example:
            >>> import gymnasium as gym, holecard
            >>> env = holecard.Watch(gym.make("Blackjack-v1"), lambda state: state[0] < 17)
            >>> _ = env.reset(seed=0), env.step(0)
            >>> holecard.diagnose(env).as_json()["findings"][0]["kind"]
            'budget'
        """
        figures = "rounds", "regret", "planned_regret", "step_size", "discount"
        return {name: getattr(self, name) for name in figures} | {
            "learner": self.rule and _describe(self.rule),
            "findings": [finding._asdict() for finding in self.findings],
            "notes": [*self.notes],
            "rules": self.score and self.score.rules.as_json(),
        }

    def report(self) -> Report:
        """Describe the diagnosis for the terminal, a page or a notebook.

        Returns:
            The verdict, the findings and the update rule, then the learning curve and the mistakes.

        Example:
            >>> import gymnasium as gym, holecard
            >>> env = holecard.Watch(gym.make("Blackjack-v1"), lambda state: state[0] < 17)
            >>> _ = env.reset(seed=0), env.step(0)
            >>> holecard.diagnose(env).report().blocks[0].tone
            'bad'
        """
        blocks: list[Block | None] = [self._verdict()]
        for number, finding in enumerate(self.findings, 1):
            blocks.append(Text(f"{number}. {finding.kind}: {finding.message}"))
        blocks.append(Facts(_describe(self.rule)) if self.rule else None)
        blocks.extend(map(Note, self.notes))
        if score := self.score:
            rules = score.rules.describe(cut_card=False)
            is_stated = any(rules in note for note in self.notes)
            blocks += [
                Note(REGRET_DEFINITION if is_stated else f"Rules: {rules}. {REGRET_DEFINITION}"),
                Section("Its learning curve", learning_blocks(score, score.curve)),
                Section("Its mistakes", [mistakes_table(score), mistakes_note(score)]),
            ]
        return Report("Why the agent falls short", blocks)

    def _verdict(self) -> Verdict:
        if self.planned_regret is None:
            return Verdict("The environment is faulty. Mend it, and then train again.", "bad")
        if self.regret is None:
            planned = in_points(self.planned_regret)
            text = f"Planning on the agent's experience gives a regret of {planned} points"
            return Verdict(f"{text}, but the agent itself cannot be scored exactly.", "warning")
        text = (
            f"After {plural(self.rounds, 'round')}, the agent's regret is {in_points(self.regret)} "
            f"points. Planning on the same experience gives {in_points(self.planned_regret)}"
        )
        lost = self.regret - self.planned_regret
        if self.score and _is_nearly_optimal(self.score):
            return Verdict(f"{text}. The agent is nearly optimal.", "good")
        tone: Tone = "bad" if self.regret > _LARGE_REGRET else "warning"
        lost_text = f"the other {in_points(lost)}" if lost > 0 else "nothing"
        return Verdict(f"{text}, so the update rule lost {lost_text}.", tone)


def _is_nearly_optimal(score: AgentScore) -> bool:
    """Return whether an agent is close to basic strategy, the best that is possible by totals."""
    return score.basic_ev - score.ev < NEARLY_OPTIMAL


def _describe(rule: UpdateRule) -> dict[str, str]:
    """Describe an update rule as labelled phrases, such as `{"Step size": "0.1"}`."""
    first, last = rule.phases[0].step_size, rule.phases[-1].step_size
    step = {
        "rounds": f"{last:.3g}" if first == last else f"from {first:.3g} to {last:.3g}",
        "1/n": "1/n",
        "visits": f"falls with an entry's visits, to about {last:.1g}",
    }[rule.schedule]
    one_step = {True: "SARSA or expected SARSA", False: "Q-learning", None: "one-step TD"}
    method = {0.0: one_step[rule.on_policy], 1.0: "Monte Carlo or n-step returns"}
    unread = rule.discount is None
    return {
        "Method": "not read" if unread else method.get(rule.trace, f"TD(λ = {rule.trace:g})"),
        "Step size": step,
        "Discount": "not read" if unread else f"{rule.discount:g}",
        "Exploration": f"like ε = {rule.epsilon:.1g} on average",
    }


def _visits(steps: Mapping[Transition, int], actions: Sequence[Any]) -> dict[Key, Array]:
    """Return, for each observation in the transition counts, how often each action was taken."""
    visits: dict[Key, Array] = defaultdict(lambda: np.zeros(len(actions), int))
    for (key, action, *_), count in steps.items():
        if action in actions:
            visits[key][actions.index(action)] += count
    return dict(visits)


def diagnose(watch: Watch) -> Diagnosis:
    """Find out why an agent falls short of optimal play, and what to change in its training.

    The agent's regret is split into what its experience allowed and what its update rule lost. If
    it has a Q table, its step size and discount are read from the table's updates, and each
    finding's cost is measured by training simulated copies of it with that one setting changed.

    Args:
        watch: The `holecard.Watch` under which the user's own loop has trained the agent, or a
            wrapper around that. Training may go on afterwards.

    Returns:
        The diagnosis. `holecard.save` writes its page.

    Raises:
        InputError: There is no `Watch`, no round has been played under it, or its agent is missing
            or does not fit the game.

    Example:
        >>> import gymnasium as gym, holecard, numpy as np
        >>> q = np.zeros((32, 11, 2, 2))
        >>> env = holecard.Watch(gym.make("holecard/Classic-v0"), q)
        >>> _ = env.reset(seed=0), env.action_space.seed(0)
        >>> for _ in range(10_000):
        ...     (state, _), over = env.reset(), False
        ...     while not over:
        ...         action = env.action_space.sample()
        ...         after, reward, over, _, _ = env.step(action)
        ...         target = reward if over else reward + 0.9 * q[after].max()
        ...         q[state][action] += 0.5 * (target - q[state][action])
        ...         state = after
        >>> why = holecard.diagnose(env)
        >>> why.step_size, why.discount, why.findings[0].kind
        (0.5, 0.9, 'step-size')
    """
    watch = _watch_in(watch)
    recorder, home = watch.recorder, watch.home_made
    steps = recorder.counts().steps
    unit = (home and home.layout.unit) or 1
    rule = read_update_rule(recorder.updates, _visits(steps, recorder.actions), watch.rounds, unit)
    step_size, discount = (rule.step_size, rule.discount) if rule else (None, None)
    certain = [bootstrap_finding(rule)] if rule and rule.past_end else []  # It needs no measuring.
    if home and home.faults:
        findings = [*environment_findings(home), *certain]
        return Diagnosis(watch.rounds, None, None, step_size, discount, (*findings,), (), rule)

    scorer = watch.scorer()
    rules, notes = scorer.states.rules, [*_limitation_notes(watch, rule)]
    planned, untried = plan_on(steps, scorer.states)
    findings = certain + experience_findings(watch.rounds, planned.regret, untried)
    try:
        curve = tuple((point.rounds, point.regret) for point in watch.curve)
        score = replace(scorer.play(watch.agent).score(), curve=curve)
    except NotEnumerable as error:
        score = None
        notes.insert(0, str(error))

    # The findings from experience stand, unless there is no need of them or there are better ones.
    if score and _is_nearly_optimal(score):
        findings = certain
    elif score and rule:
        if simulated := simulated_findings(rule, rules, score.regret, planned.regret):
            findings, method_notes = simulated
            notes += method_notes
        else:
            notes.append(
                "The agent plays far better than these rounds explain, as if it had been trained "
                "before. So the findings rest on the experience alone."
            )
    elif score and score.regret > 2 * planned.regret:
        notes.append(
            "Most of the regret is lost by the update rule, so more experience may not help. Check "
            "the step size, that the discount is 1, and that a round's last target is its reward."
        )

    if discount not in (None, 1) and all(finding.kind != "discount" for finding in findings):
        cost = in_points(discount_regret(discount or 0, rules))
        notes.insert(0, f"The discount of {discount:g} should be 1. It costs {cost} points here.")
    if rules.max_hands > 1:
        notes.append(
            "The hands of a split share one reward, which the planner cannot divide among them. So "
            "some of the planned regret would remain with any number of rounds."
        )
    return Diagnosis(
        rounds=watch.rounds,
        regret=score.regret if score else None,
        planned_regret=planned.regret,
        step_size=step_size,
        discount=discount,
        findings=tuple(findings),
        notes=(*notes, *(home.notes if home else ())),
        rule=rule,
        score=score,
    )


def _watch_in(env: object) -> Watch:
    """Return the `Watch` that `env` is or wraps, or raise `InputError` if it recorded nothing."""
    watch = next((one for one in wrappers_of(env) if isinstance(one, Watch)), None)
    if watch is None:
        raise InputError(
            f"diagnose needs the Watch under which the agent trained, and not {short_repr(env)}. "
            "Write env = holecard.Watch(env, agent), train on that, and call diagnose(env)."
        )
    if not (watch.rounds or (watch.home_made and watch.home_made.faults)):
        raise InputError(
            "No round has been played under this Watch, so there is nothing to diagnose. Train on "
            "the Watch itself, and not on the environment inside it."
        )
    return watch


def _limitation_notes(watch: Watch, rule: UpdateRule | None) -> Iterator[str]:
    """Yield notes on what could not be recorded of a training or inferred of its update rule."""
    counted = sum(count for step, count in watch.recorder.counts().steps.items() if step[-1])
    if counted < watch.rounds:
        yield f"The plan uses the first {counted:,} rounds, as the observations vary so much."
    if rule is None:
        updates = watch.recorder.updates
        if q_table_of(watch.agent) is None:
            reason = "The agent is not a Q table"
        elif watch.rounds < _FEWEST_ROUNDS:
            reason = "There are too few rounds to read the Q table's updates"
        elif not updates:
            reason = (
                "No updates were seen. The Watch got its agent too late, or the table that it "
                "holds is not the one that learns, or is not keyed by the observation"
            )
        elif all(step.after == step.before[step.action] for step in updates):
            reason = "The Q table never changed. If training makes a new one, set env.agent to that"
        else:
            reason = (
                "The Q table's changes do not have the form step * (target - value) within each "
                "round, as with a replay buffer or a reshaped reward"
            )
        yield f"{reason}. So the findings rest on the experience alone."
        return
    if rule.discount is None:
        yield (
            "The discount could not be read, as happens with double Q-learning or few rounds. It "
            "is taken to be 1."
        )
    if rule.rounds < _LEARNING_SHARE * watch.rounds:
        yield f"Only about {rule.rounds:,} rounds updated the table. The plan uses all of them."
    if rule.rounds > MOST_ROUNDS:
        yield f"The training is simulated as if it had {MOST_ROUNDS:,} rounds."


def save_diagnosis(diagnosis: Diagnosis, path: str | Path, force: bool) -> Folder:
    """Save a diagnosis's page and JSON in the folder `path`, and return that `Folder`.

    This is what `holecard.save` calls. `force` allows a different result there to be replaced.
    """
    results = diagnosis.as_json()
    folder = Folder(path, "diagnose", {key: results[key] for key in ("rounds", "regret")}, force)
    folder.write(results, {PAGE: render_page(diagnosis.report())})
    return folder
