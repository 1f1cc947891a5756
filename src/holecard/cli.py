"""The command line: it parses, calls and prints. Commands import what they need as they run."""

import sys
from collections.abc import Callable, Sequence
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

from holecard.benchmarking.command import benchmark
from holecard.counting.card.command import indices
from holecard.counting.command import count
from holecard.grading.command import grade, score, simulate
from holecard.offline.command import log
from holecard.practice.command import play
from holecard.published.command import reproduce
from holecard.solving.command import advise, solve
from holecard.support.errors import InputError
from holecard.support.signals import stoppable
from holecard.support.version import __version__
from holecard.terminal.streams import complain, discard, spell_out_missing_characters
from holecard.training.command import compare, train

app = App(
    name="holecard",
    help="Learn blackjack by reinforcement learning, and score the result exactly.",
    version=__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative=(), show_default=False),
    suppress_keyboard_interrupt=False,
    result_action="return_value",
)
_COMMANDS: list[Callable[..., int | None]] = [
    *(train, score, grade, solve, advise, simulate, log),
    *(count, indices, compare, benchmark, reproduce, play),
]
for _order, _command in enumerate(_COMMANDS):
    app.command(_command, sort_key=_order)


def run(arguments: Sequence[str] | None = None) -> int:
    """The exit status: 2 for bad input, 130 after a stop, 1 if part of the work failed."""
    try:
        status = int(app(arguments, exit_on_error=False, print_error=False) or 0)
        sys.stdout.flush()
        return status
    except CycloptsError as error:
        message = f"{' '.join(str(error).split())} See --help."
    except InputError as error:
        message = str(error)
    except BrokenPipeError:  # Whoever read the output has seen enough.
        discard(sys.stdout)
        return 0
    except SystemExit as ending:  # Which is what Rich makes of that, when it prints the help.
        if not isinstance(ending.__context__, BrokenPipeError):
            raise
        return 0
    except OSError as error:
        message = f"{error.filename or 'Output'}: {error.strerror}. Check the path and the disk."
    except KeyboardInterrupt:
        complain("Stopped.")
        return 130
    complain(f"Error: {message}")
    return 2


def main() -> NoReturn:
    spell_out_missing_characters()
    with stoppable():
        sys.exit(run())
