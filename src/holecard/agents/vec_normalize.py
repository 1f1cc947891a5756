"""Stable-Baselines3's `VecNormalize`: applying a model's own, and noticing that one was lost.

`model.save` leaves the normaliser out, and a model that is loaded without it plays badly with no
error. Nothing public says that there was one, but two private attributes are saved:

- `_last_obs` is the last observation of training, as the policy saw it. Loading the model with an
  environment erases it.
- `_last_original_obs` is an observation before any normalising. It is None only if an on-policy
  model never had a `VecNormalize`.

A model is refused unless there is evidence that it was trained on raw observations.
"""

from typing import Any

import gymnasium as gym
import numpy as np

from holecard._util.errors import InputError, short_repr

_SUPPORTED_WRAPPERS = {"VecNormalize", "VecMonitor", "VecCheckNan", "VecVideoRecorder"}
_LARGE_SQUARE = 50  # A normalised input has a mean square of 1, and a hand's total of about 200.
_REMEDY = (
    "If it was trained under VecNormalize, load it with env=VecNormalize.load(path, venv). "
    "To play it on the observations as they are, give model.policy."
)


def normaliser_of(model: Any) -> Any:
    """Return the `VecNormalize` wrapper of a Stable-Baselines3 model's environment, or None.

    Raises:
        InputError: The environment has a vector wrapper whose effect holecard cannot reproduce.
    """
    if not hasattr(model, "get_vec_normalize_env"):
        return None
    layer = model.get_env()
    while hasattr(layer, "venv"):
        if _SUPPORTED_WRAPPERS.isdisjoint(kind.__name__ for kind in type(layer).__mro__):
            raise InputError(
                f"The model was trained behind {type(layer).__name__}, which holecard cannot "
                "apply. Do its work in a Gymnasium wrapper, and set the model's env to that."
            )
        layer = layer.venv
    return model.get_vec_normalize_env()


def normalised(normaliser: Any, observation: Any) -> Any:
    """Pass a raw observation through a `VecNormalize`, unless `normaliser` is None."""
    if normaliser is None:
        return observation
    space = normaliser.observation_space
    if isinstance(space, gym.spaces.Box) and np.any(
        (observation < space.low) | (observation > space.high)
    ):
        raise InputError(
            f"{short_repr(observation)} is outside the space of the model's VecNormalize. "
            "Give the environment that is inside it: holecard does the normalising."
        )
    return normaliser.normalize_obs(observation)


def check_trained_on_raw(model: Any, sample: list[Any]) -> None:
    """Raise `InputError` unless a model appears to have been trained on unnormalised observations.

    Call this for a trained model that has no `VecNormalize` attached. If it was trained with one
    and loaded without it, it would play badly with no error.

    Args:
        model: A Stable-Baselines3 model.
        sample: Raw observations that it has been asked about.
    """
    space, last = model.observation_space, getattr(model, "_last_obs", None)
    can_be_normalised = isinstance(space, gym.spaces.Box | gym.spaces.Dict)
    if not can_be_normalised or getattr(model, "_last_original_obs", "unknown") is None:
        return
    if last is None:
        # Only some parts of a Dict may have been normalised, which the gradients do not rule out.
        if isinstance(space, gym.spaces.Dict) or not _gradients_show_raw(model.policy, sample[0]):
            raise InputError(
                "The model may need a VecNormalize, and was loaded without it. Loading it with an "
                "env erased the record that tells: load it with no env, as in DQN.load(path). "
                + _REMEDY
            )
    elif not _is_raw(last, sample):
        raise InputError(
            "The model's last observation in training was normalised, or is from another "
            f"environment. It seems to need a VecNormalize, and was loaded without it. {_REMEDY}"
        )


def _is_raw(last: Any, sample: list[Any]) -> bool:
    """Guess whether a model's last training observation was raw, and not normalised.

    Normalising makes arbitrary fractions. So the observation counts as raw if its features are all
    whole numbers, or if a nonzero feature has a value that the environment is known to show.

    Args:
        last: The observation saved with the model, as `[env, feature]`, or a dict of such arrays.
        sample: Raw observations from the environment, to compare with.
    """
    if isinstance(last, dict):
        return all(_is_raw(last[key], [one[key] for one in sample]) for key in last)
    features = np.asarray(last[0], np.float32).ravel()
    shown = (np.array(sample, np.float32).reshape(len(sample), -1) == features).any(axis=0)
    return bool((features % 1 == 0).all() or shown[features != 0].any())


def _gradients_show_raw(policy: Any, observation: Any) -> bool:
    """Return whether a network's saved optimiser state shows that its inputs were not normalised.

    In the first layer, a weight's gradient is its bias's gradient times its input. So the ratio of
    their mean squares reveals inputs that are too large to have been normalised. And if the inputs
    always have the same sum, as one-hot vectors do, a unit's weight gradients add up to that
    multiple of its bias's. False means only that there is no such evidence.

    Args:
        policy: A Stable-Baselines3 policy, with its Adam or RMSprop optimiser.
        observation: Any raw observation, which gives the sum of the inputs.
    """
    try:
        weight, bias, *_ = (
            {name: np.array(moment.tolist()) for name, moment in moments.items()}
            for moments in policy.optimizer.state.values()
        )
        squares = "square_avg" if "square_avg" in bias else "exp_avg_sq"  # RMSprop or Adam.
        if weight[squares].sum(axis=0).max() > _LARGE_SQUARE * bias[squares].sum():
            return True
        expected = np.sum(observation) * bias["exp_avg"]
        mismatch = weight["exp_avg"].sum(axis=1) - expected
        return bool(np.linalg.norm(mismatch) < 1e-3 * np.linalg.norm(expected))
    except (AttributeError, KeyError, TypeError, ValueError):  # Another network or optimiser.
        return False
