"""The five actions. A set of legal actions is a number with one bit for each."""

import numpy as np

STAND, HIT, DOUBLE, SURRENDER, SPLIT = range(5)
ACTIONS = ("stand", "hit", "double", "surrender", "split")

ONLY_STAND = 1 << STAND
HIT_OR_STAND = ONLY_STAND | 1 << HIT
RESCUE = ONLY_STAND | 1 << SURRENDER  # The choice after a double, where it may be given up.

MASKS = (np.arange(32)[:, None] >> np.arange(5) & 1).astype(np.int8)  # [legal, action]
