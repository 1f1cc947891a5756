"""Numbers as text, and the definitions that many reports repeat."""

REGRET_DEFINITION = (
    "Regret is how much less a strategy earns than optimal play. "
    "It is given in points: one point is 1% of the bet."
)
SCORE_DEFINITION = (
    "SCORE is the win per 100 rounds of a bankroll of 10,000 that is bet so as to grow fastest."
)


def percent(value: float, places: int = 4) -> str:
    """Format a share of the bet as a signed percentage: -0.0033 is `−0.3300%`."""
    return f"{100 * value:+.{places}f}%".replace("-", "−")


def points(value: float) -> str:
    """Format a difference of values in points, which are hundredths of a bet, without the unit."""
    places = 4 if abs(value) >= 1e-5 or abs(value) < 1e-12 else 6
    return f"{round(100 * value, places) + 0.0:.{places}f}".replace("-", "−")


def plural(number: int, noun: str) -> str:
    """Format a number of things: `1 round` or `2,000 rounds`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
