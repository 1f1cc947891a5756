"""Write a Minari dataset so that it is always either complete or plainly unfinished.

An HDF5 file is unreadable if its writer is killed, and the library crashes if a write fails. So the
files grow in a folder named `unfinished`, which Minari ignores, and it becomes `data` at the end.
Before each batch, a trial write checks that the batch will fit.

Minari's storage class writes the metadata. `hdf5.py` writes the episodes, because that class takes
many times the time and the space.
"""

import os
import re
import shutil
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

import gymnasium as gym
import minari
from minari.dataset.minari_storage import MinariStorage

from holecard._util.errors import InputError
from holecard._util.files import cannot_write, check_writable
from holecard.offline.hdf5 import Arrays, EpisodeFile

EPISODE_BYTES = 4000  # More than the mean episode takes, even if none of its arrays is a repeat.
_INDEX_BYTES = 2_000_000  # HDF5's index of the episodes grows in occasional large blocks.
_MARKER = "UNFINISHED.txt"
_MARKER_TEXT = (
    "This dataset is unfinished and cannot be read. If `holecard log` is no longer running, it was "
    "killed: delete this folder, and log again.\n"
)

# An episode's seed, and its arrays by their names in Minari's layout.
Episode = tuple[int, Arrays]


def _check_free_space(folder: Path, episodes: int) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    needed, free = episodes * EPISODE_BYTES, shutil.disk_usage(nearest).free
    if needed > free:
        raise InputError(
            f"{episodes:,} rounds need up to {needed / 1e6:,.0f} MB, and {folder} has "
            f"{free / 1e6:,.0f} MB free. Log fewer, choose another place or make room."
        )


def _claim_next_version(root: Path, name: str) -> Path:
    """Create and return the folder `root/name-vN` for a new dataset, with the next free version N.

    Two processes that do this at once get different folders.
    """
    root.mkdir(parents=True, exist_ok=True)
    matches = (re.fullmatch(rf"{name}-v(\d+)", path.name) for path in root.iterdir())
    versions = count(max((int(match[1]) + 1 for match in matches if match), default=0))
    while True:
        folder = root / f"{name}-v{next(versions)}"
        try:
            folder.mkdir()
        except FileExistsError:  # Another process has just taken this version.
            continue
        return folder


class DatasetWriter:
    """Writes a new Minari dataset, to which episodes are added until `finish` is called.

    Args:
        root: The folder of datasets.
        name: The dataset's name, without its version.
        env: The environment that the episodes come from.
        planned: How many episodes are to be added, for the check of free space.

    Attributes:
        folder: The dataset's own folder.
        episodes: The number of episodes so far.
        steps: The number of steps so far.
    """

    def __init__(self, root: Path, name: str, env: gym.Env[Any, Any], planned: int) -> None:
        check_writable(root)
        _check_free_space(root, planned)
        self.folder, self.episodes, self.steps = _claim_next_version(root, name), 0, 0
        (self.folder / _MARKER).write_text(_MARKER_TEXT)
        self._draft = self.folder.absolute() / "unfinished"  # Minari needs an absolute path.
        self._file = self._draft / "main_data.hdf5"
        self._storage = MinariStorage.new(
            self._draft, env.observation_space, env.action_space, env.spec, data_format="hdf5"
        )
        self._episodes: EpisodeFile | None = None  # Opened once there is room for a batch.

    def add(self, episodes: Sequence[Episode]) -> None:
        """Append episodes to the dataset, or raise InputError and add none if they might not fit.

        Args:
            episodes: For each, its seed and its arrays by name, such as "actions" and "rewards".
        """
        self._check_can_grow(len(episodes) * EPISODE_BYTES + _INDEX_BYTES)
        self._episodes = self._episodes or EpisodeFile(self._file)
        for seed, arrays in episodes:
            steps = len(arrays["actions"])
            attributes = {"id": self.episodes, "seed": seed, "total_steps": steps}
            self._episodes.add(f"episode_{self.episodes}", attributes, arrays)
            self.episodes, self.steps = self.episodes + 1, self.steps + steps
        self._episodes.flush()

    def finish(self, metadata: dict[str, Any]) -> None:
        """Write the metadata and make the dataset readable. An empty dataset is removed."""
        if not self._episodes:
            return shutil.rmtree(self.folder)
        self._episodes.close()
        required = {
            "dataset_id": self.folder.name,
            "minari_version": minari.__version__,
            "total_episodes": self.episodes,
            "total_steps": self.steps,
            "dataset_size": self._storage.get_size(),
        }
        self._storage.update_metadata(metadata | required)
        self._draft.rename(self._draft.with_name("data"))
        (self.folder / _MARKER).unlink(missing_ok=True)

    def _check_can_grow(self, extra: int) -> None:
        """Raise InputError unless there is room for the HDF5 file to grow by `extra` bytes.

        The test appends that many zeros and removes them again, so it detects a disk quota or a
        limit on a file's size as well as a full disk.
        """
        size = self._file.stat().st_size
        try:
            with self._file.open("ab") as file:
                file.write(bytes(extra))
        except OSError as error:
            raise cannot_write(self.folder, error) from None
        finally:
            os.truncate(self._file, size)
