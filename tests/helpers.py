import csv
from pathlib import Path

import numpy as np

from holecard import Rules, Strategy
from holecard.game.situations import situation_count
from holecard.strategy.strategy import STRATEGY_SHAPE

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
BASIC_CHART = DATA / "basic" / "4to8deck_s17_das_ls.csv"
BASIC_EV, OPTIMAL_EV = -0.0033321555951, -0.0033026803734


def reference(name):
    return read_csv(DATA / name)


def read_csv(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def rules_in(row):
    return Rules(**{name: value for name, value in row.items() if name in Rules.model_fields})


def random_rules(seed, **fixed):
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    hands = fixed.get("max_hands", pick(1, 2, 3, 4, 4))
    fields = {
        "decks": pick(1, 1, 2, 6, 16, "inf"),
        "hit_soft_17": pick(True, False),
        "double_on": pick("any", "any", "9-11", "10-11", "none"),
        "double_after_split": pick(True, False),
        "max_hands": hands,
        "resplit_aces": hands > 1 and pick(True, False),
        "hit_split_aces": hands > 1 and pick(True, False),
        "surrender": pick("none", "late", "early"),
        "blackjack_pays": pick(1, 1.2, 1.5),
        "peek": pick(True, False),
        "penetration": pick(0.5, 0.75, 0.9, 1),
        "stand_on_21": pick("always", "after-hit", "never"),
        "natural": pick("casino", "casino", "ordinary", "sab", "bonus"),
    }
    return Rules(**fields | fixed)


def unusual_rules(seed, **fixed):
    """`random_rules`, with each of the rarer rules too about one time in three."""
    rng, usual = np.random.default_rng([seed, 1]), random_rules(seed, **fixed)

    def rarely(*options, otherwise=False):
        return options[rng.integers(len(options))] if rng.random() < 0.35 else otherwise

    doubles, wins = usual.double_on != "none", rarely(True)
    stands_on = 17 if usual.hit_soft_17 else rarely(14, 15, 16, 18, 19, otherwise=17)
    odd = rng.integers(3, 7, 10) * (np.arange(10) != rng.integers(14))  # It may lack a card.
    fields = {
        "surrender": rarely("early-ten", otherwise=usual.surrender),
        "charlie": rarely(4, 5, 6, 9, otherwise=0),
        "double_after_hit": doubles and rarely(True),
        "double_rescue": doubles and rarely(True),
        "dealer_stands_on": stands_on,
        "dealer_22_pushes": rarely(True),
        "player_21_wins": wins,
        "bonuses": "spanish" if wins and rng.random() < 0.6 else "none",
        "deck": rarely("spanish", odd.tolist(), odd.tolist(), otherwise="standard"),
    }
    return usual.replace(**fields | fixed)


def hit_or_stand_rules(seed, **fixed):
    return unusual_rules(seed, double_on="none", max_hands=1, surrender="none", **fixed)


def random_strategy(seed, deterministic=False, rules=None):
    """Fond of splitting, where most can go wrong."""
    weights = np.random.default_rng(seed).random(
        (situation_count(rules or Rules()), *STRATEGY_SHAPE[1:])
    ) * [
        1,
        1,
        0.8,
        0.7,
        3,
    ]
    return Strategy.greedy(weights) if deterministic else Strategy.weighted(weights**2)
