"""`holecard.score`: the exact value of any strategy or agent, and the report that shows it.

A name, a run, a chart or a table becomes a `Strategy` directly. A function or a model is asked
about every state of its environment, and its answers make the `Strategy`. The solver then scores
that strategy, with no sampling. For `score(Q, env)` the steps are:

1. `open_player` has `storage.sources.read_source` read the table, with `readers.reader`.
2. `game_rules` finds the environment's rules, with `environments.rules_of`.
3. `score_source` has the `QTable` play every decision, and calls `exact.score.score_strategy`.
4. `AgentScore.report` lists the blocks that `report.html` renders. `plots` draws the figures.
"""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import gymnasium as gym
import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard._util.validation import check
from holecard.agents.adapters import Agent, AgentLike, TableAgent, adapt, unwrap
from holecard.agents.environments import (
    CLASSIC_PARTS,
    Env,
    NotEnumerable,
    RulesOrEnv,
    StateSpace,
    WatchBase,
    action_mask,
    apply_wrappers,
    check_strategy_fits,
    current_decision,
    default_env,
    is_played_by_rules,
    only_hits_or_stands,
    rules_of,
    rules_or_env,
    scratch_round,
    wrappers_of,
)
from holecard.agents.preserve import preserve_agent_state
from holecard.exact.evaluation import Evaluation, evaluate
from holecard.exact.score import (
    Score,
    chart_against_basic,
    mistakes_note,
    mistakes_table,
    score_results,
    score_strategy,
    score_verdict,
)
from holecard.exact.solution import solution_of
from holecard.game.actions import ACTIONS
from holecard.game.hands import SOFT, TOTAL
from holecard.game.rules import Rules, read_rules
from holecard.game.situations import HAND, MASK, observation_layout
from holecard.readers.layout import Layout
from holecard.readers.reader import is_table
from holecard.report.blocks import Block, Note, Plot, Report, Section, Table, Text
from holecard.report.formats import REGRET_DEFINITION, points
from holecard.storage.sources import (
    ReadStrategy,
    Source,
    is_source,
    open_source,
    own_rules,
    play_under,
    read_source,
)
from holecard.strategy.chart import Chart
from holecard.strategy.strategy import Strategy

PlayerLike = Source | Path | AgentLike
MISTAKE_COLUMNS = ("hand", "upcard", "played", "best", "cost", "frequency", "example")

_TOLERANCE = 1e-6  # Two answers that differ by less than this are the same.
_TRIAL_STEPS = 500
_POOR_REGRET = 0.1  # In bets. Always standing has 0.14 on Blackjack-v1.


def score(
    strategy: PlayerLike,
    rules: RulesOrEnv = None,
    *,
    env: Env | None = None,
    layout: Layout | None = None,
) -> "AgentScore":
    """Compute the exact expected value, regret and mistakes of a strategy or an agent.

    Args:
        strategy: A name such as "basic", a `Strategy`, a run, a run's folder, a saved score, or a
            file with a chart or a Q table. Or an agent: a Q table, a function of the observation,
            a PyTorch module or a Stable-Baselines3 model.
        rules: The rules, or an environment. Default: those that `strategy` brings, if any. Given
            rules, a function receives the observation of `Blackjack-v1` if they only allow hitting
            and standing, and otherwise that of `Blackjack-v0`.
        env: The environment, as an alternative to `rules`.
        layout: The conventions of a table, a function or a model, where they are not inferred.

    Returns:
        The score. `holecard.save` writes its page.

    Raises:
        InputError: The agent does not fit the game, or cannot be scored exactly because it
            explores, has a memory, or plays behind a wrapper that changes the game.

    Example:
        >>> import gymnasium as gym, holecard
        >>> result = holecard.score(lambda state: state[0] < 17, gym.make("Blackjack-v1"))
        >>> round(100 * result.regret, 4)
        3.2739
    """
    given_game, layout = rules_or_env(rules, env), read_layout(layout)
    player, game = open_player(strategy, given_game, layout)
    if isinstance(player, Agent):
        states = StateSpace(game)
        result = _score_agent(player, states)
        if not isinstance(player, TableAgent):
            others = _other_layouts(result, layout or Layout(), chose_env=game is not given_game)
            result = _with_layout_advice(result, strategy, states, others)
    else:
        result = score_source(player, game_rules(game))
        if isinstance(game, gym.Env):
            check_strategy_fits(result.strategy, game)
    watches = (one for one in wrappers_of(game) if isinstance(one, WatchBase))
    curves = filter(None, (watch.curve_ending_at(result.regret) for watch in watches))
    return replace(result, curve=next(curves, ()))


def read_layout(layout: object) -> Layout | None:
    """Validate a `layout` argument, which may also be a dict of its fields."""
    return check("layout", layout or None, Layout | None)


def open_player(
    given: PlayerLike, game: RulesOrEnv, layout: Layout | None, training: bool = False
) -> tuple[Source | Agent, Any]:
    """Decide how a user's strategy or agent is to be played.

    Args:
        given: What `score` takes.
        game: Rules, an environment, or None for the rules that `given` brings.
        layout: The declared conventions.
        training: Whether the agent is still learning, so that a table's gaps are not refused.

    Returns:
        An `Agent` with its environment, or a `Source` with the environment or its `Rules`.
    """
    env = game if isinstance(game, gym.Env) else None
    # Behind a mask or an observation wrapper, a table must be looked up state by state.
    needs_lookup = env is not None and not is_played_by_rules(env)
    player, greedy = (given, False) if is_source(given) or is_table(given) else unwrap(given)
    if is_source(player):
        source = _open_for_lookup(player, layout) if needs_lookup else open_source(player, layout)
        if isinstance(source, Path):
            return adapt(source, env, layout), env
    elif is_table(player) and not needs_lookup:
        source = read_source(player, layout, greedy, training)
    else:
        env = env or env_for_layout(read_rules(game), layout)  # type: ignore[arg-type]
        return adapt(given, env, layout, training), env
    return source, env or (own_rules(source) if game is None else read_rules(game))  # type: ignore[arg-type]


def _open_for_lookup(given: Any, layout: Layout | None) -> Source | Path:
    """Open a source, or return a table's path, since its keys may be wrapped observations."""
    try:
        source = open_source(given, layout)
    except InputError:
        if not Path(given).is_file():
            raise
        return Path(given)
    if isinstance(source, ReadStrategy) and not isinstance(source.policy, Chart):
        return source.path or source
    return source


def env_for_layout(rules: Rules, layout: Layout | None) -> Env:
    """Return an environment of these rules that shows what the layout's state needs."""
    by_cards = layout and isinstance(layout.state, tuple) and "n_A" in layout.state
    return default_env(rules, "composition" if by_cards else "total")


def game_rules(game: Rules | Env) -> Rules:
    """Return the rules under which a strategy, which needs a known game, is played."""
    try:
        return game if isinstance(game, Rules) else rules_of(game)
    except NotEnumerable as error:
        raise InputError(
            f"A strategy needs a game that holecard knows, and {error.reason}. "
            "Write it as a function of the observation, and use holecard.simulate."
        ) from None


def score_source(source: Source, rules: Rules) -> "AgentScore":
    """Score an opened strategy, and attach what is known of its values and of how it was read."""
    strategy, state_of, q, missing_states = play_under(source, rules)
    result = AgentScore.of(
        score_strategy(strategy, solution_of(rules)),
        missing_states=missing_states,
        estimates=None if q is None else Estimates(state_of, q),
    )
    if not isinstance(source, ReadStrategy):
        return result
    chart = source.policy if isinstance(source.policy, Chart) else None
    return replace(result, layout=source.layout, notes=source.notes, path=source.path, chart=chart)


def _score_agent(agent: Agent, states: StateSpace) -> "AgentScore":
    values = np.full(states.masks.shape, np.nan)
    with preserve_agent_state(agent, states.env.action_space), agent.preserved():
        strategy = query_strategy(agent, states, agent.repeats, trial=True)
        for state, (observation, mask) in enumerate(states):
            if (estimate := agent.action_values(observation, mask)) is not None:
                values[state] = estimate
    return AgentScore.of(
        score_strategy(strategy, solution_of(states.rules)),
        missing_states=len(agent.missing),
        estimates=estimates_of(states.state_of, values, states.masks > 0),
        layout=agent.layout,
        notes=tuple(agent.notes),
    )


def query_strategy(agent: Agent, states: StateSpace, repeats: int, trial: bool) -> Strategy:
    """Ask an agent about every state, and return its answers as a strategy.

    Args:
        agent: The agent.
        states: The states of its environment.
        repeats: How many states to ask about again, in random order, to detect exploration.
        trial: Whether to play some real rounds too, to detect an agent that reads the environment.

    Raises:
        NotEnumerable: The answers depend on something besides the observation and the mask.
    """

    def ask(state: int) -> Array:
        probabilities = agent(*states[state])
        if agent.memory is not None:
            raise NotEnumerable("the model is recurrent, so its answer depends on earlier steps")
        return probabilities

    answers = np.array([*map(ask, range(len(states.masks)))])
    agent.verify()
    for state in np.resize(np.random.default_rng(0).permutation(len(answers)), repeats).tolist():
        if np.abs(ask(state) - answers[state]).max() > _TOLERANCE:
            raise NotEnumerable(
                f"the agent's answer to {short_repr(states.observations[state])} varies when it "
                "is asked again (turn exploration off, or return probabilities)"
            )
    if trial:
        _check_in_play(agent, states, answers)
    return states.strategy(answers)


def _check_in_play(agent: Agent, states: StateSpace, answers: Array) -> None:
    rng = np.random.default_rng(0)
    with scratch_round(states.base) as observation:
        for _ in range(_TRIAL_STEPS):
            action = 0
            if decision := current_decision(states.base):
                situation, upcard = decision
                state = states.state_of[situation, upcard - 1]
                seen, mask = apply_wrappers(states.wrappers, observation), action_mask(states.env)
                if (mask != states.masks[state]).any():
                    raise NotEnumerable("the action mask depends on more than the cards in view")
                if np.abs(agent(seen, mask) - answers[state]).max() > _TOLERANCE:
                    raise NotEnumerable("the agent or a wrapper reads more than the observation")
                action = rng.choice(np.flatnonzero(MASK[situation]))
            observation, _, over, *_ = states.base.step(action)
            if over:
                observation, _ = states.base.reset()


def _other_layouts(result: "AgentScore", declared: Layout, chose_env: bool) -> Iterator[Layout]:
    """Yield the layouts that a poorly scoring function or model may have been written for."""
    assert result.layout
    changes: dict[str, Any] = {}
    if result.regret > _POOR_REGRET:
        changes["actions"] = ("hit", "stand", *[*result.layout.action_names.values()][2:])
    if result.missing_states:
        changes["first_total"] = 12
    if chose_env and result.regret > _POOR_REGRET / 10:
        full = observation_layout(result.rules, "total").names
        changes["state"] = CLASSIC_PARTS[:3] if result.layout.state == full else full
    for name, value in changes.items():
        if getattr(declared, name) is None:
            yield declared.model_copy(update={name: value})


def _with_layout_advice(
    result: "AgentScore", given: object, states: StateSpace, layouts: Iterator[Layout]
) -> "AgentScore":
    """Warn if the agent plays far better under another layout. The score itself stays as it is."""
    solution = solution_of(states.rules)
    for layout in layouts:
        with suppress(InputError):
            agent = adapt(given, states.env, layout)
            with preserve_agent_state(agent), agent.preserved():
                regret = solution.optimal_ev - solution.ev(query_strategy(agent, states, 0, False))
            if regret < min(result.regret / 3, _POOR_REGRET):
                advice = (
                    f"The agent's regret is {points(result.regret)} points, but only "
                    f"{points(regret)} with layout=holecard.{layout!r}. Give that if it was meant."
                )
                warnings.warn(advice, stacklevel=3)
                return replace(result, notes=(*result.notes, advice))
    return result


@lru_cache(maxsize=4)
def best_play(rules: Rules) -> Evaluation:
    """Return V*, Q* and the visit frequencies of optimal play."""
    solution = solution_of(rules)
    return evaluate(solution, Strategy.from_actions(solution.best_actions))


class ValueErrors(NamedTuple):
    """Estimated and exact values, with an element for each legal action of each state."""

    action: Array
    estimate: Array
    exact: Array
    weight: Array  # They add up to 1.

    @property
    def root_mean_square(self) -> float:
        """The weighted root mean square error, in bets."""
        return float(np.sqrt(self.weight @ (self.estimate - self.exact) ** 2))


class Estimates(NamedTuple):
    """An agent's own action values.

    Attributes:
        state_of: `[situation, upcard - 1]`, the agent's state for each decision, or -1.
        q: `[state, action]` in bets, and NaN where the action is not legal.
    """

    state_of: Array
    q: Array

    def errors(self, rules: Rules) -> ValueErrors:
        """Compare with Q*. A state weighs as often as optimal play visits it."""
        exact = best_play(rules).pooled(self.state_of, len(self.q))
        counted = ~np.isnan(self.q + exact.q)
        state, action = np.nonzero(counted)
        weight = exact.visits[state] / counted.sum(axis=1)[state]
        return ValueErrors(action, self.q[counted], exact.q[counted], weight / weight.sum())


def estimates_of(state_of: Array, values: Array, legal: Array) -> Estimates | None:
    """Collect `values[state, action]`, unless they are all absent or are probabilities.

    An absent value is NaN. It counts as 0, so that an agent gains nothing by leaving states out.
    """
    known = np.where(np.isfinite(values), values, 0.0)
    sums = known[known.any(axis=1)].sum(axis=1)
    if known.min() >= 0 and np.allclose(sums, 1, atol=0.02):
        return None
    q = np.full((len(values), len(ACTIONS)), np.nan)
    q[:, : values.shape[1]] = np.where(legal, known, np.nan)
    return Estimates(state_of, q)


@dataclass(frozen=True, eq=False)
class AgentScore(Score):
    """The result of `holecard.score`: a `Score`, with what is known about the agent.

    Attributes:
        layout: The conventions that were used for a table, a function or a model, declared or
            inferred. It is None for a built-in strategy or a run.
        notes: Sentences that say how the agent was understood.
        curve: (rounds, regret) points, if the agent was scored on the `Watch` that watched it.
        estimates: The agent's own action values, if it has any.
        path: The file that was read, if any.
        chart: The chart as it was read, if the strategy was one.

    Example:
        >>> import gymnasium as gym, holecard
        >>> env = gym.make("Blackjack-v1")
        >>> result = holecard.score(holecard.values(env).q, env)
        >>> result.layout.state, round(result.value_error, 9)
        (('total', 'upcard', 'soft'), 0.0)
    """

    layout: Layout | None = field(default=None, repr=False)
    notes: tuple[str, ...] = field(default=(), repr=False)
    curve: tuple[tuple[int, float], ...] = field(default=(), repr=False)
    estimates: Estimates | None = field(default=None, repr=False)
    path: Path | None = field(default=None, repr=False)
    chart: Chart | None = field(default=None, repr=False)

    @classmethod
    def of(cls, score: Score, **details: Any) -> Self:
        """Extend a `Score` with the given attributes."""
        return cls(**{part.name: getattr(score, part.name) for part in fields(score)} | details)

    def __eq__(self, other: object) -> bool:
        compared = (part.name for part in fields(Score) if part.compare)
        return isinstance(other, Score) and all(
            getattr(self, name) == getattr(other, name) for name in compared
        )

    @property
    def value_error(self) -> float | None:
        """The root mean square error of the agent's action values against Q*, in bets, or None.

        A state counts as often as optimal play visits it, and its legal actions count equally.
        """
        return self.estimates.errors(self.rules).root_mean_square if self.estimates else None

    @property
    def read_as(self) -> str:
        """The `notes` as one paragraph, after the name of the file that was read."""
        return " ".join([f"{self.path.name}:", *self.notes] if self.path else self.notes)

    def as_json(self) -> dict[str, Any]:
        """Convert the score to plain values.

        Returns:
            The figures, the rules, the mistakes, and how the agent was read.

        Example:
            >>> import holecard
            >>> holecard.score("optimal", "gymnasium").as_json()["mistakes"]
            []
        """
        mistakes = [{name: getattr(one, name) for name in MISTAKE_COLUMNS} for one in self.mistakes]
        results = {"rules": self.rules.as_json(), **score_results(self), "mistakes": mistakes}
        if self.chart:
            results["chart"] = self.chart.to_csv()
        if self.layout:
            results |= {"layout": self.layout.as_json(), "read_as": self.read_as}
            results |= {"missing_states": self.missing_states, "value_error": self.value_error}
        return results

    def report(self, title: str = "Your blackjack agent", plots: bool = True) -> Report:
        """Describe the score for the terminal, a page and a notebook.

        Args:
            title: The page's heading.
            plots: Whether to include plots, which take nearly all of a page's time and size.

        Returns:
            The verdict and the mistakes, then sections on learning, the policy and its values.

        Example:
            >>> import holecard
            >>> holecard.score("basic", "gymnasium").report("Basic strategy").title
            'Basic strategy'
        """
        blocks: list[Block | None] = [
            score_verdict(self),
            Text(self.read_as) if self.notes else None,
            self._mistakes_table(),
            mistakes_note(self),
            Note(
                f"Rules: {self.rules.describe(cut_card=False)}. The figures are exact for the "
                f"first round from a full shoe. {REGRET_DEFINITION}"
            ),
        ]
        if plots and self.curve:
            blocks.append(Section("Did it learn?", learning_blocks(self)))
        if plots and only_hits_or_stands(self.rules):
            key = (
                "S is stand and H is hit, and a number is the probability of a hit. A mistake has "
                "a red box: thin if it costs under 0.001 points, and thickest from 0.01."
            )
            plot = _plot(self, "policy", "Its policy and the optimal one, by total and upcard")
            blocks.append(Section("Its policy beside the optimal one", [Text(key), plot]))
        else:
            heading = "The chart as read" if self.chart else "Its play as a chart"
            blocks.append(Section(heading, partial(chart_blocks, self), in_terminal=True))
        return Report(title, [*blocks, *value_sections(self, plots)])

    def _mistakes_table(self) -> Table:
        """In a game of hit or stand, add each mistake's state as the agent sees it."""
        table = mistakes_table(self)
        if self.layout and self.layout.state and only_hits_or_stands(self.rules):
            with suppress(InputError):  # The layout may have parts that a mistake does not fix.
                rows = []
                for row, mistake in zip(table.rows, self.mistakes, strict=False):
                    hand, upcard = HAND[mistake.decision[0]], mistake.decision[1] + 1
                    parts = {"total": int(TOTAL[hand]), "upcard": upcard, "soft": int(SOFT[hand])}
                    rows.append([*row[:4], str(self.layout.observation(parts)), *row[5:]])
                header = [*table.header[:4], "State", *table.header[5:]]
                return replace(table, header=header, rows=rows)
        return table


def chart_blocks(score: AgentScore) -> Iterator[Block]:
    """Yield the strategy's chart, as it was read or as it mostly plays, beside basic strategy."""
    name = "as read" if score.chart else "its play"
    yield chart_against_basic(solution_of(score.rules), score.strategy, score.chart, name=name)
    if not score.chart:
        yield Note(
            "Each cell shows its usual action with that hand. The score uses all of its play, "
            "which can be finer than a chart."
        )


def _plot(score: AgentScore, name: str, description: str) -> Plot:
    """Return a plot that the method `name` of `ScoreFigures` draws."""

    def draw() -> Any:
        from holecard.agents.plots import ScoreFigures  # Matplotlib is slow to import.

        errors = score.estimates and score.estimates.errors(score.rules)
        figures = ScoreFigures(score, best_play(score.rules), score.curve, score.estimates, errors)
        return getattr(figures, name)()

    return Plot(name, draw, description)


def learning_blocks(score: AgentScore) -> list[Block]:
    """Return the plot of `score.curve`, with its explanation."""
    text = (
        "Each dot is the exact regret of the agent's greedy policy at that time. Lower is better. "
        "Both axes are logarithmic, and a regret of zero is drawn at 0.00001."
    )
    return [Text(text), _plot(score, "regret", "Exact regret against rounds played")]


def value_sections(score: AgentScore, plots: bool = True) -> Iterator[Section]:
    """Yield the report's sections on the agent's state values and its error against Q*."""
    if plots:
        left = (
            "the agent's own estimate: its highest value for a legal action"
            if score.estimates
            else "the exact value of the agent's play, since it has no action values of its own"
        )
        text = (
            f"Height is the value of a hand, in bets. On the left is {left}. On the right is V*, "
            "the value under optimal play. A usable ace is one that counts as 11."
        )
        plot = _plot(score, "values", "Value by total and upcard, with and without a usable ace")
        yield Section("Its values beside the exact ones", [Text(text), plot])
    if score.estimates:
        yield Section("Its error against Q*", partial(_error_blocks, score, plots))


def _error_blocks(score: AgentScore, plots: bool) -> Iterator[Block]:
    yield Text(f"The root mean square error of its action values is {score.value_error:.4f} bets.")
    if plots:
        yield _plot(score, "errors", "Its action values against the exact ones")
    yield Note(
        "A state counts as often as optimal play visits it, and its legal actions count equally. "
        "A value that the agent lacks counts as 0. Only the order of the actions decides its play, "
        "so it can play well with poor values. A method that discounts, or that learns the values "
        "of its own exploration as SARSA does, is not aiming at Q*."
    )
