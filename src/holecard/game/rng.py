"""The random number generator of compiled code: SplitMix64 (Steele, Lea and Flood, 2014).

A generator's whole state is one 64-bit counter. Each draw advances the counter by a fixed step and
hashes it. The state is a field of a NumPy record, so it is copied and pickled with the table or
learner that holds it.
"""

import numpy as np

from holecard._util.compiled import Array, Record, kernel

GENERATOR = np.dtype([("counter", "u8")])
COUNTER_STEP = np.uint64(0x9E3779B97F4A7C15)


def seed_counters(seed: int, *stream: int, count: int = 1) -> Array:
    """Return the 64-bit starting states (counters) for `count` random number generators.

    `stream` is any further integers, such as a job's number. Each combination of `seed` and
    `stream` gives independent states.
    """
    return np.random.SeedSequence(seed, spawn_key=stream).generate_state(count, np.uint64)


@kernel
def random_bits(counter: np.uint64) -> np.uint64:
    """Hash a generator's 64-bit counter into 64 random bits, with SplitMix64's mixing function."""
    mixed = (counter ^ counter >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return mixed ^ mixed >> np.uint64(31)


@kernel
def random_uniform(generator: Record) -> float:
    """Draw a float from [0, 1)."""
    generator.counter += COUNTER_STEP
    return float(np.int64(random_bits(generator.counter) >> np.uint64(11))) * 2.0**-53


@kernel
def random_below(generator: Record, limit: int) -> int:
    """Draw an integer from 0 to `limit` - 1."""
    return int(random_uniform(generator) * limit)


@kernel
def sample_index(generator: Record, probabilities: Array) -> int:
    """Draw an index with these probabilities. Any rounding error in their sum goes to index 0."""
    point, reached, index = random_uniform(generator), 0.0, 0
    for later in range(len(probabilities) - 1, 0, -1):
        reached += probabilities[later]
        index += point < reached
    return index
