"""What grading asks of any agent, and the simplest kind: a function of the observation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr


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
    greedy = False  # Whether its numbers are declared to be action values.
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


@dataclass(frozen=True)
class Greedy:
    """Says that a function or a table gives action values, even where they add up to 1."""

    values: object


class Function(Agent):
    """It gives an action, a probability for each, or a value for each."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function
        self._examples: dict[str, list[float]] = {}  # Of "values", and of "probabilities".

    def answer(self, observation: Any, mask: Array) -> object:
        return self.function(observation)

    def for_many(self, observations: Array, masks: Array) -> Array:
        """An action for each observation, or a row of probabilities."""
        given = self._answered(observations, masks)
        answers = np.asarray(given if isinstance(given, np.ndarray) else _plain(given), float)
        if answers.size == len(masks) and np.isin(answers, range(masks.shape[1])).all():
            return answers.ravel().astype(int)
        if answers.shape == masks.shape and _usable(answers, masks):
            return self._chances(answers, masks)
        raise InputError(
            f"For {len(masks)} observations the agent gave {short_repr(given)}. It must give each an "
            f"action from 0 to {masks.shape[1] - 1}, or a probability or a value for every action."
        )

    def __call__(self, observation: Any, mask: Array) -> Array:
        answer = self._answered(observation, mask)
        numbers = numbers_in(answer, observation)
        if len(numbers) == len(mask) and _usable(numbers, mask):
            return self._chances(numbers[None], mask[None])[0]
        return np.eye(len(mask))[action_in(answer, len(mask), observation)]

    def values(self, observation: Any, mask: Array) -> Array | None:
        numbers = numbers_in(self._answered(observation, mask), observation)
        if len(numbers) == len(mask) and (self.greedy or not add_up(numbers)):
            return numbers
        return None

    def _chances(self, answers: Array, masks: Array) -> Array:
        """[row, action]. Values are played greedily among the legal actions."""
        as_chances = add_up(answers) & (not self.greedy)
        if as_chances.all():
            chances = answers / answers.sum(axis=1, keepdims=True)
        else:
            best = np.where(masks, np.nan_to_num(answers), -np.inf).argmax(axis=1)
            chances = np.eye(masks.shape[1])[best]
        # Certainty of a legal action plays the same under both readings, so it tells nothing.
        certain = ((answers == 1) & (masks > 0)).any(axis=1)
        self._note("values", answers[~as_chances])
        self._note("probabilities", answers[as_chances & ~certain])
        return chances

    def _note(self, kind: str, answers: Array) -> None:
        if len(answers) and kind not in self._examples:
            self._examples[kind] = answers[0].round(4).tolist()
        if len(self._examples) > 1:
            raise InputError(
                f"The agent gave {self._examples['probabilities']}, which look like probabilities, "
                f"but also {self._examples['values']}, which do not add up to 1 as those must. "
                "If all are action values, give: holecard.Greedy(agent)"
            )

    def _answered(self, observation: Any, mask: Array) -> object:
        try:
            return self.answer(observation, mask)
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"The agent failed on {short_repr(observation)}: {error!r}") from error


def _usable(answers: Array, masks: Array) -> bool:
    return not np.isnan(answers[masks > 0]).any()


def add_up(answers: Array) -> Array:
    """Whether each row could be probabilities."""
    return (answers.min(axis=-1) >= 0) & (np.abs(answers.clip(0).sum(axis=-1) - 1) < 1e-4)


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
            f"For {short_repr(observation)} the agent gave {short_repr(answer)}, which is not numeric."
        ) from None


def action_in(answer: object, actions: int, observation: object) -> int:
    numbers = numbers_in(answer, observation)
    if len(numbers) == 1 and numbers[0] in range(actions):
        return int(numbers[0])
    raise InputError(
        f"For {short_repr(observation)} the agent gave {short_repr(answer)}. It must give an action from 0 "
        f"to {actions - 1}, {actions} probabilities that add up to 1, or {actions} action values."
    )
