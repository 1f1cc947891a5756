"""The laboratory's one page: its header, the sidebar of controls, and the three screens."""

from typing import Any

from nicegui import Client, run, ui
from starlette.requests import Request

from holecard.lab.learn import LearnScreen
from holecard.lab.learner_panel import LearnerPanel
from holecard.lab.limits import MAX_TABS
from holecard.lab.link import read_link
from holecard.lab.play import CountingPanel, PlayScreen
from holecard.lab.rules_panel import RulesPanel
from holecard.lab.solve import SolveScreen
from holecard.lab.tab import Tab
from holecard.lab.widgets import Message, box, button
from holecard.report.html import render_template

SCREENS = {"learn": LearnScreen, "play": PlayScreen, "solve": SolveScreen}
_STATUS_SECONDS = 0.2
_COPY_LINK = """() => navigator.clipboard
    ? navigator.clipboard.writeText(location.href).then(() => Quasar.Notify.create("Link copied"))
    : prompt("Copy this link", location.href)"""

_open_tabs: set[str] = set()


async def build_page(request: Request, client: Client) -> None:
    """Build the page for a new tab, as its link describes it."""
    ui.add_head_html(render_template("lab/templates/head.html"))
    if len(_open_tabs) >= MAX_TABS:
        Message().show(f"The laboratory serves {MAX_TABS} tabs at once. Close one, and reload.")
        return
    _open_tabs.add(client.id)
    client.on_delete(lambda: _open_tabs.discard(client.id))
    # Checking a learner's settings imports the learner, which can take seconds.
    link = await run.io_bound(read_link, request.query_params)
    if link is None:  # The server is stopping.
        return
    setup, problems = link
    tab = Tab(client, setup)

    with box("lab") as root:
        _add_header(tab)
        with box("sidebar", "aside").props("aria-label=Controls"):
            RulesPanel(tab)
            LearnerPanel(tab)
            CountingPanel(tab)
        with box("screens"):
            bad_link = Message()
            for name, screen in SCREENS.items():
                with box(f"screen for-{name}").props(f"role=tabpanel aria-label={name.title()}"):
                    screen(tab)

    def follow_setup() -> None:
        if root.props.get("data-screen") != tab.setup.screen:
            root.props["data-screen"] = tab.setup.screen
            client.run_javascript(f"unfoldControls('{tab.setup.screen}')")
        bad_link.show()

    tab.listeners.append(follow_setup)
    tab.notify()
    if problems:
        tab.show_link()
        bad_link.show(f"Part of this link was left out. {' '.join(problems)}")


def _add_screen_tabs(tab: Tab) -> None:
    """Add the tabs that choose a screen. The browser's Back button returns to the one before."""
    with ui.tabs().props("no-caps dense shrink") as tabs:
        for name in SCREENS:
            ui.tab(name, name.title())
    tabs.value = tab.setup.screen

    def open_screen(name: Any) -> None:
        if name != tab.setup.screen:
            tab.client.run_javascript("history.pushState(null, '')")
            tab.change(screen=name)

    def return_to_screen(name: Any) -> None:
        tab.change(screen=name)
        tabs.value = name

    tabs.on_value_change(lambda event: open_screen(event.value))
    ui.on("history", lambda event: return_to_screen(event.args))


def _add_header(tab: Tab) -> None:
    with box("header", "header"):
        with box("brand", "h1"):
            ui.label("holecard")
            ui.label("lab")
        _add_screen_tabs(tab)
        status = ui.label().classes("status").props("role=status")
        copy = button("Copy link", "link").classes("quiet").props("aria-label='Copy link'")
        copy.on("click", js_handler=_COPY_LINK)
        theme = button("", "contrast").classes("quiet").props("aria-label='Light or dark'")
        theme.on("click", js_handler="() => Quasar.Dark.toggle()")

    def show_status() -> None:
        activity = tab.activity
        status.text = f"{activity}…" if activity else ""

    ui.timer(_STATUS_SECONDS, show_status)
