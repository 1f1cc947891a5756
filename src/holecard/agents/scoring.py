"""`holecard.score`: the exact value of any strategy or agent, and the report that shows it.

A name, a run, a chart or a table becomes a `Strategy` directly. A function or a model is asked
about every state of its environment, and its answers make the `Strategy`. The solver then scores
that strategy, with no sampling. For `score(Q, env)` the steps are:

1. `open_player` finds the environment's rules, with `agents.environments`.
2. It has `readers.reader` turn Q into a `QTable`. There, `readers.columns` tells the states from
   the values, and `readers.conventions` infers the order of a state's parts and of the actions.
3. `QTable.play`, in `readers.qtable`, looks up every decision of the game and returns a
   `TablePlay`. `_play_of_reading` converts that to a `Play`: the strategy with its rules.
4. `Play.score` calls the solver, in `exact.score`.
5. `AgentScore.report` lists the blocks of the page. `agents.plots` draws its figures, and
   `report.html` renders it.
6. If the user saves the score, `saving.save` passes it to `scoreboard.save_score`, which writes
   the folder.
"""

import copy
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import gymnasium as gym
import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard._util.validation import check
from holecard.agents.adapters import Agent, AgentLike, Greedy, TableAgent, adapt, unwrap
from holecard.agents.environments import (
    CLASSIC_PARTS,
    Game,
    NotEnumerable,
    RulesOrEnv,
    WatchBase,
    action_mask,
    apply_wrappers,
    current_decision,
    default_env,
    home_made_in,
    is_played_by_rules,
    notes_on,
    only_hits_or_stands,
    rules_or_env,
    scratch_round,
    strategy_rules,
    wrappers_of,
)
from holecard.agents.homemade import HomeMade
from holecard.agents.own_tables import lookup_agent, table_layout, without_terminal
from holecard.agents.preserve import preserve_agent_state
from holecard.agents.sections import learning_blocks, plot_block, value_sections
from holecard.agents.state_space import StateSpace, check_strategy_fits
from holecard.checking.adapter import EnvLike
from holecard.exact.score import (
    Score,
    chart_against_basic,
    mistakes_note,
    mistakes_table,
    outcomes_text,
    score_results,
    score_strategy,
    score_verdict,
)
from holecard.exact.solution import solution_of
from holecard.exact.values import Estimates, estimates_of
from holecard.game.actions import SPLIT
from holecard.game.hands import SOFT, TOTAL
from holecard.game.rules import Rules, read_rules
from holecard.game.situations import HAND, MASK, observation_layout
from holecard.readers.layout import Layout
from holecard.readers.qtable import QTable
from holecard.readers.reader import Reading, is_table, read_strategy
from holecard.report.blocks import Block, Note, Report, Section, Table, Text
from holecard.report.formats import REGRET_DEFINITION, points
from holecard.storage.sources import (
    ReadStrategy,
    Source,
    is_source,
    open_source,
    own_rules,
    strategy_under,
)
from holecard.strategy.chart import Chart
from holecard.strategy.strategy import Strategy

PlayerLike = Source | Path | AgentLike
MISTAKE_COLUMNS = ("hand", "upcard", "played", "best", "cost", "frequency", "example")

_TOLERANCE = 1e-6  # Two answers that differ by less than this are the same.
_TRIAL_STEPS = 500
_VARIANTS = 2000  # The fewest further observations of a home-made environment to ask about.
_READS_MORE = "the agent or a wrapper reads more than the observation"
_READS_ENV = "the agent reads the environment, or a part of the observation that cannot be rebuilt"
_POOR_REGRET = 0.1  # In bets. Always standing has 0.14 on Blackjack-v1.


def score(
    strategy: PlayerLike,
    rules: RulesOrEnv = None,
    *,
    env: EnvLike | None = None,
    layout: Layout | None = None,
) -> "AgentScore":
    """Compute the exact expected value, regret and mistakes of a strategy or an agent.

    Args:
        strategy: A name such as "basic", a `Strategy`, a run, a run's folder, a saved score, or a
            file with a chart or a Q table. Or an agent: a Q table, a function of the observation,
            a PyTorch module or a Stable-Baselines3 model.
        rules: The rules, or an environment. Default: the rules stored with a run or a saved score,
            or implied by a table, and otherwise the default rules. Given rules, a function receives
            the observation of `Blackjack-v1` if they only allow hitting and standing, and otherwise
            that of `Blackjack-v0`. A home-made environment, or its class, is first checked as by
            `holecard.check`, and the score is exact for the rules found.
        env: The environment, as an alternative to `rules`.
        layout: How a table, a function or a model orders an observation's fields and numbers its
            actions. Default: inferred.

    Returns:
        The score. `holecard.save` writes its page.

    Raises:
        InputError: The agent does not fit the game, or cannot be scored exactly because it
            explores, has a memory, or plays behind a wrapper that changes the game. For a faulty
            home-made environment, the error has the `findings`.

    Example:
        >>> import gymnasium as gym, holecard
        >>> result = holecard.score(lambda state: state[0] < 17, gym.make("Blackjack-v1"))
        >>> round(100 * result.regret, 4)
        3.2739
    """
    layout = read_layout(layout)
    game = rules_or_env(rules, env, layout)
    home = home_made_in(game)
    player, played_env = open_player(strategy, game, layout)
    if isinstance(player, Play):
        result = player.score()
        if played_env:
            check_strategy_fits(result.strategy, played_env)
    else:
        states = StateSpace(played_env)
        result = _play_of_agent(player, states).score()
        if not (home or isinstance(player, TableAgent)):
            others = _other_layouts(result, layout or Layout(), chose_env=played_env is not game)
            result = _with_layout_advice(result, strategy, states, others)
    if home:
        notes = *notes_on(game), *result.notes
        result = replace(result, layout=result.layout or home.layout, notes=notes)
    for wrapper in wrappers_of(env or rules):
        if isinstance(wrapper, WatchBase) and (curve := wrapper.curve_ending_at(result.regret)):
            return replace(result, curve=curve)
    return result


def read_layout(layout: object) -> Layout | None:
    """Validate a user's `layout` argument, and return it as a `Layout`, or None if it is empty.

    A `Layout` declares the format of an agent's observations and actions. A dict of its fields is
    accepted too.
    """
    return check("layout", layout or None, Layout | None)


class Play(NamedTuple):
    """A complete strategy and the rules to play it under, ready to be scored or simulated.

    The remaining fields say where the strategy came from, and are copied to its `AgentScore`.

    Attributes:
        strategy: The action probabilities for every hand and upcard.
        rules: The rules of the game.
        estimates: The agent's own action values, if it has any.
        missing_states: The number of states for which the agent's table had no answer.
        layout: The format of the agent's observations and actions, declared or inferred.
        notes: Sentences for the user about how the agent was interpreted.
        path: The file that was read, if any.
        chart: The strategy chart that was read, if any.
    """

    strategy: Strategy
    rules: Rules
    estimates: Estimates | None = None
    missing_states: int = 0
    layout: Layout | None = None
    notes: tuple[str, ...] = ()
    path: Path | None = None
    chart: Chart | None = None

    def score(self) -> "AgentScore":
        """Compute the strategy's exact expected value, regret and mistakes under `self.rules`."""
        exact = score_strategy(self.strategy, solution_of(self.rules))
        return AgentScore.of(exact, **self._asdict() | {"strategy": exact.strategy})


def open_player(
    given: PlayerLike, game: Game, layout: Layout | None, training: bool = False
) -> tuple[Play | Agent, Any]:
    """Convert whatever a user gave as a strategy or an agent to one of two standard forms.

    A name, a run, a chart or, usually, a Q table becomes a `Play`: a complete strategy with its
    rules. A function or a model becomes an `Agent`, which must be asked about each observation. So
    does a table whose environment has custom observations or action masks.

    Args:
        given: A strategy's name, a file, a run, a Q table, a function or a model.
        game: Rules or an environment. With None, the rules stored with `given` or implied by it are
            used, or else the default rules.
        layout: The format of the agent's observations and actions, if the user declared one.
        training: Whether the agent is still learning, so that a table may still lack many states.

    Returns:
        An `Agent` and the environment that it is to play. Or a `Play`, and the environment if one
        was given, or else None.
    """
    env = game if isinstance(game, gym.Env) else None
    # Behind a mask or an observation wrapper, a table must be looked up state by state.
    needs_lookup = env is not None and not is_played_by_rules(env)
    player, greedy = (given, False) if is_source(given) or is_table(given) else unwrap(given)
    if is_source(player):
        source = _open_for_lookup(player, layout) if needs_lookup else open_source(player, layout)
        if not isinstance(source, Path):
            # A name, a chart, a run or a table's file gives a whole strategy, ready to score.
            play = play_of_source(source, strategy_rules(game, own_rules(source)), greedy)
            home = home_made_in(env)
            return play._replace(strategy=home.as_played(play.strategy)) if home else play, env
        # A table's file that needs lookup, which `adapt` reads below.
        player, given = source, Greedy(source) if greedy else source
    elif is_table(player) and not needs_lookup:
        reading = read_strategy(player, layout, training=training)
        rules = strategy_rules(game, getattr(reading.policy, "default_rules", Rules()))
        # A table in memory also gives a whole strategy, since the rules decide its states.
        return _play_of_reading(reading, rules, greedy), env
    if (
        isinstance(env, HomeMade)
        and env.check.seen
        and (is_table(player) or isinstance(player, Path))
    ):
        return _open_own_table(player, env, layout, greedy, training), env
    env = env or default_env(read_rules(game), layout)  # type: ignore[arg-type]
    # A function, a model or a table that needs lookup must be asked about each observation.
    return adapt(given, env, layout, training), env


def _open_own_table(
    table: Any, home: HomeMade, declared: Layout | None, greedy: bool, training: bool
) -> Play | Agent:
    """Open a Q table or a policy that is to play in a home-made environment.

    Args:
        table: The table, or the path of its file.
        home: The environment.
        declared: The user's layout.
        greedy: Whether the table's numbers are known to be action values.
        training: Whether the table is still being learned.
    """
    table = without_terminal(table)
    layout = table_layout(table, home, declared)
    if agent := lookup_agent(table, home, declared, greedy, training):
        state = home.layout.state
        is_classic = isinstance(state, tuple) and {*state} <= {*CLASSIC_PARTS[:3]}
        if home.faults or agent.numbers or not is_classic:
            return agent
        # With the fields of `Blackjack-v1` it is read as there, so that its gaps are understood.
        layout = layout.model_copy(update={"state": state, "ace": home.layout.ace})
    reading = read_strategy(table, layout, training=training)
    if isinstance(reading.policy, QTable):  # It may leave out some of the environment's actions.
        reading.policy.suits_any_rules = True
    play = _play_of_reading(reading, strategy_rules(home, Rules()), greedy)
    return play._replace(strategy=home.as_played(play.strategy))


def _open_for_lookup(given: Any, layout: Layout | None) -> Source | Path:
    """Load a user's strategy, but put off reading a Q table until an observation is available.

    This is for environments with custom observations or action masks, where a table's keys can be
    understood only by comparison with a real observation. So for a file that holds a table, or that
    cannot be parsed yet, the path is returned. Anything else, such as a built-in strategy's name, a
    chart or a training run, is returned as `open_source` loads it.

    Args:
        given: The user's strategy argument.
        layout: The declared format of a file's states and actions, or None to infer it.
    """
    try:
        source = open_source(given, layout)
    except InputError:
        if not Path(given).is_file():
            raise
        return Path(given)
    if isinstance(source, ReadStrategy) and not isinstance(source.policy, Chart):
        if not source.path.exists():  # It was unpacked into a temporary folder.
            raise InputError(f"Unpack {given}, and give the table in it, {source.path.name}.")
        return source.path
    return source


def _play_of_reading(reading: Reading | ReadStrategy, rules: Rules, greedy: bool = False) -> Play:
    policy, layout, notes = reading[:3]
    if isinstance(policy, Chart):
        return Play(policy.strategy(rules), rules, layout=layout, notes=notes, chart=policy)
    strategy, state_of, q, missing_states = policy.play(rules, greedy)
    estimates = None if q is None else Estimates(state_of, q)
    return Play(strategy, rules, estimates, missing_states, layout, notes)


def play_of_source(source: Source, rules: Rules, greedy: bool = False) -> Play:
    """Work out the action probabilities of a loaded strategy under `rules`, ready for scoring.

    Args:
        source: What `open_source` made of the user's argument: a built-in strategy's name, a chart,
            a Q table, or a training run or score that holds a strategy.
        rules: The rules to play under.
        greedy: Whether to take a table's numbers as action values even if they look like
            probabilities.

    Returns:
        The strategy, the rules and any action values. Values stored with a run or a score are
        included only if it was made under the same rules, since they do not hold for others.
    """
    if isinstance(source, ReadStrategy):
        return _play_of_reading(source, rules, greedy)._replace(path=source.path)
    estimates = getattr(source, "estimates", None) if own_rules(source) == rules else None
    return Play(strategy_under(source, rules), rules, estimates)


def _play_of_agent(agent: Agent, states: StateSpace) -> Play:
    values = np.full(states.masks.shape, np.nan)
    with preserve_agent_state(agent, states.env.action_space), agent.preserved():
        strategy = query_strategy(agent, states, agent.repeats, trial=True)
        for state, (observation, mask) in enumerate(states):
            values[state] = agent.action_values(observation, mask)  # None becomes NaN.
    estimates = estimates_of(states.state_of, values, states.masks > 0)
    return Play(strategy, states.rules, estimates, agent.missing_states, agent.layout, agent.notes)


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
    order = np.random.default_rng(0).permutation(len(states.variants))[: max(repeats, _VARIANTS)]
    for state, observation in map(states.variants.__getitem__, order):
        if (
            np.abs(agent(copy.deepcopy(observation), states[state][1]) - answers[state]).max()
            > _TOLERANCE
        ):
            raise NotEnumerable(
                f"the agent plays {short_repr(states.observations[state])} and "
                f"{short_repr(observation)} differently, so it uses a part of the observation that "
                "holecard cannot rebuild for every hand"
            )
    if trial:
        _check_in_play(agent, states, answers)
    return states.strategy(answers)


def _check_in_play(agent: Agent, states: StateSpace, answers: Array) -> None:
    """Check that an agent's actions depend on its observation alone, by playing real rounds.

    The rounds are played with random actions. At each decision the agent is asked again. If its
    answer or the action mask differs from the one on record, something is reading the environment's
    hidden state, and `NotEnumerable` is raised.

    Args:
        agent: The agent.
        states: Every observation and action mask of its environment.
        answers: `[state, action]`, the probabilities that it gave when no round was in progress.
    """
    rng, home = np.random.default_rng(0), home_made_in(states.base)
    with scratch_round(states.base) as observation:
        for _ in range(_TRIAL_STEPS):
            action = 0
            situation, upcard = current_decision(states.base) or (0, 0)
            state, mask = states.state_of[situation, upcard - 1], action_mask(states.env)
            # A home-made environment may ask for an action in a round that the deal has decided.
            if upcard and state >= 0 and not (home and mask.sum() == 1):
                seen = apply_wrappers(states.wrappers, observation)
                if (mask != states.masks[state]).any():
                    raise NotEnumerable("the action mask depends on more than the cards in view")
                if np.abs(agent(seen, mask) - answers[state]).max() > _TOLERANCE:
                    raise NotEnumerable(_READS_ENV if home else _READS_MORE)
                # The cards of a home-made environment's split hands are only guessed.
                action = rng.choice(np.flatnonzero(MASK[situation, : SPLIT if home else None]))
            observation, _, over, *_ = states.base.step(action)
            if over:
                observation, _ = states.base.reset()


def _other_layouts(result: "AgentScore", declared: Layout, chose_env: bool) -> Iterator[Layout]:
    """Yield other formats of observations and actions that could explain an agent's poor score.

    A function or a model may have been written with hit and stand swapped, with totals that start
    at 12, or for another observation. Each `Layout` yielded changes one of those.

    Args:
        result: The agent's score.
        declared: The format that the user declared. A field that is set there is never changed.
        chose_env: Whether holecard chose the environment, and so the observation.
    """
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
    """Warn if an agent would score far better with its observations or actions in another format.

    Args:
        result: The agent's score.
        given: The user's function or model.
        states: Every observation and action mask of its environment.
        layouts: The other formats to try, such as one with hit and stand swapped.

    Returns:
        `result` with the same figures, and with any warning added to its notes.
    """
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


@dataclass(frozen=True, eq=False)
class AgentScore(Score):
    """The result of `holecard.score`: a `Score`, with what is known about the agent.

    Attributes:
        layout: The order of observation fields and of actions that was used for a table, a function
            or a model, declared or inferred. It is None for a built-in strategy or a run.
        notes: Sentences that say how the agent was understood.
        curve: The learning curve as (rounds, regret) points, if the agent was scored on the
            `holecard.Watch` wrapper that recorded its training.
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
        """Build an `AgentScore` from a `Score` and further fields, such as `notes=...`."""
        return cls(**{part.name: getattr(score, part.name) for part in fields(score)} | details)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Score) and super().__eq__(AgentScore.of(other))

    @property
    def value_error(self) -> float | None:
        """The root mean square error of the agent's action values against Q*, in bets, or None.

        A state counts as often as optimal play visits it, and its legal actions count equally.
        """
        return self.estimates.error(self.rules) if self.estimates else None

    @property
    def read_as(self) -> str:
        """A paragraph for the user on how the agent's states and actions were interpreted.

        It starts with the name of the agent's file, if one was read.
        """
        return " ".join([f"{self.path.name}:", *self.notes] if self.path else self.notes)

    def as_json(self) -> dict[str, Any]:
        """Convert the score to a dict that can be written as JSON.

        Returns:
            The expected value, the regret and related figures, the rules and the mistakes. For a
            user's own agent, it also says how its states and actions were interpreted.

        Example:
            >>> import holecard
            >>> holecard.score("optimal", "gymnasium").as_json()["mistakes"]
            []
        """
        mistakes = [{name: getattr(one, name) for name in MISTAKE_COLUMNS} for one in self.mistakes]
        results = {"rules": self.rules.as_json(), **score_results(self)}
        results |= {"win": self.win, "draw": self.draw, "loss": self.loss, "mistakes": mistakes}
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
            outcomes_text(self),
            Text(self.read_as) if self.notes else None,
            self._mistakes_table(),
            mistakes_note(self),
            Note(
                f"Rules: {self.rules.describe(cut_card=False)}. The figures are exact for the "
                f"first round from a full shoe. {REGRET_DEFINITION}"
            ),
        ]
        if plots and self.curve:
            blocks.append(Section("Did it learn?", learning_blocks(self, self.curve)))
        if plots and only_hits_or_stands(self.rules):
            key = (
                "S is stand and H is hit, and a number is the probability of a hit. A mistake has "
                "a red box: thin if it costs under 0.001 points, and thickest from 0.01."
            )
            plot = plot_block("policy", "Its policy and the optimal one, by total and upcard", self)
            blocks.append(Section("Its policy beside the optimal one", [Text(key), plot]))
        else:
            heading = "The chart as read" if self.chart else "Its play as a chart"
            blocks.append(Section(heading, partial(chart_blocks, self), in_terminal=True))
        return Report(title, [*blocks, *value_sections(self, self.estimates, plots)])

    def _mistakes_table(self) -> Table:
        """Build the report's table of the strategy's mistakes.

        If the game allows only hitting and standing and the format of the agent's states is known,
        a column shows each mistake's state in that format, so the user can find it in a Q table.
        """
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
    """Yield the report blocks that show a scored strategy as a chart, beside basic strategy.

    A strategy that was given as a chart is shown as given. For any other, each cell shows the
    action that it usually takes with that hand, and a note says so.
    """
    name = "as read" if score.chart else "its play"
    yield chart_against_basic(solution_of(score.rules), score.strategy, score.chart, name=name)
    if not score.chart:
        yield Note(
            "Each cell shows its usual action with that hand. The score uses all of its play, "
            "which can be finer than a chart."
        )
