"""A small network for one-hot inputs, trained one sample at a time by back-propagation."""

from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array, kernel


class Network(NamedTuple):
    """Outputs are a linear map of the inputs plus, if there is one, of a hidden ReLU layer.

    An input is given as the list of its features that are 1.
    """

    direct: Array  # [feature, action]; no rows if there is a hidden layer
    inner: Array  # [feature, hidden unit]
    outer: Array  # [action, hidden unit]
    hidden: Array  # The activations of the last forward pass.
    output: Array


def new_network(features: int, hidden: int, actions: int, rng: np.random.Generator) -> Network:
    """Every output starts at zero."""
    return Network(
        np.zeros((0 if hidden else features, actions)),
        rng.normal(0, 0.5, (features, hidden)),
        np.zeros((actions, hidden)),
        np.zeros(hidden),
        np.zeros(actions),
    )


@kernel
def forward(network: Network, features: Array) -> None:
    hidden, output = network.hidden, network.output
    for unit in range(len(hidden)):
        hidden[unit] = 0.0
    for feature in features:
        for unit in range(len(hidden)):
            hidden[unit] += network.inner[feature, unit]
    for action in range(len(output)):
        total = 0.0
        for unit in range(len(hidden)):
            total += network.outer[action, unit] * max(hidden[unit], 0.0)
        if len(network.direct):
            for feature in features:
                total += network.direct[feature, action]
        output[action] = total


@kernel
def descend(network: Network, features: Array, action: int, target: float, step: float) -> None:
    """One gradient step on the squared error of an output, right after its `forward`."""
    hidden, change = network.hidden, step * (target - network.output[action])
    for feature in features:
        if len(network.direct):
            network.direct[feature, action] += change
        for unit in range(len(hidden)):
            network.inner[feature, unit] += (
                change * network.outer[action, unit] * (hidden[unit] > 0)
            )
    for unit in range(len(hidden)):
        network.outer[action, unit] += change * max(hidden[unit], 0.0)
