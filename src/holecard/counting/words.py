"""A counter's figures in words, the same on the terminal and on the page."""

from holecard.counting.bets.money import figure, rounded
from holecard.counting.bets.price import Price
from holecard.counting.bets.prospects import KELLY_RISK, Prospects
from holecard.counting.run import CountRun
from holecard.simulation.result import Z95


def signed(value: float, form: str = "g") -> str:
    return format(value, f"+{form}").replace("-", "−") if value else format(0, form)


def amount(bet: float) -> str:
    return figure(bet) if bet else "sit out"


def unit(run: CountRun) -> str:
    """What follows an amount. Money has no name, and a ramp that never bets 1 may be money."""
    if run.betting.min_bet:
        return ""
    smallest = min(filter(None, run.price.ramp.values()), default=1)
    return " minimum bets" if smallest == 1 else " units"


def chance(share: float, places: int = 1) -> str:
    """A chance that is neither nil nor certain, which rounding must not make it."""
    step = 10.0 ** -(places + 2)
    if share < step:
        return f"<{step:.{places}%}"
    if share > 1 - step:
        return f">{1 - step:.{places}%}"
    return f"{share:.{places}%}"


def ruin(outlook: Prospects) -> str:
    if not outlook.has_edge:  # Or no bets.
        return "100.0%" if outlook.risk_of_ruin else "none"
    return chance(outlook.risk_of_ruin, 3 if outlook.risk_of_ruin < 0.001 else 1)


def share(risk: float) -> str:
    return f"{100 * risk:.3g}%"


def hourly(price: Price) -> str:
    margin = Z95 * price.win_rate_se * price.rounds_per_hour
    return f"{signed(price.per_hour, ',.2f')} ± {margin:,.2f}"


def overbets(run: CountRun) -> bool:
    """Whether the bets are more than the bankroll can bear."""
    price, (_, better) = run.price, run.price.interval
    if max(price.ramp.values()) * run.spots > price.bankroll:
        return True
    if not better.has_edge:
        return price.trip_risk > (run.betting.risk or KELLY_RISK)
    if run.betting.risk and price.score:
        return price.risk_of_ruin > run.betting.risk
    return better.risk_of_ruin > KELLY_RISK


def _too_large(run: CountRun) -> str:
    price, sized = run.price, run.betting.risk and not run.betting.ramp
    bets = "Even the safest bets within these limits" if sized and price.score else "These bets"
    text = f"{bets} are more than a bankroll of {figure(price.bankroll)}{unit(run)} can bear: "
    if (largest := max(price.ramp.values()) * run.spots) > price.bankroll:
        text += f"the largest takes {figure(largest)}, and "
    if price.bankroll_needed is None:
        trip = f"within {price.hours:g} hours is {chance(price.trip_risk)}"
        return f"{text}the chance of losing it {trip}."
    return (
        f"{text}the risk of ruin is {ruin(price.prospects())}. A risk of {share(price.risk)} "
        f"needs about {rounded(price.bankroll_needed)}."
    )


def _winnings(run: CountRun) -> str:
    price, (worse, better) = run.price, run.price.interval
    opening = f"Over {price.rounds:,} rounds this player"
    if not price.sd:
        return f"{opening} never bets, and so neither wins nor loses."
    rate = f"{signed(100 * price.win_rate, '.2f')} ± {100 * Z95 * price.win_rate_se:.2f}"
    makes = f"{opening} makes {rate}{unit(run)} per 100 rounds"
    if run.betting.min_bet:
        makes = f"{opening} makes {hourly(price)} an hour"
    if not better.has_edge:
        return f"{makes}. There is no edge, so in the long run any bankroll is lost."
    if run.flattered:
        return (
            f"{makes}. The bets were chosen on these same rounds, which flatters a short run. "
            "Give a --spread to have them chosen on others."
        )
    if not worse.has_edge:
        return f"{makes}. That could be luck: it takes more rounds to tell if there is an edge."
    assert worse.score and better.score
    vague = better.score > 1.2 * worse.score
    score = f"{worse.score:.0f} to {better.score:.0f}" if vague else f"{price.score:.1f}"
    return f"{makes}: it beats the house, with a SCORE of {score}."


def count_verdict(run: CountRun) -> str:
    return f"{_too_large(run)} {_winnings(run)}" if overbets(run) else _winnings(run)


def losing_runs(price: Price) -> str:
    def behind(rounds: int) -> str:
        high, low = (chance(end.chance_of_losing(0, rounds), 0) for end in price.interval)
        return low if low == high else f"{low} to {high}"

    if not price.sd:
        return "With no bets there are no losing runs."
    return (
        f"The chance of being behind, or already ruined, is {behind(1000)} after 1,000 rounds, "
        f"{behind(10_000)} after 10,000 and {behind(100_000)} after 100,000 "
        f"({100_000 / price.rounds_per_hour:,.0f} hours)."
    )
