"""A laboratory for learning blackjack by reinforcement learning, with exact scores.

The public names are listed in `__init__.pyi`. Each is imported on first use, so that the command
line starts quickly.
"""

from typing import Any

import lazy_loader
from gymnasium import register

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# The environments enforce their own order of calls, and the tests run Gymnasium's checker.
_BARE: dict[str, Any] = {"order_enforce": False, "disable_env_checker": True}
register(
    "holecard/Blackjack-v0",
    "holecard.envs.blackjack:BlackjackEnv",
    vector_entry_point="holecard.envs.vector:BlackjackVectorEnv",
    **_BARE,
)
register("holecard/Classic-v0", "holecard.envs.classic:ClassicEnv", **_BARE)
register(
    "holecard/Counting-v0",
    "holecard.envs.counting:CountingEnv",
    vector_entry_point="holecard.envs.counting_vector:CountingVectorEnv",
    **_BARE,
)
