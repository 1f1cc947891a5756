"""The five actions, and sets of legal actions.

An action is a number from 0 to 4. A set of legal actions, always called `legal`, is a bit mask in
which bit `action` is set if that action is allowed.
"""

import numpy as np

STAND, HIT, DOUBLE, SURRENDER, SPLIT = range(5)
ACTIONS = ("stand", "hit", "double", "surrender", "split")

ONLY_STAND = 1 << STAND
HIT_OR_STAND = ONLY_STAND | 1 << HIT
RESCUE = ONLY_STAND | 1 << SURRENDER  # The choice after a double, if the rules have double rescue.

MASKS = (np.arange(32)[:, None] >> np.arange(5) & 1).astype(np.int8)  # [legal, action]: 0 or 1
