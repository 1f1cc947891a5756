"""`Setup`, all that a user has chosen on the page, and its form as the query of a link.

The library accepts a path wherever it accepts a learner, rules or a counting system. So everything
that comes from a browser passes through `Setup`, which allows only known names and numbers.
"""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlencode

from pydantic import AfterValidator, Field, InstanceOf

from holecard._util.errors import InputError
from holecard._util.validation import Checked, Rounds, Seed
from holecard.game.count import SYSTEMS
from holecard.game.rules import PRESETS, Rules, read_rules
from holecard.game.situations import Observe
from holecard.lab.lessons import LESSONS
from holecard.lab.limits import MAX_ROUNDS
from holecard.lab.settings import settings_of, settings_within_range
from holecard.learners.registry import LEARNERS

SEEDS = 10**9  # A browser cannot hold every seed that the library takes.
_RUN_FIELDS = "rules", "algo", "settings", "rounds", "seed", "observe"
_PRESETS = {name: read_rules(name).as_json() for name in PRESETS}
_TRACKING = "utm_", "fbclid", "gclid"  # Mail and social sites add these to a link that is shared.
_MAX_FIELDS = 60  # More than any link that the page writes.


def _one_of(names: Collection[str]) -> AfterValidator:
    def check_name(name: str) -> str:
        if name not in names:
            raise ValueError(f"should be one of {', '.join(filter(None, names))}")
        return name

    return AfterValidator(check_name)


class Setup(Checked):
    """All that a user has chosen on the laboratory's page. A link holds exactly this.

    Attributes:
        screen: The screen in view.
        rules: The game, which the three screens share.
        algo: The name of the built-in learner to train.
        settings: The learner's settings that differ from their defaults.
        rounds: The length of a training run.
        seed: The seed of a training run.
        observe: Whether the learner sees its hand's "total" or its "composition" (the cards).
        lesson: The name of the lesson that these rules and settings belong to, or "".
        system: The counting system to practise at the table, or "" for none.
        indices: Whether a counter is graded against the best index plays for the system.
        deal: The seed of the cards at the table. With None, they differ at each visit.
    """

    screen: Literal["learn", "play", "solve"] = "learn"
    rules: InstanceOf[Rules] = Rules()
    algo: Annotated[str, _one_of(LEARNERS)] = "q-learning"
    settings: dict[str, Any] = Field(default_factory=dict)
    rounds: Annotated[Rounds, Field(le=MAX_ROUNDS)] = 10_000_000
    seed: Annotated[Seed, Field(lt=SEEDS)] = 0
    observe: Observe = "total"
    lesson: Annotated[str, _one_of(["", *LESSONS])] = ""
    system: Annotated[str, _one_of(["", *SYSTEMS])] = ""
    indices: bool = False
    deal: Seed | None = None

    def changed(self, **changes: Any) -> Self:
        """Return a copy with some fields changed, or raise InputError if they are not valid.

        The lesson is dropped if the rules and the learner are no longer those of one of its runs.
        """
        setup = type(self)(**(dict(self) | changes))
        fields: dict[str, Any] = dict(setup)
        fields["settings"] = settings_within_range(setup.algo, setup.settings)
        if setup.lesson and not any(fields | run == fields for run in LESSONS[setup.lesson].runs):
            fields["lesson"] = ""
        return type(self)(**fields)

    def same_run(self, other: "Setup") -> bool:
        """Return whether `other` has the same rules, learner, settings, rounds and seed."""
        return all(getattr(self, name) == getattr(other, name) for name in _RUN_FIELDS)

    def run_name(self) -> str:
        """Describe the training run in a few words, such as "sarsa, α 0.5, seed 1"."""
        parts = [self.algo]
        for name, value in self.settings.items():
            label = settings_of(self.algo)[name].label
            parts.append(f"{label.lower() if label.isascii() else label[-1]} {value:g}")
        if self.observe == "composition":
            parts.append("sees cards")
        if self.seed:
            parts.append(f"seed {self.seed}")
        return ", ".join(parts)

    def query(self) -> str:
        """Return the query of a link that opens the page with this setup."""
        preset, changes = nearest_preset(self.rules)
        fields = {"screen": self.screen, "rules": preset, **changes}
        fields |= {"algo": self.algo, **self.settings, "rounds": self.rounds}
        fields |= self.model_dump(exclude_defaults=True, exclude={"rules", "settings"})
        return urlencode({name: _as_text(value) for name, value in fields.items()}, safe=",")


def _as_text(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, list) else str(value).lower()


def nearest_preset(rules: Rules) -> tuple[str, dict[str, Any]]:
    """Return the name of the preset that is most like `rules`, and the rules that differ."""
    fields = rules.as_json()
    changes = {
        name: {rule: value for rule, value in fields.items() if value != preset[rule]}
        for name, preset in _PRESETS.items()
    }
    return min(changes.items(), key=lambda item: len(item[1]))


def read_link(query: Mapping[str, str]) -> tuple[Setup, list[str]]:
    """Read the query of a link. Whatever is not valid in it keeps its default.

    Returns:
        The setup, and a sentence for each part of the link that was left out.
    """
    setup, problems = Setup(), []
    fields = {name: value for name, value in query.items() if not name.startswith(_TRACKING)}
    if len(fields) > _MAX_FIELDS:
        return setup, [f"It has over {_MAX_FIELDS} parts, so none was read."]

    def apply(**changes: Any) -> None:
        nonlocal setup
        try:
            setup = setup.changed(**changes)
        except InputError as error:
            problems.append(str(error))

    if lesson := LESSONS.get(fields.get("lesson", "")):
        apply(**lesson.runs[0] | ({"settings": {}} if "algo" in fields else {}))
    rules = {name: fields.pop(name) for name in Rules.model_fields if name in fields}
    if rules or "rules" in fields:
        game = {"preset": fields.pop("rules", "default")}  # In a dict, it cannot name a file.
        try:
            apply(rules=read_rules(game))
            apply(rules=read_rules(game | rules))
        except InputError as error:
            problems.append(str(error) + " None of its changes to the rules apply." * bool(rules))
    # The learner decides which settings there are, and the settings whether the lesson applies.
    if "algo" in fields:
        apply(algo=fields.pop("algo"))
    for name in sorted(fields, key=lambda name: name == "lesson"):
        if name in Setup.model_fields and name != "settings":
            apply(**{name: fields[name]})
        else:
            apply(settings=setup.settings | {name: fields[name]})
    return setup, problems
