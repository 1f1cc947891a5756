"""A Minari dataset on the disk.

It is written through Minari's storage class, since `create_dataset_from_buffers` takes its folder
from the process's environment. The format is HDF5: Arrow and Parquet measure the whole dataset
again after each episode.
"""

import re
import shutil
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

import gymnasium as gym
import h5py  # noqa: F401  Minari would miss it only when the folder is half made.
import minari
import numpy as np
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage

from holecard._util.errors import InputError
from holecard._util.files import check_writable
from holecard.agents.environments import Env
from holecard.offline.episodes import Episode

ROUND_BYTES = 35_000  # A little more than an episode takes, in any of our environments.


def check_room(folder: Path, rounds: int) -> None:
    """An HDF5 file that fills the disk is lost whole."""
    nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    needed, free = rounds * ROUND_BYTES, shutil.disk_usage(nearest).free
    if needed > free:
        raise InputError(
            f"{rounds:,} more rounds need up to {needed / 1e6:,.0f} MB, and {folder} has "
            f"{free / 1e6:,.0f} MB free. Log fewer, choose another place or make room."
        )


def _new_folder(root: Path, name: str) -> Path:
    """The version after the latest. Making the folder claims it, whoever else is logging."""
    check_writable(root)
    root.mkdir(parents=True, exist_ok=True)
    named = (re.fullmatch(rf"{name}-v(\d+)", path.name) for path in root.iterdir())
    versions = count(max((int(match[1]) + 1 for match in named if match), default=0))
    while True:
        folder = root / f"{name}-v{next(versions)}"
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        return folder


class Writer:
    """The dataset is whole after each `add`."""

    def __init__(self, root: Path, name: str, env: Env, metadata: dict[str, Any]) -> None:
        self.folder, self.rounds, self.steps = _new_folder(root, name), 0, 0
        self.in_columns = isinstance(env.observation_space, gym.spaces.Tuple)
        data = self.folder.absolute() / "data"  # Minari cannot write to a relative path.
        self.storage = MinariStorage.new(
            data, env.observation_space, env.action_space, env.spec, data_format="hdf5"
        )
        own = {"dataset_id": self.folder.name, "minari_version": minari.__version__}
        self.storage.update_metadata(metadata | own)

    def _buffer(self, episode: Episode) -> Any:
        seen, steps = np.array(episode.observations), len(episode.actions)
        return EpisodeBuffer(
            seed=episode.seed,
            observations=tuple(seen.T) if self.in_columns else seen,
            actions=episode.actions,
            rewards=episode.rewards,
            terminations=[False] * (steps - 1) + [True],
            truncations=[False] * steps,
            infos=episode.infos,
        )

    def add(self, episodes: Sequence[Episode]) -> None:
        check_room(self.folder, len(episodes))
        self.storage.update_episodes(map(self._buffer, episodes))
        self.rounds += len(episodes)
        self.steps += sum(len(episode.actions) for episode in episodes)
