"""The Play screen: a table with drawn cards, which drives the same `Session` as `holecard play`."""

from nicegui import ui

from holecard._util.errors import InputError
from holecard.counting.betting import format_amount
from holecard.game.actions import ACTIONS
from holecard.game.count import SYSTEMS
from holecard.lab.seat import Seat
from holecard.lab.tab import BETTING_THREAD, OTHER_THREADS, Job, Tab, in_thread
from holecard.lab.widgets import PLEASE_WAIT, Message, Select, TemplateView, box, heading
from holecard.practice.session import KEYS
from holecard.report.blocks import Note, Section
from holecard.report.formats import percent

_SYSTEM_NAMES = {"": "off"} | {name: "KO" if name == "ko" else name.title() for name in SYSTEMS}


class CountingPanel:
    """The Play screen's panel in the sidebar, which turns card counting on."""

    def __init__(self, tab: Tab) -> None:
        self._tab = tab
        with box("panel for-play", "section").props("aria-label=Counting"):
            heading("Counting")
            self._system = Select("System", _SYSTEM_NAMES, lambda name: tab.change(system=name))
            self._indices = ui.switch("With index plays").props("dense")
            self._indices.on_value_change(lambda event: tab.change(indices=event.value))
        tab.listeners.append(self._follow_setup)

    def _follow_setup(self) -> None:
        setup = self._tab.setup
        self._system.show(setup.system)
        self._indices.value, self._indices.visible = setup.indices, bool(setup.system)


class PlayScreen:
    """The Play screen: the table, the value of each choice, and the session's totals."""

    def __init__(self, tab: Tab) -> None:
        self._tab = tab
        self._seat: Seat | None = None
        self._game: object = None  # The rules and counting options that the session began with.
        self._answer: str | None = None  # The answer that is waiting to be graded.
        self._problem = Message()
        with box("columns play-columns") as self._columns:
            self._table = TemplateView().classes("table-view")
            self._table.on("answer", lambda event: self._submit(str(event.args)))
            with box("side"):
                self._choice = TemplateView().classes("card")
                self._card = TemplateView().classes("card")
                self._results = TemplateView().classes("card results")
        self._table.show_blocks([Note(PLEASE_WAIT)])
        self._dealing = Job(tab, "Dealing", self._deal, self._fail)
        tab.listeners.append(self._follow_setup)

    def _follow_setup(self) -> None:
        if self._tab.setup.screen == "play":
            self._dealing.request()

    def _submit(self, answer: str) -> None:
        if not self._dealing.busy:  # Otherwise the answer is to a question that has gone.
            self._answer = answer
            self._dealing.request()

    def _fail(self, problem: str) -> None:
        self._seat, self._game, self._columns.visible = None, None, False
        self._problem.show(problem)

    async def _deal(self) -> None:
        """Start a session if the game has changed, or else grade the answer that is waiting."""
        setup, remark = self._tab.setup, ""
        answer, self._answer = self._answer, None
        game = setup.rules, setup.system, setup.indices
        if not self._seat or game != self._game:
            if self._seat and self._seat.session.results.choices:
                remark = "The game has changed, so this is a new session."
            self._dealing.label = "Finding the bets" if setup.system else "Dealing"
            pool = BETTING_THREAD if setup.system else OTHER_THREADS
            self._seat, self._game = await in_thread(Seat.start, setup, pool=pool), game
            self._dealing.label = "Dealing"
        elif answer is not None:
            try:
                await in_thread(self._seat.answer, answer, self._tab.run)
            except InputError as error:
                if not self._seat.session.prompt:  # The game failed, and not the answer.
                    raise
                remark = str(error)
        self._problem.show()
        self._show(self._seat, remark)

    def _show(self, seat: Seat, remark: str) -> None:
        """Draw the blackjack table of `seat`, and the panels beside it.

        A `remark`, if given, is shown in place of the feedback on the player's last answer.
        """
        self._columns.visible = True
        session, run = seat.session, self._tab.run
        self._table.show(
            "table.html",
            seat=seat,
            session=session,
            remark=remark,
            actions=ACTIONS,
            keys=KEYS,
            amount=format_amount,
        )
        has_agent = bool(run and run.frame)
        self._choice.show("choice.html", choice=seat.choice, has_agent=has_agent, percent=percent)
        _, *lines = session.card.description  # The first line has the rules, as the sidebar does.
        card = [
            Section("The index plays", [Note(line)]) if line.startswith("Indices") else Note(line)
            for line in lines
        ]
        self._card.show_blocks(card, "Your strategy card: what counts as right")
        self._card.visible = session.card.system is not None
        results = [
            Section("How costs are measured", [block]) if isinstance(block, Note) else block
            for block in session.results.report()
        ]
        self._results.show_blocks(results, "This session")
        self._results.visible = session.results.choices > 0
