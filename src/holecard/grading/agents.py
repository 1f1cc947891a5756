"""What grading asks of any agent, and the simplest kind: a function of the observation."""

from collections.abc import Callable
from typing import Any

import numpy as np

from holecard.support.compiled import Array
from holecard.support.errors import InputError, brief


class Inexact(InputError):
    """The agent or its environment can be played out, but not enumerated."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason

    def __str__(self) -> str:
        return f"This cannot be scored exactly: {self.reason}. Use holecard.simulate instead."


class Agent:
    """One form in which people hold a way of playing. `forms.agent_of` picks the subclass."""

    repeats = 20_000  # Questions to ask again: enough to catch exploring once in a thousand.
    memory: object = None  # What it carries from one step of a round to the next.

    def __call__(self, observation: Any, mask: Array) -> Array:
        """A probability for each action."""
        raise NotImplementedError

    def values(self, observation: Any, mask: Array) -> Array | None:
        """What it thinks each action is worth, or None if it has no opinion here."""
        return None

    def choose(self, observation: Any, mask: Array, dice: np.random.Generator) -> int:
        reached = self(observation, mask).cumsum()
        return int(reached.searchsorted(dice.random() * reached[-1], "right"))


class Function(Agent):
    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    def answer(self, observation: Any, mask: Array) -> object:
        return self.function(observation)

    def for_many(self, observations: Array, masks: Array) -> Array:
        """An action for each observation, or a row of probabilities."""
        given = self._answered(observations, masks)
        answers = np.asarray(given if isinstance(given, np.ndarray) else _plain(given), float)
        if answers.size == len(masks) and np.isin(answers, range(masks.shape[1])).all():
            return answers.ravel().astype(int)
        shaped = answers.shape == masks.shape and answers.min() >= 0
        if shaped and np.abs(answers.sum(axis=1) - 1).max() < 1e-4:
            return answers
        raise InputError(
            f"For {len(masks)} observations the agent gave {brief(given)}. It must give each an "
            f"action from 0 to {masks.shape[1] - 1}, or probabilities that add up to 1."
        )

    def __call__(self, observation: Any, mask: Array) -> Array:
        return probabilities_in(self._answered(observation, mask), len(mask), observation)

    def _answered(self, observation: Any, mask: Array) -> object:
        try:
            return self.answer(observation, mask)
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"The agent failed on {brief(observation)}: {error!r}") from error


def _plain(answer: Any) -> Any:
    """NumPy cannot read a tensor that has gradients or is on a GPU, but any can become a list."""
    if isinstance(answer, list | tuple):
        return [*map(_plain, answer)]
    return answer.tolist() if hasattr(answer, "tolist") else answer


def numbers_in(answer: object, observation: object) -> Array:
    try:
        return np.array(_plain(answer), float).ravel()
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            f"For {brief(observation)} the agent gave {brief(answer)}, which is not numeric."
        ) from None


def probabilities_in(answer: object, actions: int, observation: object) -> Array:
    numbers = numbers_in(answer, observation)
    if len(numbers) == 1 and numbers[0] in range(actions):
        return (np.arange(actions) == numbers[0]).astype(float)
    if len(numbers) == actions and numbers.min() >= 0 and abs(numbers.sum() - 1) < 1e-4:
        return numbers / numbers.sum()
    raise InputError(
        f"For {brief(observation)} the agent gave {brief(answer)}. It must give an action from 0 "
        f"to {actions - 1}, or {actions} probabilities that add up to 1."
    )
