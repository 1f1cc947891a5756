"""PyTorch modules, as functions of the observation."""

import sys
from typing import Any

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard.agents.agents import Function
from holecard.agents.held import modes_kept


class Network(Function):
    """It is given a batch of observations as they are, in the type of its weights."""

    repeats = 1000  # It is slow to ask, and dropout is off.

    def answer(self, observation: Any, mask: Array) -> object:
        torch = sys.modules["torch"]
        module: Any = self.function
        like = next(module.parameters(), torch.zeros(0))
        batch = np.array(observation, float).reshape(len(np.atleast_2d(mask)), -1)
        with torch.no_grad(), modes_kept(module):
            try:
                return module.eval()(torch.as_tensor(batch).to(like))
            except (RuntimeError, TypeError, IndexError) as error:
                raise InputError(
                    f"The network does not take the observation {short_repr(observation)} as it is "
                    f"({short_repr(str(error))}). With your own `encode` from an observation to its "
                    "input, give: lambda obs: net(encode(obs))"
                ) from error
