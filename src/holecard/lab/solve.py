"""The Solve screen: basic strategy and the house edge, and the exact score of an uploaded file."""

from typing import NamedTuple

from nicegui import ui
from nicegui.events import MultiUploadEventArguments

from holecard._util.errors import InputError
from holecard.exact.score import chart_against_basic, mistakes_note, mistakes_table, score_verdict
from holecard.game.rules import Rules
from holecard.lab.chart import ChartView
from holecard.lab.limits import MAX_UPLOAD_BYTES, MAX_UPLOAD_FILES, UPLOAD_LIMIT
from holecard.lab.live_run import AgentValues
from holecard.lab.rules_panel import rules_name
from holecard.lab.tab import Job, Tab, in_thread
from holecard.lab.upload import Upload
from holecard.lab.widgets import Message, TemplateView, box, button, folded
from holecard.readers.layout import Layout
from holecard.report.blocks import Block, ChartGrid, Note
from holecard.report.formats import REGRET_DEFINITION, decimal
from holecard.solving.solve import solve

# The fields of `Layout`. They are labelled as flags, which is how the readers' messages name them.
_LAYOUT_EXAMPLES = {
    "state": "total,upcard,soft",
    "actions": "stand,hit",
    "ace": "1 or 11",
    "first_total": "12",
    "first_upcard": "1 or 2",
    "unit": "100",
}
_DROP_ZONE = f"""
    <div class="drop">
      <q-btn flat no-caps no-wrap icon="upload_file" label="Score a file" @click="props.pickFiles">
        <q-uploader-add-trigger />
      </q-btn>
      <span>Or drop in a chart or a Q table: CSV, Excel, JSON or NumPy, up to {UPLOAD_LIMIT}.</span>
    </div>
"""


class _Solved(NamedTuple):
    """A game's chart of basic strategy, and the EV of that chart and of optimal play, in bets."""

    chart: ChartGrid
    basic_ev: float
    optimal_ev: float


class _Scored(NamedTuple):
    """The exact score of an upload, ready to show.

    Attributes:
        rules: The game that it was scored in, which may not be the one in the panel of rules.
        chart: Its strategy chart, with the differences from basic strategy marked.
        learned: Its action values, if it is a Q table.
        summary: Its EV and regret, and how the file was understood.
        mistakes: The table of its costliest mistakes, with notes.
    """

    rules: Rules
    chart: ChartGrid
    learned: AgentValues | None
    summary: list[Block]
    mistakes: list[Block]


class SolveScreen:
    """The Solve screen: the house edge, the chart, and the zone in which to drop a file."""

    def __init__(self, tab: Tab) -> None:
        self._tab = tab
        self._upload: Upload | None = None
        self._scored: _Scored | None = None
        self._rules: Rules | None = None  # The rules whose house edge is shown.
        self._basic_ev = 0.0

        self._edge = TemplateView().classes("edge").props("aria-live=polite")
        self._problem = Message()
        with box("columns"):
            self._chart = ChartView(tab, self._problem.show)
            with box("side"):
                with box("card upload"):
                    self._add_drop_zone()
                self._chart.add_card("Click a cell for the exact value of each action.")
        self._mistakes = TemplateView().classes("card mistakes")

        self._solving = Job(tab, "Solving", self._solve, self._problem.show)
        tab.listeners.append(self._follow_setup)

    def _add_drop_zone(self) -> None:
        zone = ui.upload(
            multiple=True,
            max_file_size=MAX_UPLOAD_BYTES,
            auto_upload=True,
            on_multi_upload=self._receive,
            on_rejected=self._refuse_size,
        )
        zone.props("flat").add_slot("header", _DROP_ZONE)
        zone.on("failed", self._refuse_size, args=[])
        zone.on("finish", zone.reset, args=[])  # Otherwise it would refuse the same file again.
        self._refusal = Message()
        self._summary = TemplateView().props("aria-live=polite")
        with box("file-options") as self._file_options:
            self._own_rules = button("Use its game", None, self._use_own_rules)
            button("Remove the file", "close", lambda: self._use(None))
            with folded("Say how the table is laid out"):
                self._layout = {
                    name: ui.input(f"--{name.replace('_', '-')}", placeholder=example)
                    for name, example in _LAYOUT_EXAMPLES.items()
                }
                for field in self._layout.values():
                    field.props("dense outlined stack-label maxlength=200 debounce=600")
                    field.on_value_change(lambda: self._solving.request())
        self._file_options.visible = False

    def _follow_setup(self) -> None:
        if self._tab.setup.screen == "solve" and self._tab.setup.rules != self._rules:
            self._solving.request()

    async def _receive(self, event: MultiUploadEventArguments) -> None:
        if len(event.files) > MAX_UPLOAD_FILES:
            self._refuse_size()
        else:
            self._use(Upload(*[(file.name, await file.read()) for file in event.files]))

    def _use(self, upload: Upload | None) -> None:
        self._upload = upload
        for field in self._layout.values():
            field.value = ""
        self._refusal.show()
        self._solving.request()

    def _refuse_size(self) -> None:
        limits = f"up to {MAX_UPLOAD_FILES} files, of at most {UPLOAD_LIMIT} in all"
        self._refusal.show(f"That was not uploaded. Give {limits}.")

    def _use_own_rules(self) -> None:
        if self._scored:
            self._tab.change(rules=self._scored.rules)

    async def _solve(self) -> None:
        """Show the house edge, and the score and chart of the upload or else basic strategy."""
        rules, upload = self._tab.setup.rules, self._upload
        solved = await in_thread(_solve, rules)
        self._problem.show()
        if rules != self._rules:
            change = solved.basic_ev - self._basic_ev if self._rules else 0
            self._rules, self._basic_ev = rules, solved.basic_ev
            words = rules.describe(cut_card=False)
            self._edge.show("edge.html", solved=solved, change=change, rules=words, decimal=decimal)

        self._scored = scored = await self._score(upload, rules) if upload else None
        self._file_options.visible = upload is not None
        self._own_rules.visible = scored is not None and scored.rules != rules
        self._summary.show_blocks(scored.summary if scored else [])
        self._mistakes.visible = scored is not None
        if upload and scored:
            self._mistakes.show_blocks(scored.mistakes, "Its mistakes")
            title = f"{upload.name} in {rules_name(scored.rules)}"
            self._chart.show(scored.chart, scored.rules, scored.learned, title)
        else:
            self._chart.show(solved.chart, rules, title="Basic strategy")

    async def _score(self, upload: Upload, rules: Rules) -> _Scored | None:
        """Score the uploaded file, or show why it is refused and return None."""
        try:
            layout = Layout(**{name: field.value or None for name, field in self._layout.items()})
            scored = await in_thread(_score, upload, layout, rules)
        except InputError as error:
            self._refusal.show(str(error))
            return None
        self._refusal.show()
        return scored


def _solve(rules: Rules) -> _Solved:
    solution = solve(rules)
    chart = next(block for block in solution.report() if isinstance(block, ChartGrid))
    return _Solved(chart, solution.basic_ev, solution.optimal_ev)


def _score(upload: Upload, layout: Layout, rules: Rules) -> _Scored:
    score = upload.score(layout, rules)
    chart = chart_against_basic(solve(score.rules), score.strategy, score.chart)
    learned = AgentValues(*score.estimates, heading="Its Q") if score.estimates else None
    summary: list[Block] = [score_verdict(score, upload.name), Note(score.read_as)]
    mistakes: list[Block] = [mistakes_table(score), mistakes_note(score), Note(REGRET_DEFINITION)]
    return _Scored(score.rules, chart, learned, summary, mistakes)
