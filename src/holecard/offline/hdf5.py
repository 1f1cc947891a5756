"""Write episodes to an HDF5 file in Minari's layout, storing each distinct array only once.

Minari's layout has a group for each episode, which holds about ten small arrays. Creating an array
in HDF5 takes far longer than playing a round, but rounds of blackjack have few distinct arrays: the
rewards are usually [1], [-1] or [0, -1]. So a repeated array, or group of arrays, is written as a
hard link to the first copy. Readers see no difference.

h5py's low-level interface is used because it is several times as fast for such small objects.
"""

from collections.abc import Hashable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, TypeAlias

import h5py
import numpy as np
from h5py import h5a, h5d, h5g, h5o, h5p, h5s, h5t

from holecard._util.compiled import Array

# An episode's arrays by their names, such as "actions". A nested dict, such as "infos", is a group.
Arrays: TypeAlias = dict[str, "Array | Arrays"]

_REMEMBERED = 4096  # The most arrays and groups that are kept open, to be linked to.


@cache
def _type(dtype: np.dtype[Any]) -> h5t.TypeID:
    return h5t.py_create(dtype, logical=True)


@cache
def _space(shape: tuple[int, ...]) -> h5s.SpaceID:
    return h5s.create_simple(shape)


def _contents(member: Array | Arrays) -> Hashable:
    """Return a hashable copy of an array, or of a dict of arrays, that identifies its contents."""
    if isinstance(member, dict):
        return tuple([(name, _contents(inner)) for name, inner in member.items()])
    return member.dtype, member.shape, member.tobytes()


class EpisodeFile:
    """A new HDF5 file of episodes, which must be closed before it is read.

    Args:
        path: The file, which is replaced if it exists.
    """

    def __init__(self, path: Path) -> None:
        # The format of HDF5 1.8 has smaller groups than the default. Under Windows, a lock would
        # stop the caller from testing whether the file can grow.
        self._file = h5py.File(path, "w", libver="v108", track_order=True, locking=False)
        self._stored = lru_cache(_REMEMBERED)(self._store)
        self._array_options = h5p.create(h5p.DATASET_CREATE)
        self._array_options.set_layout(h5d.COMPACT)
        self._group_options = h5p.create(h5p.GROUP_CREATE)
        for options in (self._array_options, self._group_options):
            options.set_obj_track_times(False)

    def add(self, name: str, attributes: dict[str, int], arrays: Arrays) -> None:
        """Write one episode as an HDF5 group.

        Args:
            name: The group's name, such as `episode_0`.
            attributes: The group's integer attributes, such as `seed`.
            arrays: The episode's arrays by name. A nested dict becomes a subgroup.
        """
        group = h5g.create(self._file.id, name.encode(), gcpl=self._group_options)
        for key, number in attributes.items():
            value = np.array(number, np.int64)
            kind = _type(value.dtype)
            h5a.create(group, key.encode(), kind, _space(())).write(value, kind)
        for key, member in arrays.items():
            h5o.link(self._stored(_contents(member)), group, key.encode())

    def flush(self) -> None:
        """Write everything to disk, so that the file has its true size."""
        self._file.flush()

    def close(self) -> None:
        """Close the HDF5 file, after which it can be read."""
        self._stored.cache_clear()
        self._file.close()

    def _store(self, contents: Any) -> Any:
        """Write an array or a group, given as `_contents` returns it, as an unnamed HDF5 object."""
        if isinstance(contents[0], tuple):  # A group's (name, contents) pairs.
            group = h5g.create(self._file.id, None, gcpl=self._group_options)
            for name, inner in contents:
                h5o.link(self._stored(inner), group, name.encode())
            return group
        dtype, shape, data = contents
        stored = h5d.create(self._file.id, None, _type(dtype), _space(shape), self._array_options)
        stored.write(h5s.ALL, h5s.ALL, np.frombuffer(data, dtype), _type(dtype))
        return stored
