"""Pérez-Uribe and Sanchez, "Blackjack as a Test Bed for Learning Strategies in Neural Networks".

The paper (IJCNN 1998) trains a network by SARSA to hit or stand, and reports the percentage of
games won while learning. It is known here only through slides, so its game is inferred: it is the
one that gives the paper's three results for fixed strategies.

A state is the player's hand alone, without the upcard: hard 4 to 20, and soft 12 to 20, which are
numbered 22 to 30. The network has one input for each state, so it is a table. The only reward comes
at the end of a game, and each earlier step has the target γ Q(S', A').

In the three-player experiment, two learners sit with the dealer. The second may observe the first
one's final total, and then has a set of states for each such total, with all busts as one.
"""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from holecard._util.compiled import Array, Record, kernel
from holecard._util.intervals import mean_interval, proportion_interval
from holecard._util.parallel import Progress
from holecard.exact.dealer import dealer_outcomes
from holecard.exact.solution import solution_of
from holecard.game.actions import HIT, ONLY_STAND, STAND
from holecard.game.hands import BUST, DECK, NEXT, SIZE, SOFT, TOTAL
from holecard.game.house import house_of
from holecard.game.rng import random_uniform, sample_index
from holecard.game.rules import MAX_HANDS, read_rules
from holecard.game.situations import HAND
from holecard.game.table import act, begin, deal, new_tables
from holecard.learners.neural_sarsa import Network, backpropagate, forward_pass, new_network
from holecard.learners.policy_gradient import reinforce, uniform_policy_table
from holecard.published.findings import PERCENT, Findings, Reproduction, run_seeds
from holecard.report.blocks import Block, Note, Plot, Report, Section, Table, Text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RULES = read_rules("perez-uribe")
TRIALS, GAMES = 1000, 100  # A run is 1,000 trials of 100 games.
ALPHA, GAMMA = 0.01, 0.9
POLICY_STEP_SIZE = 0.1  # For the policy-gradient learner, which is not in the paper.

STATE_OF = (TOTAL + 10 * SOFT).astype(np.int64)  # [hand]
STATES, _BUST_TOTAL = 32, 22
_INPUTS = np.arange(STATES * (_BUST_TOTAL + 1))[:, None]  # [state]: its one active feature

SARSA, Q_LEARNING, POLICY_GRADIENT, FIXED = range(4)


class Setup(NamedTuple):
    """The settings of one training run in the reproduction of Pérez-Uribe and Sanchez's paper.

    They choose the learning method, its exploration, the reward and the number of players. The
    defaults are those of the paper's best learner, SARSA with ε = 0.01.
    """

    method: int = SARSA
    epsilon: float = 0.01
    decay: float = 1.0  # Multiplies epsilon after each trial.
    other_action: bool = False  # Exploring takes the non-greedy action, not a random one.
    ties_lose: bool = True  # The reward is +1 for a win, else -1. If not: -1 for a loss, else 0.
    hidden: int = 0  # The number of hidden units.
    seats: int = 1
    observes_first: bool = False  # The second player observes the first one's final total.
    contest: bool = False  # Only the best hand of the three, the dealer's included, wins.


class Run(NamedTuple):
    """The results of one training run: the percentage of games won over time, and the final policy.

    The percentages are by "trial", the paper's word for a block of 100 games. A run has 1,000
    trials.
    """

    won: Array  # [seat, trial]: the percentage of games won
    not_lost: Array  # [seat, trial]: the percentage won or tied
    hits: Array  # [state]: the first player's final probability of hitting


@kernel
def _state(table: Record, setup: Setup, hand: int, spot: int) -> int:
    observed = min(TOTAL[table.spots[0].hand], _BUST_TOTAL) if setup.observes_first and spot else 0
    return int(STATE_OF[hand] + STATES * observed)


@kernel
def _epsilon_greedy(generator: Record, setup: Setup, q: Array, epsilon: float) -> int:
    """Choose hit or stand ε-greedily, by the two action values in `q`. Ties are broken at random.

    Exploring takes a random action or, if `setup.other_action` is set, the non-greedy one.
    """
    coin = int(random_uniform(generator) < 0.5)
    greedy = coin if q[HIT] == q[STAND] else int(q[HIT] > q[STAND])
    if random_uniform(generator) >= epsilon:
        return greedy
    return 1 - greedy if setup.other_action else coin


@kernel
def _result(table: Record, setup: Setup, seat: int) -> float:
    """Return a player's result in the game just played: above 0 for a win, 0 a tie, below 0 a loss.

    `seat` is the player's place at the blackjack `table`, 0 or 1. The result is normally against
    the dealer alone. If `setup.contest` is set, the player also loses when the other player has an
    equal or higher total without busting.
    """
    own = table.spots[seat * MAX_HANDS]
    if setup.contest:
        rival = TOTAL[table.spots[(1 - seat) * MAX_HANDS].hand]
        if TOTAL[own.hand] <= rival <= 21:
            return -1.0
    return float(own.reward)


@kernel
def _play(
    tables: Array,
    setup: Setup,
    networks: tuple[Network, Network],
    policy_table: Array,
    inputs: Array,
    counts: Array,
) -> None:
    """Play all the games of one training run, learning after each game and counting the wins.

    Args:
        tables: An array that holds the one blackjack table to play at.
        setup: The learning method and its settings.
        networks: Each seat's action-value network, for SARSA and Q-learning.
        policy_table: Each state's action probabilities, for policy gradient and fixed strategies.
        inputs: [state]: the index of the network's one-hot input for that state.
        counts: [0 for won or 1 for not lost, seat, trial]: receives the numbers of games. A trial
            is a block of 100 games.
    """
    table, epsilon = tables[0], setup.epsilon
    for game in range(TRIALS * GAMES):
        deal(table)
        begin(table)
        while not table.over:
            state = _state(table, setup, HAND[table.situation], table.turn)
            if setup.method >= POLICY_GRADIENT:
                act(table, sample_index(table.player_rng, policy_table[state].policy))
            else:
                network = networks[table.turn // MAX_HANDS]
                forward_pass(network, inputs[state])
                act(table, _epsilon_greedy(table.player_rng, setup, network.output, epsilon))

        for seat in range(setup.seats):
            network, result = networks[seat], _result(table, setup, seat)
            counts[0, seat, game // GAMES] += result > 0
            counts[1, seat, game // GAMES] += result >= 0
            target = 2.0 * (result > 0) - 1 if setup.ties_lose else -1.0 * (result < 0)
            for index in range(table.moved - 1, -1, -1):  # The last move first.
                move = table.moves[index]
                if move.spot != seat * MAX_HANDS or setup.method == FIXED:
                    continue
                state = _state(table, setup, HAND[move.situation], move.spot)
                if setup.method == POLICY_GRADIENT:
                    reinforce(policy_table[state], move.action, target, POLICY_STEP_SIZE)
                    continue
                forward_pass(network, inputs[state])
                q = network.output
                value = q[move.action] if setup.method == SARSA else max(q[STAND], q[HIT])
                backpropagate(network, inputs[state], move.action, target, ALPHA)
                target = GAMMA * value
        if game % GAMES == GAMES - 1:
            epsilon *= setup.decay


def _run(setup: Setup, seed: int, hits: Array | None = None) -> Run:
    """Play one run of 100,000 games from scratch, and return its win rates and final policy.

    Args:
        setup: The learning method and its settings.
        seed: Seeds the cards, the exploration and the initial weights.
        hits: [state]: the probability of hitting, if a fixed strategy plays instead of a learner.
    """
    rng, counts = np.random.default_rng(seed), np.zeros((2, 2, TRIALS))
    first, second = (new_network(len(_INPUTS), setup.hidden, 2, rng) for _ in range(2))
    policy_table = uniform_policy_table(np.tile(np.arange(5) <= HIT, (STATES, 1)))
    if hits is not None:
        policy_table["policy"][:, :2] = np.column_stack([1 - hits, hits])
    tables = new_tables(RULES, seed, seats=setup.seats)
    _play(tables, setup, (first, second), policy_table, _INPUTS, counts)
    final = policy_table["policy"][:, HIT].copy()
    if setup.method in (SARSA, Q_LEARNING):
        for state in range(STATES):
            forward_pass(first, _INPUTS[state])
            final[state] = first.output[HIT] > first.output[STAND]
    won, not_lost = counts * 100 / GAMES
    return Run(won, not_lost, final)


def _exact_wins(hits: Array | None = None, sees_upcard: bool = False) -> tuple[float, Array]:
    """Compute exactly the percentage of games that a hit-or-stand policy wins.

    This uses dynamic programming, from the largest hands down. holecard's exact solver cannot be
    used, because it maximises money and not wins, and so prefers a tie to a loss.

    Args:
        hits: [state]: the probability of hitting. By default, the policy that wins most often.
        sees_upcard: Whether that best policy may depend on the upcard.

    Returns:
        The percentage, and the policy's probability of hitting in each state.
    """
    house, card, policy = house_of(RULES), DECK / 52, np.zeros(STATES)
    # [hand, upcard - 1]: the probability of winning together with that of the upcard
    value = (house.paid() > 0) @ dealer_outcomes(DECK[None], False, house)[0].T
    if not sees_upcard:
        value = value.sum(axis=1, keepdims=True)
    may_hit = (house.offered()[:BUST] != ONLY_STAND).any(axis=1)
    for size in range(20, 1, -1):
        hands = np.flatnonzero((size == SIZE[:BUST]) & may_hit)
        gain = np.einsum("hcu,c->hu", value[NEXT[hands, 1:]], card) - value[hands]
        hitting = gain > 0 if hits is None else hits[STATE_OF[hands], None]
        value[hands] += hitting * gain
        policy[STATE_OF[hands]] = hitting.mean(axis=1)
    return float(100 * card @ value[NEXT[1:11, 1:]].sum(axis=-1) @ card), policy


_STATE = np.arange(STATES)
_IS_SOFT = _STATE > 21
STRATEGIES = {  # The fixed strategies: a description, and the probability of hitting in each state.
    "dealer": ("Hit below 17", 1.0 * (_STATE - 10 * _IS_SOFT < 17)),
    "hold": ("Always stand", np.zeros(STATES)),
    "random": ("Hit or stand at random", np.full(STATES, 0.5)),
}
PAPERS_SUMMARY = 1.0 * ((_STATE < 11) | _IS_SOFT)  # The paper's account of what was learned.
LEARNERS = {
    "sarsa-0.01": ("SARSA, ε 0.01", Setup()),
    "sarsa-0.1": ("SARSA, ε 0.1", Setup(epsilon=0.1)),
    "sarsa-decay": ("SARSA, ε 0.1 × 0.99 a trial", Setup(epsilon=0.1, decay=0.99)),
    "sarsa-0.1-other": (
        "SARSA, ε 0.1, exploring takes the other action",
        Setup(epsilon=0.1, other_action=True),
    ),
    "q-learning-0.01": ("Q-learning, ε 0.01", Setup(Q_LEARNING)),
    "q-learning-0.1": ("Q-learning, ε 0.1", Setup(Q_LEARNING, 0.1)),
    "q-learning-decay": ("Q-learning, ε 0.1 × 0.99 a trial", Setup(Q_LEARNING, 0.1, 0.99)),
    "sarsa-hidden": ("SARSA, ε 0.01, 16 hidden units", Setup(hidden=16)),
    "q-learning-hidden": ("Q-learning, ε 0.01, 16 hidden units", Setup(Q_LEARNING, hidden=16)),
}
PROBABILISTIC = {  # The paper's "probabilistic strategies", for which only a loss is punished.
    "not-lost": ("SARSA, ε 0.1", Setup(epsilon=0.1, ties_lose=False)),
    "policy-gradient-not-lost": (
        "Softmax policy gradient",
        Setup(POLICY_GRADIENT, ties_lose=False),
    ),
}
THREE_PLAYERS = {
    f"{game}-{sight}": (
        f"{winner}, {sight}",
        Setup(seats=2, observes_first=sight == "watching", contest=game == "contest"),
    )
    for game, winner in (
        ("table", "Each against the dealer"),
        ("contest", "Only the best hand wins"),
    )
    for sight in ("blind", "watching")
}
PUBLISHED_RUNS = {  # The mean, the best trial and the worst trial.
    "dealer": (40.7, 57, 25),
    "hold": (38.3, 51, 24),
    "random": (31.5, 46, 18),
    "sarsa-0.01": (41.9, 56, 26),
    "sarsa-0.1": (39.9, 54, 26),
    "sarsa-decay": (40.9, 53, 26),
}
PUBLISHED = {"not-lost": 49.14, "thorp": 49} | {
    id + suffix: value
    for id, values in PUBLISHED_RUNS.items()
    for suffix, value in zip(("", "-max", "-min"), values, strict=True)
}

Results = dict[str, list[Run]]  # By id, a run for each seed.


def run_experiment(seeds: int, workers: int | None, progress: Progress) -> Reproduction:
    """Reproduce Pérez-Uribe and Sanchez's paper, and return our results beside the published ones.

    Each fixed strategy and each learner is run once for each of `seeds` random seeds, on `workers`
    threads. `progress` is called with the number of runs done and the number in all.
    """
    setups = LEARNERS | PROBABILISTIC | THREE_PLAYERS
    runs = {id: (partial(_run, setup), seeds) for id, (_, setup) in setups.items()}
    for id, (_, hits) in STRATEGIES.items():
        runs[id] = partial(_run, Setup(FIXED), hits=hits), seeds
    results = run_seeds(runs, workers, progress)
    found = _findings(results)
    return Reproduction("perez-uribe", [*found.rows.values()], partial(_report, found, results))


def _won(runs: list[Run], seat: int = 0) -> Array:
    """Return the percentage of games won by the player in `seat`, in each of the training `runs`.

    The result is indexed [run, trial], where a trial is a block of 100 consecutive games.
    """
    return np.array([run.won[seat] for run in runs])


def _findings(results: Results) -> Findings:
    found = Findings(PUBLISHED)
    for id, (what, _) in [*STRATEGIES.items(), *LEARNERS.items()]:
        won = _won(results[id])
        found.add_measured(id, what, won.mean(axis=1))
        if id in STRATEGIES:  # Its exact value replaces the mean. The runs remain for the verdict.
            found.add_exact(id, what, _exact_wins(STRATEGIES[id][1])[0])
        if id in PUBLISHED_RUNS:
            found.add_measured(f"{id}-max", f"{what}: best trial", won.max(axis=1))
            found.add_measured(f"{id}-min", f"{what}: worst trial", won.min(axis=1))
    found.add_exact("summary", "Hit only below 11 or with an ace", _exact_wins(PAPERS_SUMMARY)[0])
    found.add_exact("ceiling", "Most wins possible without the upcard", _exact_wins()[0])
    found.add_exact("ceiling-upcard", "Most wins possible with it", _exact_wins(None, True)[0])
    for id, (learner, _) in PROBABILISTIC.items():
        what = f"{learner}, only a loss punished: games"
        found.add_measured(id, f"{what} not lost", (run.not_lost[0].mean() for run in results[id]))
        found.add_measured(f"{id}-wins", f"{what} won", _won(results[id]).mean(axis=1))
    ev = solution_of(RULES.replace(natural="casino")).optimal_ev
    found.add_exact("thorp", "(1 + EV) / 2 of best play if a natural paid 3:2", 50 * (1 + ev))
    for id, (what, _) in THREE_PLAYERS.items():
        for seat, place in enumerate(("first", "second")):
            won = _won(results[id], seat).mean(axis=1)
            found.add_measured(f"{id}-{seat + 1}", f"{what}: {place} player", won)
    return found


def _report(found: Findings, results: Results) -> Report:
    unit = "Games won, %"
    headline = (
        f"SARSA wins {found.text('sarsa-0.01', unit='% of its games')}, and the most possible "
        f"without seeing the upcard is {found.text('ceiling', 3, '%')}."
    )
    claims = {id: PUBLISHED[id] for id in (*PUBLISHED_RUNS, "not-lost")}
    source = Note(
        "Source: A. Pérez-Uribe and E. Sanchez, “Blackjack as a Test Bed for Learning Strategies "
        "in Neural Networks”, IJCNN 1998, known here only through slides. The game is therefore "
        "inferred from the three results for fixed strategies: hit or stand, an infinite deck, no "
        "bonus for a natural, and no sight of the upcard. A run is 1,000 trials of 100 games, "
        "counted while learning. A tie is not a win."
    )
    sections: dict[str, list[Block]] = {
        "Fixed strategies": [found.table(unit, *STRATEGIES, "summary", "ceiling")],
        "SARSA and Q-learning": [
            Text(
                "The network has a one-hot input and an output for each action, with α 0.01 and "
                "γ 0.9. Compare the published 39.9% for ε 0.1 with the row in which exploring "
                "always takes the other action. The decaying ε is below 0.01 for three quarters "
                "of the run, so it should do about as well as ε 0.01. With a hidden layer, SARSA "
                f"{found.compare('sarsa-hidden', 'sarsa-0.01')}: the one-hot network can already "
                "represent any table, and shared weights only pass one state's noise to the others."
            ),
            found.table(unit, "sarsa", "q-learning"),
            Plot(
                "wins",
                partial(_plot_wins, results, found.rows["ceiling"].ours),
                "The percentage of games won against the trial, for three schedules of ε",
            ),
        ],
        "Probabilistic strategies": [
            Text(
                "Here the reward is −1 for a loss and 0 otherwise. The published 49.14% is more "
                "than any policy can win, so it is read as the share of games not lost. The "
                "policy-gradient learner, with a step size of 0.1, really does hold a probability "
                "for each action. “Thorp's strategy, 49%” reads best as (1 + EV) / 2. The slides "
                "also mention nonstationary tasks, but give no set-up to reproduce."
            ),
            found.table("Games, %", *PROBABILISTIC, "thorp"),
        ],
        "Three players": [
            Text(
                "Two learners play with the dealer, and the second may watch the first one's "
                "final total. The source says only that play stayed conservative and wins were "
                "very low, so two readings of the game are run. Against the dealer alone, that "
                "total is of no use and only multiplies the states: the second player "
                f"{found.compare('table-watching-2', 'table-blind-2')} when it watches. If only "
                "the best hand wins, the first player "
                f"{found.compare('contest-blind-1', 'table-blind-1')}."
            ),
            found.table(unit, *THREE_PLAYERS),
        ],
    }
    return Report(
        "Reproduction: blackjack as a test bed",
        [
            *found.summary(headline, "Games, %", claims | {"sarsa-0.1-other": claims["sarsa-0.1"]}),
            source,
            *(Section(title, blocks, in_terminal=True) for title, blocks in sections.items()),
            Section("The learned strategy", partial(_learned_strategy, found, results)),
        ],
    )


def _learned_strategy(found: Findings, results: Results) -> list[Block]:
    """Build the report's section that shows which hands the trained learners hit.

    For each hand, a table gives the share of runs that end up hitting, beside the paper's strategy
    and the strategy that wins most often.

    Args:
        found: The experiment's summary statistics, which the text quotes.
        results: For each learner's name, its run on each seed.
    """
    _, best = _exact_wins()
    rows = []
    for state in (*range(4, 21), *range(22, 31)):
        row = [f"soft {state - 10}" if _IS_SOFT[state] else f"hard {state}"]
        row += ("hit" if policy[state] else "stand" for policy in (PAPERS_SUMMARY, best))
        for id in ("sarsa-0.01", "q-learning-0.01", "policy-gradient-not-lost"):
            hits = np.array([run.hits[state] for run in results[id]])
            share, low, high = proportion_interval(hits.mean(), len(hits))
            row.append(f"{share:.0%} ({100 * low:.0f} to {100 * high:.0f})")
        rows.append(row)
    return [
        Text(
            "The paper sums up its strategy as hitting only below 11 or with an ace. That wins "
            f"{found.text('summary', unit='%')} of games, and compared with SARSA at ε 0.01 it "
            f"{found.compare('summary', 'sarsa-0.01')}. The last three columns are the share of "
            "runs that end up hitting, with 95% intervals. For policy gradient that is the mean "
            "probability of a hit. The slides also list a state 31, soft 21, in which this game "
            "has no decision."
        ),
        Table(["Hand", "Paper", "Most wins", "SARSA", "Q-learning", "Policy gradient"], rows, 3),
    ]


def _plot_wins(results: Results, ceiling: float) -> "Figure":
    """Plot the learning curves of SARSA under three schedules of ε: games won against time.

    Each point is a mean over 20 trials of 100 games and over all seeds, with its 95% interval.

    Args:
        results: For each learner's name, its run on each seed.
        ceiling: The highest possible percentage of wins, which is drawn as a reference line.
    """
    from holecard.report.plots import COLOURS, panels, reference_line

    figure, (panel,) = panels()
    trials = range(20, TRIALS + 1, 20)
    for (id, (name, _)), colour in zip(LEARNERS.items(), COLOURS[:3], strict=False):
        blocks = _won(results[id]).reshape(-1, len(trials), 20).mean(axis=2)
        mean, low, high = np.array([mean_interval(block, *PERCENT) for block in blocks.T]).T
        panel.fill_between(trials, low, high, color=colour, alpha=0.2, linewidth=0)
        panel.plot(trials, mean, color=colour, label=name)
    reference_line(panel, ceiling, "most wins possible")
    panel.set(xlabel="Trial", ylabel="Games won, %", ylim=(ceiling - 5, ceiling + 1))
    panel.legend(frameon=False, loc="lower right")
    return figure
