"""Q-learning with a PyTorch network, a batch of rounds at a time. Needs: pip install torch

holecard train --algo examples/torch_q.py:TorchQ:hidden=32
holecard train --algo examples/torch_q.py:TorchQ --observe shoe --rounds 5M
"""

import numpy as np
import torch
from torch import nn

import holecard


class TorchQ(holecard.BatchLearner):
    hidden: int = 64
    step_size: float = 0.005
    exploration: float = 0.5

    observes = ("total", "composition", "count", "shoe")  # It reads nothing but `features`.

    def start(self):
        inner, outer = nn.Linear(self.states.features, self.hidden), nn.Linear(self.hidden, 5)
        self.network = nn.Sequential(inner, nn.ReLU(), outer)
        for weights in self.network.parameters():  # Draw from self.rng, which is seeded.
            weights.data[:] = torch.tensor(self.rng.normal(0, 0.1, weights.shape))
        self.optimiser = torch.optim.Adam(self.network.parameters())

    def batch_size(self):
        return 256

    def act(self, seen):
        explores = self.rng.random(len(seen.state)) < self.exploration
        at_random = seen.best(self.rng.random(seen.legal.shape))
        return np.where(explores, at_random, seen.best(self.values(seen)))

    def learn(self, steps):
        q = self.network(torch.tensor(steps.features))
        best = np.where(steps.legal, q.detach(), -np.inf).max(axis=1)
        target = torch.tensor(steps.reward + steps.onward(best), dtype=torch.float32)
        loss = nn.functional.mse_loss(q[torch.arange(len(steps)), steps.action], target)
        self.optimiser.param_groups[0]["lr"] = self.falling(self.step_size, 0)
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()

    @torch.no_grad()
    def values(self, seen):
        return self.network(torch.tensor(seen.features)).numpy()
