"""`holecard/Classic-v0`: a faster stand-in for Gymnasium's `Blackjack-v1`."""

from typing import Any

import gymnasium as gym
import numpy as np

from holecard._util.errors import InputError
from holecard._util.validation import checked
from holecard.envs.base import SingleSeatEnv, reset_needed
from holecard.envs.handle import RoundState, read_action, round_options
from holecard.envs.render import RenderMode
from holecard.game.hands import SOFT, TOTAL
from holecard.game.house import house_of
from holecard.game.rules import Rules, RulesLike, read_rules

Observation = tuple[int, ...]
_TOTAL, _SOFT = TOTAL.tolist(), SOFT.astype(int).tolist()


def gymnasium_rules(natural: bool, sab: bool) -> Rules:
    """Return the `Rules` that match Gymnasium's `Blackjack-v1` with its two options.

    Args:
        natural: Whether a winning natural pays 3:2. As in Gymnasium, `sab` overrides it.
        sab: Whether to follow Sutton and Barto, where a natural beats any other 21 and pays 1:1.
    """
    payout = "sab" if sab else "bonus" if natural else "ordinary"
    return read_rules("gymnasium").replace(natural=payout)


def _check_hit_or_stand(rules: Rules) -> None:
    without = {"double_on": "none", "max_hands": 1, "surrender": "none"}
    changes = [f"{name} = {off!r}" for name, off in without.items() if getattr(rules, name) != off]
    if changes:
        raise InputError(
            "Classic-v0 only hits or stands, and these rules allow more. Add "
            f"preset = 'gymnasium' to them, or set {', '.join(changes)}, or use Blackjack-v0."
        )


def _implied_flags(rules: Rules, natural: bool | None, sab: bool | None) -> tuple[bool, bool]:
    """Return the values of Gymnasium's options `natural` and `sab` that correspond to `rules`.

    `natural` means that a natural pays a bonus, and `sab` that it is treated as in Sutton and
    Barto's book. The arguments are what the user passed for them, or None.

    Raises:
        InputError: The user passed a value that contradicts the rules.
    """
    implied_natural = rules.natural in ("casino", "bonus") and rules.blackjack_pays > 1
    implied_sab = rules.natural == "sab"
    if sab not in (None, implied_sab) or (not sab and natural not in (None, implied_natural)):
        raise InputError(
            f"The options natural and sab contradict the rules, which have natural = "
            f"{rules.natural!r}. Leave both out, and set the payout of a natural in the rules."
        )
    return implied_natural, implied_sab


class ClassicEnv(SingleSeatEnv[Any]):
    """A stand-in for Gymnasium's `Blackjack-v1`, which also plays any other hit-or-stand rules.

    Actions: 0 stand, 1 hit.

    Observations: (total, upcard, usable ace), followed by the number of cards if the rules depend
    on it.

    Reward: the round's winnings, on its last step. A round that the deal decides, as a peek may,
    takes one step on which the action changes nothing.

    Args:
        render_mode: "ansi", "human", "rgb_array" or None.
        natural: Whether a natural pays 3:2. Without `rules`, the default is False.
        sab: Whether to follow Sutton and Barto's rules. Without `rules`, the default is True.
        rules: Any rules that allow only hitting and standing.

    Example:
        >>> import gymnasium as gym, holecard
        >>> gym.make("holecard/Classic-v0").reset(options={"hand": "A,7", "upcard": 9})
        ((18, 9, 1), {})
    """

    @checked
    def __init__(
        self,
        render_mode: RenderMode = None,
        natural: bool | None = None,
        sab: bool | None = None,
        rules: RulesLike = None,
    ) -> None:
        if rules is None:
            self.natural, self.sab = bool(natural), sab is not False
            rules = gymnasium_rules(self.natural, self.sab)
        else:
            rules = read_rules(rules)
            _check_hit_or_stand(rules)
            self.natural, self.sab = _implied_flags(rules, natural, sab)
        super().__init__(rules, render_mode)
        self._max_cards = house_of(rules).relevant_cards
        sizes = [32, 11, 2]
        if self._max_cards:
            sizes.append(self._max_cards + 1)
        self.action_space = gym.spaces.Discrete(2)
        self.observation_space = gym.spaces.Tuple([*map(gym.spaces.Discrete, sizes)])

    @property
    def player(self) -> list[int]:
        """The player's cards, as in `Blackjack-v1`."""
        return self.handle.cards(0)

    @property
    def dealer(self) -> list[int]:
        """The dealer's cards, including the hole card, as in `Blackjack-v1`."""
        return self.handle.dealer()

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Deal a round, and return the first observation and an empty info.

        Args:
            seed: Starts a fresh shoe. Without a seed, the current shoe continues.
            options: `cards` lists the cards to deal first, in order. Alternatively `hand`, such as
                "A,7", with or without `upcard`, starts at that hand's decision.
        """
        if seed is not None or self._needs_shoe:
            self._new_shoe(seed)
        if options and (options := round_options(options)):
            return self._observe(self.handle.start(options, self.np_random), 0), {}
        return self._observe(self.handle.begin(False), 0), {}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Stand (0) or hit (1), and return (observation, reward, terminated, truncated, info)."""
        if self._turn is None:
            raise reset_needed()
        if type(action) is np.bool_:
            action = int(action)
        state = self.handle.step(read_action(action, 2))
        reward = self.handle.reward(0) if state.over else 0.0
        return self._observe(state, None if state.over else 0), reward, state.over, False, {}

    def _observe(self, state: RoundState, turn: int | None) -> Observation:
        self._turn = turn
        if self.render_mode == "human":
            self.render()
        observation = _TOTAL[state.hand], state.upcard, _SOFT[state.hand]
        if self._max_cards:
            return *observation, min(len(self.player), self._max_cards)
        return observation
