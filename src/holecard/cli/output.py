"""Helpers that all commands share, to show progress, handle Ctrl-C and print the result."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from holecard._util.errors import Interrupted, Unsaved
from holecard._util.files import as_json
from holecard._util.process import print_error
from holecard.report.progress import progress_bar
from holecard.report.terminal import print_report, print_text


class Outcome(NamedTuple):
    """How a command's work ended.

    Attributes:
        result: What the work returned, or the part that was done before a stop.
        folder: Where the result was saved, if anywhere.
        status: The exit status: 0, 130 after a stop, or 1 if the folder could not be written.
    """

    result: Any
    folder: Path | None
    status: int


def run_with_progress(label: str, work: Callable[..., Any], *args: Any, **options: Any) -> Outcome:
    """Do a command's work under a progress bar, and return its result, folder and exit status.

    The call is `work(*args, progress=..., **options)`, and `label` is the text beside the bar. If
    Ctrl-C stops the work, or its result cannot be saved, what was done is still returned, with a
    nonzero status.
    """
    out = options.get("out")
    try:
        with progress_bar(label) as progress:
            result = work(*args, progress=progress, **options)
        return Outcome(result, out or getattr(result, "folder", None), 0)
    except Interrupted as stop:
        if out and stop.folder and stop.folder != out:
            print_error(f"{out} holds more work, so it was kept. This run is in {stop.folder}.")
        return Outcome(stop.run, stop.folder, 130)
    except Unsaved as error:
        print_error(f"Error: {error}")
        return Outcome(error.run, error.folder, 1)


def show(result: Any, json: bool, page: str = "report.html", **keys: Any) -> None:
    """Print a command's result, as a text report or, if `json` is set, as one JSON object.

    Args:
        result: What the command's function returned.
        json: The command's --json flag.
        page: The file name of the HTML report in the saved folder.
        keys: More entries for the JSON. If `out`, the saved folder, is among them, the text output
            ends with the path of the HTML report.
    """
    if json:
        print_json(result.as_json() | keys)
        return
    print_report(result.report())
    if out := keys.get("out"):
        print_text(f"Report: {out / page}" if (out / page).is_file() else f"Saved in {out}")


def print_json(value: object) -> None:
    """Print one JSON object."""
    sys.stdout.write(as_json(value))
