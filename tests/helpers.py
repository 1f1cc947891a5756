import csv
from pathlib import Path

import numpy as np

from holecard import Rules, Strategy
from holecard.strategy.table import SHAPE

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


def random_strategy(seed, deterministic=False):
    """Fond of splitting, where most can go wrong."""
    weights = np.random.default_rng(seed).random(SHAPE) * [1, 1, 0.8, 0.7, 3]
    return Strategy.greedy(weights) if deterministic else Strategy.weighted(weights**2)
