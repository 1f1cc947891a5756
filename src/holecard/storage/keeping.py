"""Work whose result is kept, also when it is cut short or its folder cannot be written."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from holecard._util.errors import InputError, Interrupted, Unsaved
from holecard._util.signals import stoppable
from holecard.storage.folder import Folder, new_path

Work = TypeVar("Work")


def kept(
    work: Callable[[], Work], write: Callable[[Work, Folder], None], folder: Folder | None
) -> Work:
    """Do the work and write what comes of it, also when a signal cuts it short."""
    if not folder:
        return work()
    with stoppable() as listener:
        try:
            done, stopped = work(), False
        except Interrupted as stop:
            done, stopped = stop.run, True
        with listener.holding():
            try:
                write(done, folder)
            except (InputError, OSError) as error:
                raise _rescued(done, write, folder, error) from None
    if stopped or listener.heard:
        raise Interrupted(done, folder.path)
    return done


def _refuges(folder: Folder) -> Iterator[Path]:
    name = new_path(folder.kind)
    yield folder.beside()
    yield name
    with suppress(OSError):  # There may be no temporary folder with room either.
        yield Path(tempfile.gettempdir(), f"holecard-{name.name}")


def _rescued(
    done: Work, write: Callable[[Work, Folder], None], folder: Folder, error: Exception
) -> Unsaved:
    cause = str(error).rsplit(". ", 1)[0]  # Without the remedy, which comes too late.
    for refuge in _refuges(folder):
        folder.path = refuge
        with suppress(InputError, OSError):
            write(done, folder)
            return Unsaved(f"{cause}. The run was saved in {folder.path}.", done, folder.path)
    return Unsaved(f"{cause}. The run could not be saved anywhere else either.", done)
