"""The panel of rules that the three screens share: presets, and a control for each rule."""

import re
from functools import partial
from typing import Any, get_args

from nicegui import ui

from holecard._util.errors import InputError
from holecard.game.rules import DECKS, MAX_DECKS, MAX_HANDS, PRESETS, Rules, read_rules
from holecard.lab.link import nearest_preset
from holecard.lab.tab import Tab
from holecard.lab.widgets import Message, Select, box, folded, heading

_PRESET_NAMES = {
    "default": "Six-deck casino",
    "vegas-strip": "Vegas Strip",
    "single-deck": "Single deck",
    "european": "European",
    "spanish-21": "Spanish 21",
    "tutorial": "The tutorial's game",
    "perez-uribe": "Pérez-Uribe's game",
    "gymnasium": "Gymnasium (hit or stand)",
}
_COMMON = {  # The rules in which casinos usually differ, with their labels.
    "decks": "Decks",
    "blackjack_pays": "Natural pays",
    "double_on": "Double on",
    "surrender": "Surrender",
    "max_hands": "Split to",
    "penetration": "Shoe dealt",
    "hit_soft_17": "Dealer hits soft 17",
    "double_after_split": "Double after split",
    "peek": "Dealer peeks",
    "resplit_aces": "Resplit aces",
    "hit_split_aces": "Hit split aces",
}
_LABELS = {name: name.replace("_", " ").capitalize() for name in Rules.model_fields} | _COMMON
_OPTIONS: dict[str, dict[Any, str]] = {  # The values to offer, where a rule's type does not do.
    "natural": {
        "casino": "as in a casino",
        "ordinary": "an ordinary 21",
        "sab": "wins even money",
        "bonus": "paid extra if it wins",
    },
    "decks": {decks: str(decks) for decks in (1, 2, 3, 4, 5, 6, 8, MAX_DECKS)}
    | {"inf": "infinite"},
    "blackjack_pays": {2.0: "2 to 1", 1.5: "3 to 2", 1.4: "7 to 5", 1.2: "6 to 5", 1.0: "1 to 1"},
    "max_hands": {1: "no split"} | {hands: f"{hands} hands" for hands in range(2, MAX_HANDS + 1)},
    "penetration": {share / 100: f"{share}%" for share in (0, 50, 60, 67, 75, 83, 90)},
    "charlie": {0: "none"} | {cards: f"{cards} cards" for cards in range(4, 10)},
    "dealer_stands_on": {total: str(total) for total in range(14, 20)},
    "deck": {name: name for name in DECKS},
}


def rules_name(rules: Rules) -> str:
    """Name a game briefly, such as "Vegas Strip" or, if it is no preset, "Vegas Strip, changed"."""
    preset, changes = nearest_preset(rules)
    return _PRESET_NAMES.get(preset, preset) + ", changed" * bool(changes)


def _options(name: str) -> dict[Any, str]:
    """Return the values that the control for the rule `name` offers, with their labels."""
    kind = Rules.model_fields[name].annotation
    values = (False, True) if kind is bool else get_args(kind)
    return _OPTIONS.get(name) or {value: str(value) for value in values}


def has_effect(name: str, rules: Rules) -> bool:
    """Return whether the rule `name` matters in the game `rules`, so that the panel can say so.

    For example, `double_after_split` does not if there are no splits. A game's description has
    every rule that affects it, so a rule matters if another value would change the description.
    """
    try:
        return any(str(rules.replace(**{name: value})) != str(rules) for value in _options(name))
    except InputError:  # Its control stays as it is, and explains the contradiction when used.
        return True


class RulesPanel:
    """The controls for the rules of the game.

    While the controls contradict each other, the panel says why and the last valid rules apply.
    """

    def __init__(self, tab: Tab) -> None:
        self._tab = tab
        self._rules: Rules | None = None  # The valid rules that the controls last showed.
        self._draft: dict[str, Any] = {}  # What the controls show now.
        self._controls: dict[str, Select | ui.switch] = {}
        with box("panel rules", "section").props("aria-label=Rules"):
            heading("Rules")
            presets = {name: _PRESET_NAMES.get(name, name) for name in PRESETS}
            self._preset = Select("Preset", presets, self._use_preset)
            self._problem = Message()
            self._words = ui.label().classes("hint rules-in-words for-play")
            with folded("Change the rules", open_on="solve"):
                for name in _COMMON:
                    self._add_control(name)
                self._without_effect = ui.label().classes("hint")
                with folded("Unusual rules"):
                    for name in _LABELS:
                        if name not in _COMMON:
                            self._add_control(name)
        tab.listeners.append(self._follow_setup)

    def _add_control(self, name: str) -> None:
        field, edit = Rules.model_fields[name], partial(self._edit, name)
        control: Select | ui.switch
        if field.annotation is bool:
            control = ui.switch(_LABELS[name], on_change=lambda event: edit(event.value))
            control.props("dense")
        else:
            control = Select(_LABELS[name], _options(name), edit)
        control.props["title"] = field.description
        self._controls[name] = control

    def _follow_setup(self) -> None:
        if self._tab.setup.rules != self._rules:
            self._show(self._tab.setup.rules)

    def _show(self, rules: Rules) -> None:
        self._rules, self._draft = rules, rules.as_json()
        if isinstance(self._draft["deck"], list):
            self._draft["deck"] = ",".join(map(str, rules.deck))
        unused = [name for name in _COMMON if not has_effect(name, rules)]
        labels = ", ".join(_LABELS[name] for name in unused)
        self._without_effect.text = f"No effect in this game: {labels}."
        self._without_effect.visible = bool(unused)
        for name, control in self._controls.items():
            control.props["data-unused"] = str(name in unused).lower()
            value = self._draft[name]
            if isinstance(control, Select):
                control.show(value, f"{value:.0%}" if name == "penetration" else "")
            else:
                control.value = value
        preset, changes = nearest_preset(rules)
        self._preset.show("changed" if changes else preset, rules_name(rules))
        self._words.text = self._preset.props["title"] = f"{str(rules).capitalize()}."
        self._problem.show()

    def _use_preset(self, preset: str) -> None:
        if preset in PRESETS:
            self._use(read_rules(preset))

    def _use(self, rules: Rules) -> None:
        self._show(rules)
        self._tab.change(rules=rules)

    def _edit(self, name: str, value: Any) -> None:
        if value == self._draft[name]:
            return
        self._draft[name] = value
        try:
            self._use(Rules(**self._draft))
        except InputError as error:
            self._problem.show(f"{_with_labels(str(error))} Until then, the last rules apply.")
            self._preset.show("changed", "Not a valid game")


def _with_labels(message: str) -> str:
    """Replace the names of rules in an error message, such as `max_hands`, with their labels."""

    def label(name: re.Match[str]) -> str:
        return f"“{_LABELS[name[0]]}”" if name[0] in _LABELS else name[0]

    return re.sub(r"\w+_\w+|^\w+", label, message)
