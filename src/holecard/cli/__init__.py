"""The command line: it parses, calls and prints. Commands import what they need as they run."""

import sys
from collections.abc import Callable, Sequence
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

from holecard._util.errors import InputError
from holecard._util.signals import stoppable
from holecard._util.version import __version__
from holecard.cli.benchmark import benchmark
from holecard.cli.count import count
from holecard.cli.grade import grade
from holecard.cli.indices import indices
from holecard.cli.log import log
from holecard.cli.play import play
from holecard.cli.reproduce import reproduce
from holecard.cli.score import score, simulate
from holecard.cli.solve import advise, solve
from holecard.cli.streams import complain, discard, spell_out_missing_characters
from holecard.cli.train import compare, train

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
