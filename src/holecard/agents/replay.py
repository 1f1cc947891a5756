"""Estimating an agent's expected value with less variance, when it plays through user wrappers.

The variance is reduced by subtracting a control variate: a zero-mean measure of how lucky each
round's cards were. That needs the true probability of every card, and a Gymnasium wrapper may have
changed the deal. So each round is replayed on a private copy of the blackjack table, and the
control variate is computed there. If a replay ever differs from the real round, the whole
simulation falls back to a simple average of the winnings.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from holecard._util.compiled import Array, Record, called_kernel, kernel
from holecard.envs.base import SingleSeatEnv
from holecard.envs.handle import TableHandle
from holecard.game.count import COUNTS, ZERO
from holecard.game.house import insurance_payoff
from holecard.game.rules import Rules
from holecard.game.shoe import cut_card_is_out, open_round
from holecard.game.situations import observations, unique_rows
from holecard.game.table import TABLE, act, begin, deal
from holecard.simulation.accumulators import (
    ACCUMULATOR,
    ADJUSTED,
    DRIFT,
    ROUNDS,
    SHOE_ACCUMULATOR,
    RunningSums,
    close_shoe,
    new_accumulator,
    prepare_round,
    record_round,
    round_control_variates,
    total_weights,
)
from holecard.simulation.control_variates import ValueBaseline, value_baseline
from holecard.simulation.result import DOUBLED_BET, Z95, Simulation, Tally, largest_payout
from holecard.strategy.strategy import Strategy

# Each round is added to four accumulators: at a flat bet of one and at the agent's own bet, each
# with the control variate subtracted (adjusted) and without (plain).
_FLAT_ADJUSTED, _OWN_BET_ADJUSTED, _FLAT_PLAIN, _OWN_BET_PLAIN = range(4)
_KINDS = 4
_FIRST_REFIT = 128  # Rounds before the baseline is first fitted to the agent's observed play.
_IMPLAUSIBLE_Z = 6  # A control variate this many standard errors from zero suggests a leak.
_FEW_SHOES = 200  # With fewer shoes, the variance between shoes may be underestimated.


@kernel
def _replay(replica: Record, table: Record, action_counts: Array) -> bool:
    """Replay a finished round on a private copy of the game, to check that it followed the rules.

    Args:
        replica: The copy of the blackjack table, as it was before the round. It is advanced.
        table: The real table, whose recorded actions are repeated.
        action_counts: `[situation, upcard - 1, action]`, a tally of what the agent has played with
            each hand, to which this round's actions are added.

    Returns:
        Whether the replay dealt the same cards and paid the same reward.
    """
    deal(replica)
    begin(replica)
    for nth in range(table.moved):
        move = table.moves[nth]
        if replica.over or replica.situation != move.situation:
            return False
        action_counts[replica.situation, replica.upcard - 1, move.action] += 1
        act(replica, move.action)
    ours, theirs = replica.shoe, table.shoe
    same = replica.over and table.over and replica.reward == table.reward
    same &= ours.top == theirs.top and ours.generator.counter == theirs.generator.counter
    for position in range(ours.start, ours.top):
        same &= ours.cards[position] == theirs.cards[position]
    return bool(same)


@called_kernel
def _settle(
    buffers: tuple[Array, Array, Array, Array],
    rounds: Array,
    baseline: ValueBaseline,
    action_counts: Array,
    bets: Array,
    trusted: bool,
) -> tuple[bool, float]:
    """Add finished rounds' winnings to the running sums, with and without a correction for luck.

    This is the compiled body of `ReplayVerifier.settle`. The correction (a control variate) is
    valid only if the cards were dealt by the rules, so each round is first replayed on a private
    copy of its table. Once a replay has differed from the real round, later rounds are summed with
    no replay and no correction.

    Args:
        buffers: Byte views of the real blackjack tables, their private copies, the sums for each
            shoe in play, and the overall sums. All but the first are updated.
        rounds: A row for each round: the table's index, the card counter's count before the deal
            (as an index into `COUNTS`), the bet, whether it was insured, and the number of rounds
            left to play.
        baseline: The value function from which the control variates are computed.
        action_counts: A tally of the agent's actions by hand and upcard, which is updated.
        bets: The sum of the bets at each value of that count, which is updated.
        trusted: Whether every earlier replay matched.

    Returns:
        Whether every replay has matched so far, and the last round's control variate.
    """
    tables, replicas = buffers[0].view(TABLE), buffers[1].view(TABLE)
    shoe_sums, accumulators = buffers[2].view(SHOE_ACCUMULATOR), buffers[3].view(ACCUMULATOR)
    variate = 0.0
    for nth in range(len(rounds)):
        env, count, bet, insured, rounds_left = rounds[nth]
        table, replica, first = tables[env], replicas[env], env * (_KINDS + 1)
        variate = drift = 0.0
        if trusted:
            tracker = shoe_sums[first + _KINDS]  # It follows the unseen cards, and holds no totals.
            open_round(replica.shoe)
            prepare_round(tracker, accumulators[_FLAT_ADJUSTED], replica, baseline, rounds_left)
            trusted = _replay(replica, table, action_counts)
            if trusted:
                variate, drift = round_control_variates(tracker, replica, baseline, insured > 0)
        won = table.reward + insured * insurance_payoff(table.dealer.hand)
        bets[count] += bet
        for kind in range(_KINDS):
            shoe, accumulator = shoe_sums[first + kind], accumulators[kind]
            adjusted = kind < _FLAT_PLAIN
            stake = bet if kind in (_OWN_BET_ADJUSTED, _OWN_BET_PLAIN) else 1
            if table.shoe.start == 0 and not table.shoe.ran_dry:
                close_shoe(shoe, accumulator)
            record_round(
                shoe, accumulator, count, stake * won, adjusted * stake * variate, adjusted * drift
            )
    return trusted, variate


@called_kernel
def _close_shoes(shoe_sums: Array, accumulators: Array) -> None:
    for first in range(0, len(shoe_sums), _KINDS + 1):
        for kind in range(_KINDS):
            close_shoe(shoe_sums[first + kind], accumulators[kind])


class VerifiedSums(NamedTuple):
    """Running sums of an agent's winnings, from which a mean and its standard error are computed.

    Attributes:
        accumulators: Four rows of sums. The first two are for a flat bet of one and for the agent's
            own bets, less a zero-mean measure of the cards' luck (a control variate). The last two
            are the same with nothing subtracted.
        bets: The sum of the agent's bets at each value of the card counter's count.
    """

    accumulators: Array
    bets: Array

    def plus(self, other: "VerifiedSums") -> "VerifiedSums":
        """Combine these sums of winnings and bets with those of another batch of rounds."""
        return VerifiedSums(self.accumulators + other.accumulators, self.bets + other.bets)

    def running_sums(self, adjusted: bool) -> tuple[RunningSums, RunningSums]:
        """Return the sums of the agent's winnings at a flat bet of one, and at its actual bets.

        If `adjusted` is true, the winnings have had a zero-mean measure of the cards' luck (a
        control variate) subtracted, which reduces their variance. Otherwise they are raw.
        """
        flat, own_bet = (
            self.accumulators[:_FLAT_PLAIN] if adjusted else self.accumulators[_FLAT_PLAIN:]
        )
        return RunningSums(flat), RunningSums(own_bet)

    @property
    def implausible(self) -> bool:
        """Whether the agent was too lucky or unlucky for chance, as if it could see hidden cards.

        Each round's luck is measured by a control variate, which has mean zero for an agent that
        cannot see them. If the total is far from zero, subtracting it from the winnings would bias
        the estimate of the expected value, so the raw winnings must be used.
        """
        sums = RunningSums(self.accumulators[_FLAT_ADJUSTED])
        variate = sums.rewards.total - sums.adjusted_sums[:, 1].sum()
        return bool(variate**2 > _IMPLAUSIBLE_Z**2 * (sums.rewards.squares + sums.rounds))


def empty_sums() -> VerifiedSums:
    """Return all-zero sums of winnings and bets, ready for rounds to be added."""
    return VerifiedSums(np.tile(new_accumulator(), (_KINDS, 1)), np.zeros(len(COUNTS)))


class ReplayVerifier:
    """Checks an agent's rounds by replaying them, and sums their winnings with reduced variance.

    Each finished round is replayed on a private copy of its blackjack table, to make sure that no
    wrapper changed the deal. The control variate, a zero-mean measure of how lucky the cards were,
    is computed on that copy.

    The control variate's baseline is the value function of a policy. That policy starts as `guess`
    and is refitted to the agent's past actions, so the agent is never asked anything extra.

    Attributes:
        strategy: The current estimate of the agent's policy.
        trusted: Whether every round so far was dealt and paid as the rules say.
        rounds: The number of rounds recorded so far.
    """

    def __init__(self, rules: Rules, guess: Strategy, tables: int = 1) -> None:
        self.rules, self.strategy = rules, guess.extended_to(rules)
        self.trusted, self.rounds = True, 0
        self.replicas = np.zeros(tables, TABLE)
        self._guess, self._baseline = self.strategy.probabilities, value_baseline(guess, rules)
        self._action_counts, self._next_refit = np.zeros(self._guess.shape), _FIRST_REFIT
        self._shoe_sums = np.zeros(tables * (_KINDS + 1), SHOE_ACCUMULATOR)
        self._sums = empty_sums()
        # Numba recognises plain bytes much faster than structured arrays.
        self._buffers = self.replicas.view(np.uint8), self._shoe_sums.view(np.uint8)

    def replicate(self, tables: Array) -> None:
        """Copy the blackjack tables, shoes included, before the agent starts to play on them.

        Each round is later dealt again on the copy, to check that no wrapper changed the cards.
        `tables` is an array of `TABLE` records, whose shoes must not have been dealt from yet.
        """
        self.replicas.view(np.uint8)[: tables.nbytes] = tables.view(np.uint8)

    def settle(self, table_bytes: Array, rounds: Array) -> float:
        """Add the winnings of rounds that have just ended to the running sums.

        Each round is first replayed on a private copy of its table. If the cards or the reward
        differ, `trusted` becomes false, and winnings are no longer corrected for luck.

        Args:
            table_bytes: The records of the real blackjack tables, viewed as bytes.
            rounds: A row for each round: the table's index, the card counter's count before the
                deal (as an index into `COUNTS`), the bet, whether it was insured, and the number of
                rounds left to play.

        Returns:
            The last round's control variate: the zero-mean measure of its cards' luck.
        """
        accumulators, bets = self._sums
        buffers = table_bytes, *self._buffers, accumulators.ravel().view(np.uint8)
        self.trusted, variate = _settle(
            buffers, rounds, self._baseline, self._action_counts, bets, self.trusted
        )
        self.rounds += len(rounds)
        return variate

    @property
    def refit_is_due(self) -> bool:
        """Whether it is time to call `refit`, which estimates the agent's policy from its actions.

        A better estimate of the policy removes more variance from the measured winnings. One is due
        after `_FIRST_REFIT` rounds, and then each time the number of rounds has doubled. None is
        due once variance reduction has been given up because a round did not follow the rules.
        """
        return self.trusted and self.rounds >= self._next_refit

    def refit(self) -> None:
        """Estimate the agent's policy from its actions so far, to improve the variance reduction.

        The luck that is subtracted from each round's winnings is measured with that policy's value
        function (the baseline), which is recomputed here. The closer the policy is to the agent's,
        the more variance is removed. Call this only between shoes, since all the rounds of a shoe
        must use the same baseline.
        """
        rows = observations(self.rules, "total")[:, 0]
        first, group = unique_rows(rows)  # Hands with the same observation share their counts.
        pooled = np.zeros((len(first), *self._action_counts.shape[1:]))
        np.add.at(pooled, group, self._action_counts[: len(rows)])
        self.strategy = Strategy.weighted(pooled[group] + 1e-6 * self._guess[: len(rows)])
        self._baseline = value_baseline(self.strategy, self.rules)
        self._next_refit = 2 * self.rounds

    def close(self) -> VerifiedSums:
        """Return the sums of winnings and bets recorded since the last call, and start new sums.

        Winnings are totalled shoe by shoe, because the rounds of one shoe are correlated. Any shoe
        still in play is counted as finished, so that its rounds are included.
        """
        sums, self._sums = self._sums, empty_sums()
        _close_shoes(self._shoe_sums, sums.accumulators.ravel().view(ACCUMULATOR))
        return sums


class VarianceReducer:
    """Reduces the variance of an expected value that is measured in an ordinary Gymnasium loop.

    Call `record` after each round, and `reduce` at the end for the improved estimate. It subtracts
    a control variate, a zero-mean measure of how lucky the cards were.

    Args:
        base: The unwrapped environment: one of holecard's, in which an episode is one round.
        guess: The policy that the agent is assumed to follow until its actions have been seen.
        seed: The seed of the loop's first `reset`, so that the same cards can be dealt in replays.
    """

    def __init__(self, base: SingleSeatEnv[Any], guess: Strategy, seed: int) -> None:
        self.base, self.verifier = base, ReplayVerifier(base.rules, guess)
        self.verifier.replicate(TableHandle.fresh(base.rules, np.random.default_rng(seed)).tables)
        self._true_reward = self.verifier.replicas["reward"]
        self._adjusted_moments = np.zeros(3)

    def record(self, winnings: float, rounds_left: int) -> None:
        """Add the round that has just ended to the estimate of the agent's expected value.

        The round is replayed on a private copy of the game. If its cards or reward differ there, a
        wrapper has changed the game, and variance reduction is given up.

        Args:
            winnings: The round's total reward, as the environment's wrappers reported it.
            rounds_left: How many rounds the simulation had left to play, including this one.
        """
        verifier, handle = self.verifier, getattr(self.base, "handle", None)
        if handle is None or not verifier.trusted:
            verifier.trusted = False
            return
        variate = verifier.settle(handle.buffer, np.array([[0, ZERO, 1, 0, rounds_left]]))
        verifier.trusted &= not handle.exposed and abs(winnings - self._true_reward.item()) < 1e-6
        adjusted = winnings - variate
        self._adjusted_moments += 1, adjusted, adjusted**2
        if verifier.refit_is_due and cut_card_is_out(verifier.replicas["shoe"][0]):
            verifier.refit()

    def reduce(self, plain: Simulation) -> Simulation:
        """Return the simulation's result with a lower-variance mean and its standard error.

        `plain` is the result from simply averaging the rounds' winnings. The new mean has a
        zero-mean measure of the cards' luck subtracted. If that would be biased, because a wrapper
        changed the deal or the rewards or the agent seems to see hidden cards, `plain` is returned
        unchanged.
        """
        verified = self.verifier.close()
        if not self.verifier.trusted or verified.implausible:
            return plain
        sums, _ = verified.running_sums(adjusted=True)
        winnings = total_weights(ADJUSTED, 1) - total_weights(DRIFT, 1)
        ev, se = sums.mean(winnings, total_weights(ROUNDS, 1), sums)
        if sums.shoes < _FEW_SHOES:
            se = max(se, Tally(*self._adjusted_moments).se)
        # The agent may make a rare, costly mistake that has not come up yet.
        unseen_mistake = Z95 * max(largest_payout(self.base.rules), DOUBLED_BET) / plain.rounds
        se = plain.se if math.isnan(plain.se) else math.hypot(se, unseen_mistake)
        return replace(plain, ev=ev, se=se, variance_reduced=True)
