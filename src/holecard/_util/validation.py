"""Argument checking with pydantic. Every failure becomes an `InputError` with one message.

`Checked` validates a model, `checked` a function's arguments, and `check` a single value.
"""

import functools
import inspect
import re
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, ParamSpec, TypeVar

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    TypeAdapter,
    ValidationError,
    validate_call,
)
from pydantic_core import ErrorDetails

from holecard._util.errors import InputError, short_repr

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

MAX_ROUNDS = 10**12
_CALLS = ConfigDict(arbitrary_types_allowed=True, defer_build=True)


def reject_bool(value: Any) -> Any:
    """Refuse True and False, which pydantic would accept as the numbers 1 and 0."""
    if isinstance(value, bool | np.bool_):
        raise ValueError("should be a number")
    return value


def without_none(options: dict[str, Any]) -> dict[str, Any]:
    """Return the options whose value is not None."""
    return {name: value for name, value in options.items() if value is not None}


def _parse_rounds(value: Any) -> int:
    """Read a number of rounds written as 50000, 50,000, 5e4 or 50k."""
    text = re.sub(r"(?<=\d)[,_](?=\d{3})", "", str(value).strip().lower())
    if match := re.fullmatch(r"(\d+\.?\d*(?:e\+?\d{1,2})?) ?([kmb]?)", text):
        rounds = Decimal(match[1]) * 1000 ** ["", "k", "m", "b"].index(match[2])
        if 1 <= rounds <= MAX_ROUNDS and rounds == int(rounds):
            return int(rounds)
    raise ValueError("should be a whole number from 1 to 1e12, such as 50000, 1e6 or 10M")


Integer = Annotated[int, BeforeValidator(reject_bool)]
Real = Annotated[float, BeforeValidator(reject_bool), Field(allow_inf_nan=False)]
Proportion = Annotated[Real, Field(ge=0, le=1)]
Rounds = Annotated[int, BeforeValidator(_parse_rounds)]
Seed = Annotated[Integer, Field(ge=0, lt=2**64)]
Seeds = Annotated[Integer, Field(ge=2, le=10_000)]
Workers = Annotated[Integer, Field(ge=1, le=1024)]


def checked_as(kind: Any) -> GetPydanticSchema:
    """Return `Annotated` metadata that makes pydantic validate the value as a `kind`.

    This lets an argument's annotation list every type that a caller may pass, for the benefit of
    type checkers, while pydantic converts the value to the one type `kind`.
    """
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(kind))


RoundsLike = Annotated[float | str, checked_as(Rounds)]
PathLike = Annotated[str | Path, checked_as(Path)]


def _input_error(problem: ErrorDetails, name: str) -> InputError:
    if problem["type"] == "missing":
        return InputError(f"{name} is missing.")
    reason = re.sub(r"^(Value error, |Input )", "", problem["msg"]).rstrip(".")
    if isinstance(problem.get("ctx", {}).get("error"), InputError) or not name:
        return InputError(f"{reason}.")
    return InputError(f"{name} cannot be {short_repr(problem['input'])}: it {reason}.")


class Checked(BaseModel):
    """A frozen pydantic model whose constructor raises `InputError` for an invalid field."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def __init__(self, /, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            problem = error.errors()[0]
            name = ".".join(map(str, problem["loc"]))
            if problem["type"] != "extra_forbidden":
                raise _input_error(problem, name) from None
            known = ", ".join(type(self).model_fields)
            raise InputError(
                f"There is no setting {short_repr(name)}. Choose from: {known}."
            ) from None


@functools.cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def check(name: str, value: Any, kind: Any) -> Any:
    """Validate `value` against the type `kind` with pydantic, and return it converted to that type.

    If it is invalid, raise an `InputError` whose message refers to the value as `name`.
    """
    try:
        return _adapter(kind).validate_python(value)
    except ValidationError as error:
        raise _input_error(error.errors()[0], name) from None


def checked(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Decorate a function so that its arguments are validated against its annotations."""
    signature, validated = inspect.signature(function), validate_call(config=_CALLS)(function)

    @functools.wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        signature.bind(*args, **kwargs)  # A missing or unknown argument stays a TypeError.
        try:
            return validated(*args, **kwargs)
        except ValidationError as error:
            if error.title != function.__qualname__:  # Raised inside the call.
                raise
            problem = error.errors()[0]
            place, *_ = problem["loc"]
            name = place if isinstance(place, str) else list(signature.parameters)[place]
            raise _input_error(problem, name) from None

    return call
