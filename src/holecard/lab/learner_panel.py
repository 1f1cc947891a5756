"""The Learn screen's panel in the sidebar: the learner, and a slider for each of its settings."""

from functools import partial
from typing import Any

from nicegui import ui

from holecard._util.errors import InputError
from holecard.lab.limits import MAX_ROUNDS, MAX_RUNS
from holecard.lab.settings import settings_of
from holecard.lab.tab import Job, Tab, in_thread
from holecard.lab.widgets import Message, Select, Slider, box, folded, heading
from holecard.learners.registry import LEARNERS

_ROUNDS = [digit * 10**power for power in range(3, 12) for digit in (1, 2, 5)]
_OBSERVATIONS = {"total": "its total", "composition": "its cards"}


class LearnerPanel:
    """The controls that say what the next training run will be."""

    def __init__(self, tab: Tab) -> None:
        self._tab = tab
        self._sliders: dict[str, Slider] = {}
        self._sliders_for = ""  # The name of the learner whose sliders are shown.
        with box("panel for-learn", "section").props("aria-label=Learner"):
            heading("Learner")
            names = {name: name for name in LEARNERS}
            self._algo = Select("Algorithm", names, lambda _: self._loading.request())
            self._problem = Message()
            with folded("Settings", open_on="learn"):
                self._settings = box("sliders")
                stops = [rounds for rounds in _ROUNDS if rounds <= MAX_ROUNDS]
                self._rounds = Slider("Rounds", stops, "{:,}".format, partial(self._set, "rounds"))
                self._observe = Select("It sees", _OBSERVATIONS, partial(self._set, "observe"))
                self._seed = ui.number("Seed", min=0, step=1).props("dense outlined")
                self._seed.on_value_change(lambda event: self._set("seed", event.value or 0))
                limits = f"Up to {MAX_ROUNDS:,} rounds a run, and {MAX_RUNS} runs at once."
                ui.label(limits).classes("hint")
        self._loading = Job(tab, "Loading", self._load_learner, self._refuse_learner)
        tab.listeners.append(self._follow_setup)

    def _follow_setup(self) -> None:
        setup = self._tab.setup
        if setup.algo != self._sliders_for:
            self._algo.show(setup.algo)
            self._add_sliders(setup.algo)
        for name, setting in settings_of(setup.algo).items():
            self._sliders[name].show(setup.settings.get(name, setting.default))
        self._rounds.show(setup.rounds)
        self._observe.show(setup.observe)
        if setup.seed != (self._seed.value or 0) or not self._sliders_for:
            self._seed.value = setup.seed
        self._sliders_for = setup.algo

    def _add_sliders(self, algo: str) -> None:
        with self._settings.clear():
            self._sliders = {
                name: Slider(
                    label,
                    [None, *stops] if default is None else stops,
                    lambda value: "automatic" if value is None else f"{value:g}",
                    partial(self._set_setting, name),
                )
                for name, (label, default, stops) in settings_of(algo).items()
            }

    def _set(self, field: str, value: Any) -> None:
        try:
            self._tab.change(**{field: value})
            self._problem.show()
        except InputError as error:
            self._problem.show(str(error))

    def _set_setting(self, name: str, value: float | None) -> None:
        self._set("settings", self._tab.setup.settings | {name: value})

    async def _load_learner(self) -> None:
        algo = self._algo.value
        await in_thread(settings_of, algo)
        if algo == self._algo.value != self._tab.setup.algo:
            self._problem.show()
            self._tab.change(algo=algo, settings={})

    def _refuse_learner(self, problem: str) -> None:
        self._problem.show(problem)
        self._algo.show(self._tab.setup.algo)
