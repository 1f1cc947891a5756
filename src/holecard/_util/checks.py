"""Checked input. Every refusal is an `InputError` with one readable message."""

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

from holecard._util.errors import InputError, brief

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

MAX_ROUNDS = 10**12
_CALLS = ConfigDict(arbitrary_types_allowed=True, defer_build=True)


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


def checked_as(kind: Any) -> GetPydanticSchema:
    """For an annotation that lists what a caller may give: that is converted to a `kind`."""
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(kind))


RoundsLike = Annotated[float | str, checked_as(Rounds)]
PathLike = Annotated[str | Path, checked_as(Path)]


def _refusal(problem: ErrorDetails, name: str) -> InputError:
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
            problem = error.errors()[0]
            name = ".".join(map(str, problem["loc"]))
            if problem["type"] != "extra_forbidden":
                raise _refusal(problem, name) from None
            known = ", ".join(type(self).model_fields)
            raise InputError(f"There is no setting {brief(name)}. Choose from: {known}.") from None


@functools.cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def check(name: str, value: Any, kind: Any) -> Any:
    """`value` as a `kind`, or an `InputError` that calls it `name`."""
    try:
        return _adapter(kind).validate_python(value)
    except ValidationError as error:
        raise _refusal(error.errors()[0], name) from None


def checked(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Pydantic's `validate_call`, refusing with an `InputError`."""
    signature, validated = inspect.signature(function), validate_call(config=_CALLS)(function)

    @functools.wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        signature.bind(*args, **kwargs)  # A call of the wrong shape is a TypeError, as ever.
        try:
            return validated(*args, **kwargs)
        except ValidationError as error:
            if error.title != function.__qualname__:  # From a user's own code.
                raise
            problem = error.errors()[0]
            place, *_ = problem["loc"]
            name = place if isinstance(place, str) else list(signature.parameters)[place]
            raise _refusal(problem, name) from None

    return call
