"""Random numbers for kernels: SplitMix64 (Steele, Lea and Flood, 2014).

A generator is a record with one counter, so it is copied and pickled with whatever holds it.
"""

import numpy as np

from holecard._util.compiled import Array, Record, kernel

GENERATOR = np.dtype([("counter", "u8")])
COUNTER_STEP = np.uint64(0x9E3779B97F4A7C15)


def seed_counters(seed: int, *stream: int, count: int = 1) -> Array:
    """Starting counters. Each (seed, stream) gives unrelated ones."""
    return np.random.SeedSequence(seed, spawn_key=stream).generate_state(count, np.uint64)


@kernel
def random_bits(counter: np.uint64) -> np.uint64:
    """64 random bits for each step of the counter."""
    mixed = (counter ^ counter >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return mixed ^ mixed >> np.uint64(31)


@kernel
def random_uniform(generator: Record) -> float:
    generator.counter += COUNTER_STEP
    return float(np.int64(random_bits(generator.counter) >> np.uint64(11))) * 2.0**-53


@kernel
def random_below(generator: Record, limit: int) -> int:
    return int(random_uniform(generator) * limit)


@kernel
def sample_index(generator: Record, probabilities: Array) -> int:
    """An index drawn by its probability. Rounding can only favour index 0."""
    point, reached, index = random_uniform(generator), 0.0, 0
    for later in range(len(probabilities) - 1, 0, -1):
        reached += probabilities[later]
        index += point < reached
    return index
