"""Reading and scoring a chart or a Q table that was uploaded. The file is only ever data."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from holecard._util.errors import InputError
from holecard.agents.scoring import AgentScore, score
from holecard.game.rules import Rules
from holecard.lab.limits import MAX_UPLOAD_BYTES, UPLOAD_LIMIT
from holecard.readers.grid import TEXTS, WORKBOOKS
from holecard.readers.layout import Layout
from holecard.storage.sources import ReadStrategy, open_path

SUFFIXES = (*TEXTS, *WORKBOOKS, ".json", ".jsonl", ".npy", ".npz")
_LONGEST_NAME = 80
_OTHER_GAME = (
    "This table only hits and stands, and your rules allow more. So it is scored in the game of "
    "Gymnasium's Blackjack-v1."
)


@dataclass
class Upload:
    """A file that a user has uploaded.

    Attributes:
        name: The file's name on the user's computer. It is shown, and never used as a path.
        content: Its bytes.
    """

    name: str
    content: bytes

    def __post_init__(self) -> None:
        self.name = self.name[-_LONGEST_NAME:]
        self._read: tuple[Layout, ReadStrategy] | None = None
        self._path = ""

    def read(self, layout: Layout) -> ReadStrategy:
        """Read the file as a chart or a Q table, or raise InputError with the reason it is neither.

        Args:
            layout: The order of the table's states and actions, as far as the user declared it.
        """
        if self._read and self._read[0] == layout:
            return self._read[1]
        suffix = PurePosixPath(self.name).suffix.lower()
        if suffix not in SUFFIXES:
            raise InputError(
                f"{self.name} is not a kind of file that is read here. Programs and pickles are "
                f"never opened. Save its table as one of {', '.join(SUFFIXES)}."
            )
        if len(self.content) > MAX_UPLOAD_BYTES:
            raise InputError(f"{self.name} is over the limit of {UPLOAD_LIMIT}.")
        with TemporaryDirectory() as folder, self._under_own_name():
            path = Path(folder, f"upload{suffix}")
            self._path = str(path)
            path.write_bytes(self.content)
            source = open_path(path, layout)
        assert isinstance(source, ReadStrategy)  # Only a folder can be a saved result.
        self._read = layout, source
        return source

    def score(self, layout: Layout, rules: Rules) -> AgentScore:
        """Score the file exactly, or raise InputError. `layout` is as for `read`.

        It is scored under `rules`, unless it is a table of hitting and standing that cannot play
        them. Then it is scored in the game that it implies, and its notes say so.
        """
        source, notes = self.read(layout), []
        with self._under_own_name():
            try:
                result = score(source, rules)
            except InputError:
                if source.rules in (rules, Rules()):
                    raise
                result, notes = score(source), [_OTHER_GAME]
        return replace(result, path=None, notes=(*notes, *map(self._renamed, result.notes)))

    def _renamed(self, message: str) -> str:
        """Put the user's name for the file into a message, in place of its temporary path."""
        stem = str(Path(self._path).with_suffix(""))  # Advice may name a file beside this one.
        return message.replace(stem, PurePosixPath(self.name).stem)

    @contextmanager
    def _under_own_name(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(self._renamed(str(error))) from None
