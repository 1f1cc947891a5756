"""Work whose result is written to a folder, also when it is cut short."""

from collections.abc import Callable
from typing import TypeVar

from holecard.runs.folder import Folder
from holecard.support.errors import Interrupted
from holecard.support.threads import uninterrupted

Work = TypeVar("Work")


def kept(
    work: Callable[[], Work], write: Callable[[Work, Folder], None], folder: Folder | None
) -> Work:
    """Do the work and write what comes of it, also when Ctrl-C cuts it short."""
    if not folder:
        return work()
    try:
        done = work()
    except Interrupted as stop:
        with uninterrupted():
            write(stop.run, folder)
        raise Interrupted(stop.run, folder.path) from None
    with uninterrupted():
        write(done, folder)
    return done
