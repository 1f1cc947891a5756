"""Reading and scoring a chart or a Q table that was uploaded. The file is only ever data."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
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


class Upload:
    """What a user has uploaded at once: one file, or the several files of one chart.

    Args:
        files: Each file's name on the user's computer, and its bytes.

    Attributes:
        name: The files' names, to show to the user.
    """

    def __init__(self, *files: tuple[str, bytes]) -> None:
        self._files = [(name[-_LONGEST_NAME:], content) for name, content in files]
        self.name = " + ".join(name for name, _ in self._files)
        self._read: tuple[Layout, ReadStrategy] | None = None
        self._own_names: dict[str, str] = {}  # The user's name for each temporary path.

    def read(self, layout: Layout) -> ReadStrategy:
        """Read the upload as a chart or a Q table, or raise InputError to say why it is neither.

        Args:
            layout: The order of the table's states and actions, as far as the user declared it.
        """
        if self._read and self._read[0] == layout:
            return self._read[1]
        if sum(len(content) for _, content in self._files) > MAX_UPLOAD_BYTES:
            raise InputError(f"{self.name} is over the limit of {UPLOAD_LIMIT}.")
        with TemporaryDirectory() as folder, self._under_own_name():
            paths = [self._write(folder, number) for number in range(len(self._files))]
            self._own_names[folder] = self.name
            source = open_path(paths[0] if len(paths) == 1 else Path(folder), layout)
        assert isinstance(source, ReadStrategy)  # A saved result would need a JSON file as well.
        self._read = layout, source
        return source

    def _write(self, folder: str, number: int) -> Path:
        """Write the upload's file at position `number` into `folder`, if its kind is allowed."""
        name, content = self._files[number]
        stem, suffix = PurePosixPath(name).stem, PurePosixPath(name).suffix.lower()
        if suffix not in SUFFIXES:
            raise InputError(
                f"{name} is not a kind of file that is read here. Programs and pickles are "
                f"never opened. Save its table as one of {', '.join(SUFFIXES)}."
            )
        if len(self._files) > 1 and suffix not in (*TEXTS, *WORKBOOKS):
            raise InputError(f"Give {name} alone. Only a chart can be in several files.")
        # A name such as "soft.csv" says which part of a chart the file has. Only its letters are
        # kept, so that it cannot lead out of the folder.
        words = re.findall("[A-Za-z]+", stem)
        path = Path(folder, "-".join(["upload", *words, str(number)]))
        self._own_names[str(path)] = stem  # Without the suffix, since advice may name another.
        path = path.with_suffix(suffix)
        path.write_bytes(content)
        return path

    def score(self, layout: Layout, rules: Rules) -> AgentScore:
        """Score the upload exactly, or raise InputError. `layout` is as for `read`.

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
        """Put the user's names for the files into a message, in place of their temporary paths."""
        for path in sorted(self._own_names, key=len, reverse=True):
            message = message.replace(path, self._own_names[path])
        return message

    @contextmanager
    def _under_own_name(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(self._renamed(str(error))) from None
