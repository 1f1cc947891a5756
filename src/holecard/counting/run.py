"""`CountRun`, the result of simulating a card counter with `count`, and the text of its report."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError
from holecard._util.validation import without_none
from holecard.counting.betting import (
    REMOVABLE,
    Betting,
    BettingChanges,
    changed_betting,
    format_amount,
    format_bet,
    format_probability,
    format_risk,
    format_rough,
    signed,
    usual_pace,
)
from holecard.counting.indices import index_origin
from holecard.counting.perfect import Plan
from holecard.counting.player import (
    PERFECT,
    CountingPlayer,
    describe_habits,
    describe_play,
    play_pilot,
    system_facts,
)
from holecard.counting.pricing import (
    KELLY_RISK,
    AgentBets,
    Price,
    PriceFields,
    Prospects,
    default_pace,
    price_of,
)
from holecard.counting.sections import (
    by_count_section,
    card_tags_section,
    index_section,
    losing_runs_section,
)
from holecard.game.count import COUNTS
from holecard.game.hands import DECK
from holecard.game.rules import Rules
from holecard.learners.registry import describe_inputs
from holecard.report.blocks import Facts, Report, Section, Table, Text, Verdict
from holecard.report.formats import SCORE_DEFINITION
from holecard.report.html import Reportable
from holecard.simulation.accumulators import RunningSums
from holecard.simulation.result import Z95
from holecard.strategy.chart import Chart, chart_of
from holecard.strategy.strategy import Strategy

_TRIP_OPTIONS = {"bankroll", "rounds_per_hour", "hours"}


def check_agent_changes(changes: Mapping[str, Any]) -> None:
    """Raise `InputError` if the betting options in `changes` cannot apply to a user's agent.

    An agent chooses its own bets, so only `bankroll`, `rounds_per_hour` and `hours` may be given.
    """
    if changes.keys() - _TRIP_OPTIONS:
        raise InputError(
            "An agent's bets are its own, so its run takes only another bankroll, pace or trip "
            "length. For other bets, change the agent or its environment's spread, and count again."
        )


@dataclass(frozen=True)
class CountRun(PriceFields, Reportable):
    """The result of `count`: what a simulated card counter wins and risks.

    The run keeps its results by count, so `reprice` can evaluate other bets on the same rounds.

    Amounts are money if the betting options have a `min_bet`, and otherwise minimum bets. Results
    are per round dealt, whether it was played or not. A name that ends in `_se` is the standard
    error of the value that it names.

    Attributes:
        win_rate: The mean winnings of a round, with `win_rate_se`.
        sd: Their standard deviation, with `sd_se`.
        flat_ev: The EV of a bet of 1 at every count, with `flat_ev_se`.
        score: SCORE, which is 10⁶ (win_rate / sd)², or None without an edge.
        n0: The rounds until the expected win is one standard deviation, or None without an edge.
        risk_of_ruin: The probability of ever losing the `bankroll`.
        per_hour: The win at `rounds_per_hour`, with its standard deviation `sd_per_hour`.
        trip_risk: The probability of losing the bankroll within `hours`.
        bankroll_needed: The bankroll whose risk of ruin is `risk`, which is 5% by default.
        average_bet: The total on all spots in a round that is played, before doubles and splits.
        share_played: The share of the `rounds` that are played.
        outcomes: The shares of those that are "won", "pushed" and "lost".
        ramp: The bet from each count up. A bet of 0 is sitting out.
        table: A row for each count, with its `frequency`, `ev`, `se` and `bet`. The rows at the two
            `ends` include the counts beyond them.
        rules: The game.
        player: The counter's strategy, counting system and index plays, and when it plays.
        betting: The betting options.
        seconds: How long the simulation took.
        interrupted: Whether it was stopped early.
        effects: For a counter trained on the shoe's composition, its estimate of how removing each
            card changes the edge, and the standard errors, in shape (2, 10).

    Example:
        >>> import holecard
        >>> run = holecard.count(ramp="1:2,2:4,3:8", rounds=1000)
        >>> run.ramp
        {-64: 1.0, 1: 2.0, 2: 4.0, 3: 8.0}
    """

    request: dict[str, Any]  # The settings that decide which rounds are played, as JSON data.
    rules: Rules
    player: CountingPlayer
    betting: Betting
    sample: RunningSums  # The main rounds, from which the win rate is estimated.
    pilot: RunningSums | None  # Extra rounds for choosing the bets. Release 0.1.0 saved none.
    seconds: float
    interrupted: bool = False
    effects: Array | None = None  # [estimate or standard error, card - 1]
    agent_bets: AgentBets | None = None  # If a user's agent chose the bets.
    made_by: dict[str, Any] | None = None  # The code that played it, if it was loaded.
    # The ramp and pace that a loaded run was priced with, which today's defaults must not change.
    as_saved: dict[str, Any] = field(default_factory=dict)

    if not TYPE_CHECKING:  # Type checkers should know only the names in `PriceFields`.

        def __getattr__(self, name):
            # Results such as `win_rate` and `ramp` are read from `self.price`. So the first read of
            # any of them, even by `repr`, starts the ramp search. Later reads use the cached price.
            if name not in PriceFields.__annotations__:
                raise AttributeError(name)
            return getattr(self.price, name)

    def __repr__(self) -> str:
        return (
            f"CountRun(rounds={self.rounds}, win_rate={self.win_rate:.6f}, "
            f"win_rate_se={self.win_rate_se:.6f}, score={self.score and round(self.score, 1)}, "
            f"rules={self.rules!r})"
        )

    @cached_property
    def price(self) -> Price:
        """The counter's betting results: the bet at each count, the win rate and the risk of ruin.

        The first use searches for the best bets, unless they were given or saved. The result is
        cached.
        """
        betting = self.betting.model_copy(update=self.as_saved)
        if self.agent_bets:
            return self.agent_bets.price(self.sample, self.pilot, betting)
        if self.player.tracks_cards and not betting.max_steps:  # Nobody has to memorise its ramp.
            betting = betting.model_copy(update={"max_steps": len(COUNTS)})
        return price_of(self.sample, betting, self.pilot, self.others, self.player.habits)

    @property
    def strategy(self) -> Strategy:
        """The counter's base strategy: how it plays a hand when no index play overrides it."""
        return self.player.strategy.with_rules(self.rules)

    @property
    def others(self) -> int:
        """The number of other players at the table."""
        return int(self.request.get("others", 0))

    @property
    def spots(self) -> int:
        """The number of hands that the counter plays at once."""
        return self.player.habits.spots

    @property
    def of_agent(self) -> bool:
        """Whether the player was a user's agent on `Counting-v0`, which chooses its own bets."""
        return self.agent_bets is not None

    @property
    def learned(self) -> bool:
        """Whether the counter was trained by reinforcement learning, with `holecard.train`."""
        return "observe" in self.request

    @property
    def pilot_rounds(self) -> int:
        """The number of extra rounds that were simulated for choosing the bets, or 0 if none were.

        They are not among the `rounds` from which the win rate is estimated.
        """
        return self.pilot.dealt if self.pilot else 0

    @property
    def flattered(self) -> bool:
        """Whether the bets were fitted to the rounds that measure them, inflating the win rate.

        That happens only with a run saved by release 0.1.0, which had no separate rounds for
        choosing the bets.
        """
        return self.pilot is None and self.betting.ramp is None

    @property
    def unit(self) -> str:
        """The name of the unit of the run's amounts: "money", "minimum bets" or "units".

        It is "money" if a table minimum was given. It is "units" if the user gave their own bets
        and the lowest is not 1, because the unit of those bets is then unknown.
        """
        if self.betting.min_bet:
            return "money"
        smallest = min(filter(None, self.ramp.values()), default=1)
        return "units" if self.betting.ramp and smallest != 1 else "minimum bets"

    @property
    def risk_limit(self) -> float:
        """The risk of ruin above which the report warns that the bets are too big for the bankroll.

        It is the user's `risk`, or else the 13.5% of full Kelly betting.
        """
        return self.betting.risk or KELLY_RISK

    @property
    def overbets(self) -> bool:
        """Whether the bets are too big for the bankroll.

        They are if the largest bet, on all spots together, exceeds the bankroll, or if the risk of
        ruin exceeds `risk_limit`. Without an edge ruin is certain, so the risk of losing the
        bankroll within the trip's `hours` is tested instead.
        """
        risk = self.risk_of_ruin if self.score else self.trip_risk
        return risk > self.risk_limit or max(self.ramp.values()) * self.spots > self.bankroll

    def reprice(self, **bets: Unpack[BettingChanges]) -> "CountRun":
        """Recompute the results for other bets, limits or bankroll, from the rounds already played.

        Args:
            **bets: Any of the betting options of `count`, such as `spread`, `ramp` or `bankroll`.
                None removes an optional setting, such as a ramp.

        Returns:
            A new run. This one is unchanged.

        Raises:
            InputError: The options contradict each other, or would change an agent's bets.

        Example:
            >>> import holecard
            >>> run = holecard.count(rounds=1000)
            >>> run.reprice(ramp="2:100", min_bet=25).ramp
            {-64: 25.0, 2: 100.0}
        """
        changes = {name: "none" for name in bets if name in REMOVABLE} | without_none(dict(bets))
        if not changes:
            return self
        if self.agent_bets:
            check_agent_changes(changes)
        betting = changed_betting(self.betting, changes)
        new_bets = changes.keys() - _TRIP_OPTIONS or (betting.risk and "bankroll" in changes)
        as_saved = {} if new_bets else without_none({"ramp": self.as_saved.get("ramp")})
        run = replace(self, betting=betting, as_saved=as_saved)
        if run.flattered and new_bets:
            return replace(run, pilot=play_pilot(run.player, run.rules, run.others, self.rounds))
        return run

    def as_json(self) -> dict[str, Any]:
        """Return the run's results and the settings that produced them, as JSON data.

        Returns:
            What `holecard count --json` prints.

        Example:
            >>> import holecard
            >>> holecard.count(system="zen", rounds=1000).as_json()["tags"]["5"]
            2.0
        """
        price, player = self.price, self.player
        worse, better = price.interval
        name = "chart" if isinstance(player.origin, Chart) else player.origin
        results = vars(price) | {
            "table": [row._asdict() for row in price.table],
            "score_interval": [worse.score, better.score],
            "n0_interval": [better.n0, worse.n0],
            "risk_of_ruin_interval": [better.risk_of_ruin, worse.risk_of_ruin],
            "per_hour_interval": [end.win_rate * price.rounds_per_hour for end in (worse, better)],
            "trip_risk_interval": price.trip_risk_interval,
            "unit": self.unit,
            "overbets": self.overbets,
            "seconds": self.seconds,
            "interrupted": self.interrupted,
            "pilot_rounds": self.pilot_rounds,
            "flattered": self.flattered,
            "rules": self.rules.as_json(),
            "others": self.others,
            **player.habits.model_dump(),
            "strategy": PERFECT if player.perfect else name,
            "notes": player.notes,
            "system": None if player.perfect else player.system.model_dump(),
            "tags": None if player.perfect else player.system.by_card,
            "indices": player.indices.rows(),
            "index_origin": index_origin(player.indices),
            "betting": self.betting.as_json(),
        }
        if agent := self.agent_bets:
            results |= {
                "strategy": "agent",
                "without_luck": agent.variance_reduced,  # The stored name of this flag.
                "missing_states": agent.missing_states,
            }
        return results

    def report(self) -> Report:
        """Build the report of this counter's results, for a terminal, a web page or a notebook.

        Returns:
            A headline of what the counter wins, the setup and the results, followed by detailed
            sections.

        Example:
            >>> import holecard
            >>> holecard.count(rounds=1000).report().title
            'Counting with hi-lo'
        """
        player, rules = self.player, self.rules
        chart = "Its play from a full shoe" if player.tracks_cards else "The chart"
        compare = (
            self.learned and player.system.name == "hi-lo" and np.array_equal(rules.deck, DECK)
        )
        return Report(
            _title(self),
            [
                count_verdict(self),
                Facts(setup_facts(self)),
                _price_table(self),
                Section("What the results mean", [*map(Text, _DEFINITIONS)]),
                losing_runs_section(self.price, self.unit),
                _by_count(self),
                None if self.effects is None else card_tags_section(self.effects, rules),
                index_section(player.indices, self.learned, compare)
                if player.indices.rows()
                else None,
                None
                if self.agent_bets
                else Section(chart, lambda: [chart_of(self.strategy, rules).grid()]),
            ],
        )


# The report.

_DEFINITIONS = (
    SCORE_DEFINITION,
    "N0 is the number of rounds after which the expected win equals one standard deviation.",
    "The risk of ruin is the probability of ever losing the whole bankroll, if the bets are never "
    "resized.",
    "The flat-bet EV is the mean result of the same play with the same bet at every count.",
)


def format_ruin(prospects: Prospects | CountRun) -> str:
    """Format the risk of ruin as a percentage: "100.0%" with no edge, and "none" with no bets."""
    if not prospects.score:
        return "100.0%" if prospects.sd else "none"
    return format_probability(prospects.risk_of_ruin, 3 if prospects.risk_of_ruin < 0.001 else 1)


def format_hourly(price: Price) -> str:
    """Format the hourly win with its 95% margin."""
    return f"{signed(price.per_hour, ',.2f')} ± {Z95 * price.per_hour_se:,.2f}"


def format_bankroll(run: CountRun) -> str:
    """Format the bankroll with its unit."""
    return format_amount(run.bankroll) + unit_suffix(run)


def unit_suffix(run: CountRun) -> str:
    """Return the unit to append to an amount in a sentence, such as " minimum bets".

    It is empty if the amounts are money, because no currency is known.
    """
    return "" if run.betting.min_bet else f" {run.unit}"


def _title(run: CountRun) -> str:
    if run.agent_bets:
        return "An agent on Counting-v0"
    if run.player.perfect:
        return "Play and bets by exact values"
    if run.player.linear:
        return "Counting learned from the shoe"
    return f"Counting with {run.player.system.name}{', learned' * run.learned}"


def count_verdict(run: CountRun) -> Verdict:
    """Return the headline of a counting run's report: what the counter wins, and how surely.

    It begins with a warning if the bets are too big for the bankroll.
    """
    winnings = _winnings_verdict(run)
    if not run.overbets:
        return winnings
    is_grave = run.risk_of_ruin > 2 * run.risk_limit
    return Verdict(f"{overbet_warning(run)} {winnings.text}", "bad" if is_grave else "warning")


def _winnings_verdict(run: CountRun) -> Verdict:
    worse, better = run.price.interval
    opening = f"Over {run.rounds:,} rounds this player"
    if not run.sd:
        return Verdict(f"{opening} never bets, and so neither wins nor loses.")
    if run.betting.min_bet:
        makes = f"{opening} makes {format_hourly(run.price)} an hour"
    else:
        rate = f"{signed(100 * run.win_rate, '.2f')} ± {100 * Z95 * run.win_rate_se:.2f}"
        makes = f"{opening} makes {rate} {run.unit} per 100 rounds"
    if not better.score:
        return Verdict(
            f"{makes}. There is no edge, so in the long run any bankroll is lost.", "bad"
        )
    if run.flattered:
        return Verdict(
            f"{makes}. The bets were chosen on these same rounds, which overstates a short run. "
            "Give a --spread to have them chosen on others.",
            "warning",
        )
    if not worse.score:
        doubt = "That could be luck: it takes more rounds to tell if there is an edge."
        return Verdict(f"{makes}. {doubt}", "warning")
    imprecise = better.score > 1.2 * worse.score
    score = f"{worse.score:.0f} to {better.score:.0f}" if imprecise else f"{run.score:.1f}"
    return Verdict(f"{makes}: it beats the house, with a SCORE of {score}.", "good")


def overbet_warning(run: CountRun) -> str:
    """Return the warning for a run whose bets are too big for its bankroll.

    It states the risk and, if the counter has an edge, the bankroll that those bets need.
    """
    safest = run.betting.risk and not run.betting.ramp and run.risk_of_ruin > run.risk and run.score
    bets = "Even the safest bets within these limits" if safest else "These bets"
    text = f"{bets} are more than a bankroll of {format_bankroll(run)} can bear: "
    if (largest := max(run.ramp.values()) * run.spots) > run.bankroll:
        text += f"the largest is {format_amount(largest)}, and "
    if run.bankroll_needed is None:
        risk = format_probability(run.trip_risk)
        return f"{text}the probability of losing the bankroll in {run.hours:g} hours is {risk}."
    return (
        f"{text}the risk of ruin is {format_ruin(run)}. A risk of "
        f"{format_risk(run.risk)} needs a bankroll of about {format_rough(run.bankroll_needed)}."
    )


def setup_facts(run: CountRun) -> dict[str, str]:
    """Describe a counting run's setup for its report, as {label: text}.

    The entries cover the rules, the counting system, the strategy, the bets and the rounds an hour.
    """
    request, betting, player = run.request, run.betting, run.player
    if player.tracks_cards:
        edge = "exact" if player.perfect else "estimated"
        count = {"Count": f"the {edge} edge from all the cards seen, in quarters of a point."}
    else:
        count = system_facts(player.system, run.rules, player.habits.side_count)
    facts = {
        "Rules": f"{run.rules}. Other players: {run.others or 'none'}.",
        **count,
        "Play": _describe_play(run),
        "Read as": " ".join(player.notes),
        "Habits": describe_habits(player.habits),
        "Limits": _describe_limits(betting) if betting.min_bet else "",
        "Ramp": "" if run.agent_bets else _describe_ramp(run),
        "Pace": pace_line(run),
    }
    if run.learned:  # Release 0.1.0 had one learner, and did not name it.
        algo, track = request.get("algo", "model"), request.get("track", "knows-rules")
        facts["Learner"] = describe_inputs(algo, track, request["observe"])
    if run.interrupted:
        facts["Status"] = "This run was stopped early."
        if not (run.learned or run.agent_bets):
            facts["Status"] += " To resume, repeat it with its folder as --out."
    return {label: text for label, text in facts.items() if text}


def _describe_play(run: CountRun) -> str:
    if run.agent_bets:
        return _describe_agent(run, run.agent_bets)
    if run.player.perfect:
        solved = run.sample.shoes * Plan.for_rounds(run.request["rounds"]).strata
        return (
            "perfect for EV, by the exact values of the cards left, insurance included. It ignores "
            "risk, so another player's SCORE can be a little higher. The intervals include the "
            f"error of solving only a sample of {solved:,} shoes."
        )
    return describe_play(run.player, run.rules, run.learned)


def _describe_agent(run: CountRun, agent: AgentBets) -> str:
    sees = "the count" if run.request.get("sees") == "count" else "each card's share of the shoe"
    text = (
        f"the agent's own, with its own insurance and bets. Its Counting-v0 shows {sees} and takes "
        f"bets from 1 to {run.betting.spread:g}."
    )
    if agent.missing_states:
        text += f" Its table lacks {agent.missing_states:,} of the states that occurred."
    if not agent.variance_reduced:
        text += (
            " The results are simple averages, without variance reduction, because a deal was "
            "changed, a shoe was cut short or a hidden card was read."
        )
    return text


def _describe_limits(betting: Betting) -> str:
    top = f"to {format_amount(betting.max_bet)}" if betting.max_bet else "and up"
    chip = betting.chip if betting.ramp else betting.chip_size
    chips = f", in chips of {format_amount(chip)}" if chip else ""
    return f"{format_amount(betting.unit)} {top}{chips}."


def ramp_steps(run: CountRun) -> dict[str, str]:
    """Return the run's bets as text by range of counts, like {"below +1": "1", "from +1": "2"}."""
    _, *raises = map(signed, run.ramp)
    counts = [f"below {raises[0]}" if raises else "at every count", *map("from {}".format, raises)]
    return dict(zip(counts, map(format_bet, run.ramp.values()), strict=True))


def _describe_ramp(run: CountRun) -> str:
    betting = run.betting
    steps = ", ".join(f"{bet} {counts}" for counts, bet in ramp_steps(run).items())
    ramp = f"{steps}, in {run.unit}."
    if betting.ramp:
        return ramp
    if not betting.risk:
        limits = f"{format_amount(betting.unit)} to {format_amount(betting.top_bet(betting.unit))}"
        rounds = "these rounds" if run.flattered else f"{run.pilot_rounds:,} other rounds"
        return f"{ramp} It was chosen for its SCORE, from {limits}, on {rounds}."
    risk = format_risk(betting.risk)
    if run.risk_of_ruin > betting.risk:
        return f"{ramp} No ramp within the limits keeps the risk of ruin down to {risk}."
    spread = f", with a spread of up to {betting.spread:g}" if betting.spread else ""
    return f"{ramp} It was sized for a risk of at most {risk}{spread}."


def pace_line(run: CountRun) -> str:
    """Return a report's sentence on the rounds an hour assumed, and the reason for that number."""
    pace = f"{run.rounds_per_hour:,g} rounds an hour"
    if run.share_played < 1:
        pace += ", played or not"
    usual = default_pace(run.ramp, run.others, run.player.habits)
    if run.betting.rounds_per_hour:
        return f"{pace}, as given."
    if run.rounds_per_hour != usual:
        return f"{pace}, as when the run was saved. The usual pace is {usual:g}."
    if usual != usual_pace(run.others, run.spots):
        return f"{pace}: the usual pace with one other player, who keeps the game going."
    return f"{pace}, the usual pace for this table."


def _price_table(run: CountRun) -> Table:
    price, unit, (worse, better) = run.price, run.unit, run.price.interval

    def estimate(label: str, form: str, value: float, se: float | None) -> list[str]:
        low, middle, high = (
            format(value + z * (se or 0), form).replace("-", "−") for z in (-Z95, 0, Z95)
        )
        return [label, middle, "" if se is None else f"{low} to {high}"]

    def derived(label: str, show: Callable[[Prospects], str], *ends: Prospects) -> list[str]:
        """Return a table row (label, estimate, interval) for a result computed from the win rate.

        Args:
            label: The result's name, such as the risk of ruin.
            show: Computes and formats the result, given a model of the bankroll for one win rate.
            *ends: The models for the two ends of the win rate's 95% interval.
        """
        return [label, show(price.prospects()), " to ".join(map(show, ends))]

    def number(value: float | None, form: str) -> str:
        return "none" if value is None else format(value, form)

    def trip(risk: float) -> str:
        return format_probability(risk, 2) if run.sd else "none"

    sd_per_hour_se = math.sqrt(run.rounds_per_hour) * run.sd_se
    rows = [
        estimate("Flat-bet EV, %", "+.3f", 100 * run.flat_ev, 100 * run.flat_ev_se),
        estimate(f"Win per 100 rounds, {unit}", "+,.2f", 100 * run.win_rate, 100 * run.win_rate_se),
        estimate(f"Win per hour, {unit}", "+,.2f", run.per_hour, price.per_hour_se),
        estimate(f"Hourly standard deviation, {unit}", ",.1f", run.sd_per_hour, sd_per_hour_se),
        derived(f"Risk of ruin with {format_bankroll(run)}", format_ruin, better, worse),
        [
            f"Risk of losing it within {run.hours:,g} hours",
            trip(run.trip_risk),
            " to ".join(dict.fromkeys(map(trip, price.trip_risk_interval))),
        ],
    ]
    if better.has_edge:
        needed = f"Bankroll for a risk of {format_risk(run.risk)}, {unit}"
        rows += [
            derived(needed, lambda end: number(end.bankroll_for(run.risk), ",.0f"), better, worse),
            derived("SCORE", lambda end: number(end.score, ".1f"), worse, better),
            derived("N0, rounds", lambda end: number(end.n0, ",.0f"), better, worse),
        ]
    rows.append(estimate(f"Average bet, {unit}", ",.2f", run.average_bet, run.average_bet_se))
    if run.share_played < 1:
        rows.append(estimate("Rounds played", ".2%", run.share_played, run.share_played_se))
    for name, share in (run.outcomes or {}).items():
        se = math.sqrt(share * (1 - share) / (run.rounds * run.share_played))
        rows.append(estimate(f"Rounds {name}", ".2%", share, se))
    return Table(["", "Estimate", "95% interval"], rows)


def _by_count(run: CountRun) -> Section:
    count = "Running count" if run.player.system.imbalance(run.rules) else "True count"
    count = "Expected edge, quarter points" if run.player.tracks_cards else count
    edge, bet = "Edge", "Mean bet" if run.agent_bets else "Bet"
    if run.spots > 1:
        edge, bet = f"Edge, total of {run.spots} spots", "Bet on each"
    # Counts are correlated within a shoe. Release 0.1.0 ignored that, so its errors widen.
    widening = math.sqrt(run.rules.cut / 4) if run.sample.plain else 1
    return by_count_section(run.price, count, edge, f"{bet}, {run.unit}", widening)
