"""Controls and containers that the laboratory's screens share."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from nicegui import ui

from holecard.report.blocks import Block
from holecard.report.html import render_template

PLEASE_WAIT = (
    "One moment. The first time, holecard compiles for this computer, which takes a while."
)
_LONGEST_MESSAGE = 4000  # Characters.


class TemplateView(ui.element, component="live.js"):
    """A page element that shows a template from `lab/templates`, in which all text is escaped.

    A new rendering changes only what differs in the browser, so focus and clicks survive it. The
    element emits the event `answer` for a button or form that has `data-answer`, and `cell` for a
    cell of a strategy chart.
    """

    def show(self, template: str, **content: Any) -> None:
        """Fill in a template, such as "curves.html", and show the result."""
        self.props["markup"] = render_template(f"lab/templates/{template}", **content)

    def show_blocks(self, blocks: Iterable[Block | None], title: str = "") -> None:
        """Show the blocks of a report as the saved pages do, but with sections folded."""
        self.show("blocks.html", title=title, content=filter(None, blocks))


class Message(ui.label):
    """A line of plain text that is hidden while it is empty, and is announced when it changes.

    Args:
        tone: "bad" for a problem, shown in red, or "good" for a confirmation, shown in green.
    """

    def __init__(self, tone: str = "bad") -> None:
        super().__init__()
        self.classes(f"message {tone}").props(f"role={'alert' if tone == 'bad' else 'status'}")

    def show(self, text: str = "") -> None:
        """Show the text, or with no text hide the message."""
        self.text = text if len(text) <= _LONGEST_MESSAGE else f"{text[:_LONGEST_MESSAGE]}…"


class Select(ui.select):
    """A labelled drop-down list that, unlike NiceGUI's, reports only changes made by the user.

    Args:
        label: Its name.
        options: The text to show for each value.
        on_pick: Called with the value when the user picks another.
    """

    def __init__(
        self, label: str, options: Mapping[Any, str], on_pick: Callable[[Any], object]
    ) -> None:
        super().__init__(dict(options), label=label)
        self.props("dense outlined options-dense behavior=menu")
        self._usual, self._shown = dict(options), None
        self.on_value_change(lambda event: self._picked(event.value, on_pick))

    def _picked(self, value: Any, on_pick: Callable[[Any], object]) -> object:
        if value is None or value == self._shown:
            return None
        self._shown = value
        return on_pick(value)

    def show(self, value: Any, label: str = "") -> None:
        """Select `value`. If it is not among the options, offer it for now under `label`."""
        self._shown = value
        options = self._usual | {value: self._usual.get(value, label or str(value))}
        if options != self.options:
            self.set_options(options, value=value)
        self.value = value


class Slider(ui.element):
    """A labelled slider that stops at given values, which need not be evenly spaced.

    Args:
        label: Its name.
        stops: The values, from left to right. None, for a default, may come first.
        as_text: Formats a value.
        on_pick: Called with the value when the user moves the slider.
    """

    def __init__(
        self,
        label: str,
        stops: Sequence[float | None],
        as_text: Callable[[Any], str],
        on_pick: Callable[[Any], object],
    ) -> None:
        super().__init__()
        self._stops, self._as_text, self._shown = list(stops), as_text, stops[0]
        with self.classes("slider"):
            ui.label(label)
            self._readout = ui.label().classes("slider-value")
            self._slider = ui.slider(min=0, max=len(stops) - 1, value=0).props("dense")
        self._slider.props["aria-label"] = label
        self._slider.on_value_change(lambda event: self._moved(event.value, on_pick))

    def _moved(self, position: float, on_pick: Callable[[Any], object]) -> None:
        if (value := self._stops[int(position)]) != self._shown:
            on_pick(value)

    def show(self, value: float | None) -> None:
        """Move the slider to `value`. A value that came from a link may become a new stop."""
        if value not in self._stops:
            self._stops.append(value)
            self._stops.sort(key=lambda stop: -1 if stop is None else stop)
            self._slider.max = len(self._stops) - 1
        self._shown, self._slider.value = value, self._stops.index(value)
        self._readout.text = self._slider.props["aria-valuetext"] = self._as_text(value)


def button(text: str, icon: str | None, on_click: Callable[..., Any] | None = None) -> ui.button:
    """Add a button in the laboratory's style. `icon` is the name of a Material icon."""
    return ui.button(text, icon=icon, on_click=on_click, color=None).props("no-caps flat no-wrap")


def box(classes: str, tag: str = "div") -> ui.element:
    """Add an HTML element `tag` with these CSS classes, to hold the elements of a `with` block."""
    return ui.element(tag).classes(classes)


def heading(text: str) -> None:
    """Add the heading of a panel."""
    with ui.element("h2"):
        ui.label(text)


@contextmanager
def folded(title: str, open_on: str = "") -> Iterator[None]:
    """Put the elements of a `with` block under a heading that unfolds them when clicked.

    Args:
        title: The heading.
        open_on: The screen, such as "solve", on which it starts unfolded if there is room.
    """
    with box("fold", "details") as details:
        if open_on:
            details.props["data-open-on"] = open_on
        with ui.element("summary"):
            ui.label(title)
        with box("controls"):
            yield
