"""Flags that several commands share, and flags that are generated from pydantic models.

A group of options is declared once, as a model whose fields have descriptions. `flags_of` makes a
flag for each field, and `with_flags` passes those that the user gave to a command as a dict:

    @with_flags(rules=RULE_FLAGS, betting=flags_of(Betting, "Bets and money"))
    def count(*, rules: Options, betting: Options, json: Json = False) -> int:
        ...  # `holecard count --decks 2 --risk 5%` gives betting == {"risk": "5%"}.

Values stay text. The public function that receives them validates them with the same model, so
Python and the command line accept the same input and give the same messages.
"""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any, TypeAlias, TypedDict, TypeVar

from cyclopts import Parameter
from pydantic import BaseModel

from holecard.game.rules import PRESETS, Rules, read_rules
from holecard.readers.layout import Layout

Command = TypeVar("Command", bound=Callable[..., Any])
Options: TypeAlias = dict[str, Any]  # The flags of one group that were given, by field name.

# Players' usual abbreviations: another name for the flag, and one for its opposite.
_ALIASES = {
    "hit_soft_17": ("--h17", "--s17"),
    "double_after_split": ("--das", "--ndas"),
    "resplit_aces": ("--rsa", "--nrsa"),
    "system": ("--tags",),
}

Json = Annotated[bool, Parameter(help="Print one JSON object and nothing else.")]
Rounds = Annotated[Any, Parameter(help="How many rounds to play, such as 50000, 1e6 or 10M.")]
Seed = Annotated[int, Parameter(help="The random seed. The same seed gives the same result.")]
Seeds = Annotated[int | None, Parameter(help="How many seeds to run.")]
Workers = Annotated[int | None, Parameter(help="How many cores to use. Default: all.")]
Out = Annotated[Path | None, Parameter(help="The folder to write. Default: a new one in runs/.")]
Force = Annotated[bool, Parameter(help="Replace other results in the --out folder.")]


def flags_of(
    model: type[BaseModel],
    group: str,
    *,
    only: Collection[str] | None = None,
    repeatable: Collection[str] = (),
    **extra: str,
) -> Any:
    """Make a command-line flag for each field of a pydantic model.

    The result is a type annotation that stands for the whole group of flags. Give it to the
    decorator `with_flags` to add them to a command.

    Args:
        model: The options. A field's description is its help text.
        group: The heading of these flags in --help.
        only: The fields to include. Default: all.
        repeatable: Flags that may be given several times, and so arrive as a list.
        extra: Flags that are not fields of the model, each with its help text.
    """
    fields = model.model_fields
    described = extra | {name: fields[name].description or "" for name in only or fields}
    flags: dict[str, Any] = {}
    for name, text in described.items():
        aliases = _ALIASES.get(name, ())
        if name in fields and fields[name].annotation in (bool, bool | None):
            opposites = f"--no-{name.replace('_', '-')}", *aliases[1:]
            flags[name] = Annotated[
                bool, Parameter(help=text, alias=aliases[:1], negative=opposites)
            ]
        else:
            kind = list[str] if name in repeatable else str
            flags[name] = Annotated[
                kind,
                Parameter(help=text, alias=aliases, allow_leading_hyphen=True, metavar="VALUE"),
            ]
    given = TypedDict("given", flags, total=False)  # type: ignore[misc]
    return Annotated[given, Parameter(name="*", group=group)]


def with_flags(**groups: Any) -> Callable[[Command], Command]:
    """Return a decorator that adds groups of command-line flags to a command's function.

    Args:
        **groups: A group of flags made by `flags_of`, under the name of one of the function's
            keyword-only parameters. That parameter receives a dict of the flags that the user gave.
    """

    def decorate(command: Command) -> Command:
        command.__annotations__ |= groups
        command.__kwdefaults__ = (command.__kwdefaults__ or {}) | {name: {} for name in groups}
        return command

    return decorate


RULES_HELP = f"A TOML file or a preset: {', '.join(PRESETS)}. The flags below override it."
RULE_FLAGS = flags_of(Rules, "Rules", rules=RULES_HELP)
LAYOUT_FLAGS = flags_of(Layout, "Layout of a table (inferred unless given)")


def rules_from(flags: Options, default: Any = None) -> Rules:
    """Build the game's `Rules` from command-line flags such as --rules, --decks and --h17.

    Args:
        flags: The rule flags that were given.
        default: The rules to start from without --rules, such as those of a saved run.
    """
    overrides = dict(flags)
    return read_rules(overrides.pop("rules", default)).replace(**overrides)
