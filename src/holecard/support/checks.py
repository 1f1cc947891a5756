"""Checked input. Every refusal is an `InputError` with one readable message."""

import functools
import inspect
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Annotated, Any, ParamSpec, TypeVar, get_type_hints

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
)

from holecard.support.errors import InputError, brief

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

MAX_ROUNDS = 10**12
_KEYWORDS = inspect.Parameter.VAR_KEYWORD


def number(value: Any) -> Any:
    """Pydantic would read True as 1."""
    if isinstance(value, bool | np.bool_):
        raise ValueError("should be a number")
    return value


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were not left at None."""
    return {name: value for name, value in options.items() if value is not None}


def _rounds(value: Any) -> int:
    text = re.sub(r"(?<=\d)[,_](?=\d{3})", "", str(value).strip().lower())
    if match := re.fullmatch(r"(\d+\.?\d*(?:e\+?\d{1,2})?) ?([kmb]?)", text):
        rounds = Decimal(match[1]) * 1000 ** ["", "k", "m", "b"].index(match[2])
        if 1 <= rounds <= MAX_ROUNDS and rounds == int(rounds):
            return int(rounds)
    raise ValueError("should be a whole number from 1 to 1e12, such as 50000, 1e6 or 10M")


Whole = Annotated[int, BeforeValidator(number)]
Real = Annotated[float, BeforeValidator(number), Field(allow_inf_nan=False)]
Share = Annotated[Real, Field(ge=0, le=1)]
Rounds = Annotated[int, BeforeValidator(_rounds)]
Seed = Annotated[Whole, Field(ge=0, lt=2**64)]
Seeds = Annotated[Whole, Field(ge=2, le=10_000)]
Workers = Annotated[Whole, Field(ge=1, le=1024)]


def _refusal(error: ValidationError, subject: str, known: list[str]) -> InputError:
    problem = error.errors()[0]
    name = ".".join(filter(None, [subject, *map(str, problem["loc"])]))
    if problem["type"] == "extra_forbidden":
        return InputError(f"There is no setting {brief(name)}. Choose from: {', '.join(known)}.")
    if problem["type"] == "missing":
        return InputError(f"{name} is missing.")
    reason = re.sub(r"^(Value error, |Input )", "", problem["msg"]).rstrip(".")
    if isinstance(problem.get("ctx", {}).get("error"), InputError) or not name:
        return InputError(f"{reason}.")
    return InputError(f"{name} cannot be {brief(problem['input'])}: it {reason}.")


class Checked(BaseModel):
    """A frozen model whose constructor raises `InputError`."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def __init__(self, /, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            raise _refusal(error, "", list(type(self).model_fields)) from None


@functools.cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(
        tuple[kind], config=ConfigDict(arbitrary_types_allowed=True)
    )  # Wrapped, because a model by itself would refuse the config.


def check(name: str, value: Any, kind: Any) -> Any:
    """`value` as a `kind`, or an `InputError` that calls it `name`."""
    try:
        return _adapter(kind).validate_python((value,))[0]
    except ValidationError as error:
        problem = _refusal(error, name, [])
        raise InputError(re.sub(rf"^{re.escape(name)}\S*", name, str(problem))) from None


def checked(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Check and convert a public function's arguments by their annotations."""
    signature = inspect.signature(function)
    hints = functools.cache(lambda: get_type_hints(function, include_extras=True))

    @functools.wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        for name, value in bound.arguments.items():
            if name in hints() and signature.parameters[name].kind is not _KEYWORDS:
                bound.arguments[name] = check(name, value, hints()[name])
        return function(*bound.args, **bound.kwargs)

    return call
