"""The state of one browser tab, and the threads that do its slow work.

One event loop serves every tab, so nothing slow may run on it. A screen puts its slow work in a
`Job`, whose coroutine hands the computing to a thread with `in_thread`.
"""

import asyncio
import json
import logging
import math
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any, TypeVar

from nicegui import Client, background_tasks
from numba.core import event

from holecard._util.errors import InputError
from holecard.lab.limits import MAX_RUNS
from holecard.lab.link import Setup
from holecard.lab.live_run import LiveRun

Result = TypeVar("Result")

_COMPILE_GAP = 0.5  # Seconds. A shorter pause between two functions still counts as compiling.


class CompileWatcher(event.Listener):  # type: ignore[misc]
    """A Numba event listener that knows whether any thread is compiling, for the page to say so."""

    def __init__(self) -> None:
        self._depth, self._last_end = 0, -math.inf

    def on_start(self, _: Any) -> None:
        """Note that Numba has begun to compile a function."""
        abandon_if_stopping()
        self._depth += 1

    def on_end(self, _: Any) -> None:
        """Note that Numba has finished compiling a function."""
        self._depth, self._last_end = self._depth - 1, time.monotonic()

    @property
    def active(self) -> bool:
        """Whether Numba is compiling now."""
        return self._depth > 0 or time.monotonic() < self._last_end + _COMPILE_GAP


COMPILER = CompileWatcher()
# Work that takes seconds has threads of its own, so that no click in any tab waits behind it.
TRAINING_THREADS, OTHER_THREADS = ThreadPoolExecutor(MAX_RUNS), ThreadPoolExecutor(4)
# With one thread, tabs that ask for the same bets at once find the first tab's result cached.
BETTING_THREAD = ThreadPoolExecutor(1)
STOPPING = threading.Event()


def abandon_if_stopping(*_: object) -> None:
    """Raise `CancelledError` if the server is stopping. Long work calls this to end promptly."""
    if STOPPING.is_set():
        raise CancelledError


async def in_thread(
    function: Callable[..., Result], *arguments: Any, pool: ThreadPoolExecutor = OTHER_THREADS
) -> Result:
    """Call a slow function on one of the threads of `pool`, and return its result."""
    return await asyncio.get_running_loop().run_in_executor(pool, function, *arguments)


class Tab:
    """What the screens of one browser tab share.

    Attributes:
        client: NiceGUI's connection to the tab.
        setup: The user's choices. Change them with `change`.
        run: The training run on the Learn screen, whose agent the Play screen consults.
        listeners: Functions to call when the setup has changed.
        jobs: The tab's slow work.
    """

    def __init__(self, client: Client, setup: Setup) -> None:
        self.client, self.setup = client, setup
        self.run: LiveRun | None = None
        self.listeners: list[Callable[[], None]] = []
        self.jobs: list[Job] = []

    def change(self, **changes: Any) -> None:
        """Change some of the user's choices, and update the link, the panels and the screens.

        Args:
            **changes: New values for fields of `Setup`.

        Raises:
            InputError: A value is not valid. Nothing has changed.
        """
        setup = self.setup.changed(**changes)
        if setup != self.setup:
            self.setup = setup
            self.show_link()
            self.notify()

    def show_link(self) -> None:
        """Put the link that holds the present setup in the browser's address bar."""
        link = json.dumps(f"?{self.setup.query()}")
        self.client.run_javascript(f"history.replaceState(null, '', {link})")

    def notify(self) -> None:
        """Have every panel and screen bring itself up to date with the setup."""
        for listener in self.listeners:
            listener()

    @property
    def activity(self) -> str:
        """What the server is doing for this tab, such as "Training", or "" if nothing."""
        doing = next((job.label for job in self.jobs if job.busy and job.label), "")
        return "Compiling" if doing and COMPILER.active else doing


class Job:
    """Slow work for one tab, which runs again whenever it is requested, and never twice at once.

    Any number of requests that arrive while it runs lead to one more run. So work cannot pile up,
    and the last run sees the user's latest choices.

    Args:
        tab: The tab. Once it is closed, the job does not run again.
        label: What the page says while the job runs, such as "Solving".
        work: The coroutine function that does the work and shows the result.
        show_problem: Shows a message to the user if the work fails.
    """

    def __init__(
        self,
        tab: Tab,
        label: str,
        work: Callable[[], Awaitable[None]],
        show_problem: Callable[[str], None],
    ) -> None:
        self.label, self.busy, self._requested = label, False, False
        self._client, self._work, self._show_problem = tab.client, work, show_problem
        tab.jobs.append(self)

    def request(self) -> None:
        """Start the job in the background or, if it is running, have it run once more."""
        self._requested = True
        if not self.busy:
            self.busy = True
            background_tasks.create(self._run(), name=self.label)

    async def _run(self) -> None:
        await self._client.connected()  # A request that no browser follows up costs no work.
        while self._requested and not self._client.is_deleted:
            self._requested = False
            try:
                with self._client:
                    await self._work()
            except InputError as error:
                self._show_problem(str(error))
            except Exception:
                if not self._client.is_deleted:  # If it is, its elements refused to be updated.
                    logging.getLogger(__name__).exception("The laboratory met an error.")
                    self._show_problem("That failed. The server's terminal has the details.")
        self.busy = False
