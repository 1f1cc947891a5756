"""The rounds of a Gymnasium loop on one of our environments, without their luck."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from holecard.agents.referee import Referee
from holecard.envs.base import SeatEnv
from holecard.envs.felt import Felt
from holecard.game.count import ZERO
from holecard.game.shoe import cut_card_is_out
from holecard.simulation.accumulators import ADJUSTED, DRIFT, ROUNDS, total_weights
from holecard.simulation.result import DOUBLED_BET, Z95, Simulation, Tally, largest_payout
from holecard.strategy.strategy import Strategy

_FEW_SHOES = 200  # Fewer may look steadier than they are.


class FairRounds:
    def __init__(self, base: SeatEnv[Any], guess: Strategy, seed: int) -> None:
        self.base, self.referee = base, Referee(base.rules, guess)
        self.referee.sit_down(Felt.fresh(base.rules, np.random.default_rng(seed)).tables)
        self._rewards = self.referee.twins["reward"]
        self._sums = np.zeros(3)

    def enter(self, winnings: float, rounds_left: int) -> None:
        """After an episode that paid `winnings` through the wrappers."""
        referee, felt = self.referee, getattr(self.base, "felt", None)
        if felt is None or not referee.trusted:
            referee.trusted = False
            return
        fair = winnings - referee.settle(felt.octets, np.array([[0, ZERO, 1, 0, rounds_left]]))
        referee.trusted &= not felt.exposed and abs(winnings - self._rewards.item()) < 1e-6
        self._sums += 1, fair, fair**2
        if referee.lesson_is_due and cut_card_is_out(referee.twins["shoe"][0]):
            referee.learn()

    def without_luck(self, plain: Simulation) -> Simulation:
        """`plain` itself, unless every round was a true one."""
        entries = self.referee.close()
        if not self.referee.trusted or entries.too_lucky:
            return plain
        ledger, _ = entries.ledgers(fair=True)
        ev, se = ledger.mean(
            total_weights(ADJUSTED, 1) - total_weights(DRIFT, 1), total_weights(ROUNDS, 1), ledger
        )
        if ledger.shoes < _FEW_SHOES:
            se = max(se, Tally(*self._sums).se)
        # The agent may have a rare blunder that has not come up. Plain runs allow for as much.
        unmet = Z95 * max(largest_payout(self.base.rules), DOUBLED_BET) / plain.rounds
        return replace(plain, ev=ev, se=plain.se if math.isnan(plain.se) else math.hypot(se, unmet))
