"""The command line. Each command's module calls a public function and prints the result.

- `options`: shared flags, and flags generated from models.
- `output`: progress, stopping and printing.
- The other modules hold the commands that `COMMANDS` lists.
"""

import atexit
import gc
import sys
from collections.abc import Sequence
from typing import NoReturn

from cyclopts import App, CycloptsError, Group, Parameter

from holecard._util.errors import InputError
from holecard._util.process import discard, print_error, stoppable, use_ascii_fallbacks
from holecard._util.version import __version__

# Each command's `module:function` and summary, under its heading in --help. A module is imported
# only when its command runs, which keeps start-up quick.
COMMANDS = {
    "Learn": {
        "lab:lab": "Open a laboratory in the browser: watch a learner, play, and solve.",
        "train:train": "Train a learner from scratch, and score it exactly.",
        "reproduce:reproduce": "Reproduce a published experiment.",
    },
    "Solve and score": {
        "solve:solve": "Compute basic strategy and the house edge for any rules.",
        "solve:advise": "Show the best play for one hand, and the value of each action.",
        "score:score": "Score a chart, a Q table or a run exactly, and list its mistakes.",
        "score:simulate": "Estimate a strategy's value by playing many rounds.",
        "check:check": "Find the rules and the faults of your own environment.",
        "score:grade": "Grade a whole class.",
    },
    "Research": {
        "compare:compare": "Compare learners over many seeds.",
        "benchmark:benchmark": "Run learners on fixed tasks, beside the built-in baselines.",
        "log:log": "Record rounds as a Minari dataset, for offline learning.",
    },
    "Count cards": {
        "count:count": "Find a counter's bets, hourly win and risk of ruin, or rank games.",
        "indices:indices": "Find the index plays for a game, and make a card to print.",
        "play:play": "Practise in the terminal, and see what each error costs.",
    },
}
_START_UP_OBJECTS = 1_000_000  # A generous count of those that importing and compiling create.

app = App(
    name="holecard",
    help="Learn blackjack by reinforcement learning, and score the result exactly.",
    version=__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative=(), show_default=False),
    group_commands=Group("Help", sort_key=len(COMMANDS)),
    suppress_keyboard_interrupt=False,
    result_action="return_value",
)
for _position, (_heading, _commands) in enumerate(COMMANDS.items()):
    _group = Group(_heading, sort_key=_position)
    for _order, (_target, _summary) in enumerate(_commands.items()):
        app.command(
            f"holecard.cli.{_target}",
            help=_summary,
            help_format="markdown",  # It joins the lines of a docstring, but is slow to import.
            group=_group,
            sort_key=_order,
        )


def run(arguments: Sequence[str] | None = None) -> int:
    """Run one command line, and return its exit status.

    The status is 2 for bad input, 130 after a stop by a signal, and 1 if part of the work failed.
    """
    try:
        status = int(app(arguments, exit_on_error=False, print_error=False) or 0)
        sys.stdout.flush()
        return status
    except CycloptsError as error:
        message = f"{' '.join(str(error).split())} See --help."
    except InputError as error:
        message = str(error)
    except BrokenPipeError:  # The reader of the output has finished, as `head` does.
        discard(sys.stdout)
        return 0
    except SystemExit as ending:  # Rich turns a broken pipe into this when it prints the help.
        if not isinstance(ending.__context__, BrokenPipeError):
            raise
        return 0
    except OSError as error:
        message = f"{error.filename or 'Output'}: {error.strerror}. Check the path and the disk."
    except KeyboardInterrupt:
        print_error("Stopped.")
        return 130
    print_error(f"Error: {message}")
    return 2


def _postpone_garbage_collection() -> None:
    """Skip Python's searches for cyclic garbage during start-up, and the last one at exit.

    The objects that importing and compiling create live to the end, so searching them frees little
    and takes up to a second. A long command returns to the usual schedule after its first search.
    """
    usual = gc.get_threshold()

    def resume(*_: object) -> None:
        gc.set_threshold(*usual)
        gc.callbacks.remove(resume)

    gc.set_threshold(_START_UP_OBJECTS)
    gc.callbacks.append(resume)
    atexit.register(gc.freeze)


def main() -> NoReturn:
    """The entry point of the `holecard` program."""
    _postpone_garbage_collection()
    use_ascii_fallbacks()
    with stoppable():
        sys.exit(run())
