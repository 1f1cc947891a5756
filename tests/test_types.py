"""What an editor shows of the public names. See also ordinary_calls.py."""

import ast
import inspect
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_overloads, get_type_hints

import pytest
from pydantic import TypeAdapter, ValidationError

import holecard
from holecard._util.validation import checked
from holecard.agents.environments import RulesOrEnv
from holecard.counting.pricing import Price
from holecard.envs.blackjack import BlackjackEnv
from holecard.envs.classic import ClassicEnv
from holecard.envs.counting import CountingEnv
from holecard.envs.counting_vector import CountingVectorEnv
from holecard.envs.table import TableEnv
from holecard.envs.vector import BlackjackVectorEnv

ENVS = BlackjackEnv, BlackjackVectorEnv, ClassicEnv, CountingEnv, CountingVectorEnv, TableEnv
FUNCTIONS = [
    *filter(inspect.isfunction, (getattr(holecard, name) for name in dir(holecard))),
    *get_overloads(holecard.train),
    holecard.CountRun.reprice,
    *(env.__init__ for env in ENVS),
]
# To start sooner, `train` and `solve` import these names only under TYPE_CHECKING.
IMPORTED_FOR_TYPE_CHECKERS = {
    "CountRun": holecard.CountRun,
    "Layout": holecard.Layout,
    "RulesOrEnv": RulesOrEnv,
}


def alternatives(hint):
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__qualname__)
def test_only_a_learners_own_settings_may_be_anything(function):
    hints = get_type_hints(function, localns=IMPORTED_FOR_TYPE_CHECKERS)
    names = {"return", *inspect.signature(function).parameters} - {"self", "options"}
    assert [name for name in names if Any in alternatives(hints.get(name, Any))] == []


def test_a_counting_run_declares_the_fields_of_its_price():
    assert get_type_hints(Price).items() <= get_type_hints(holecard.CountRun).items()


def test_a_type_checker_is_told_of_every_rule():
    nodes = ast.walk(ast.parse(inspect.getsource(holecard.Rules)))
    init = next(node for node in nodes if getattr(node, "name", None) == "__init__")
    assert [argument.arg for argument in init.args.kwonlyargs] == list(holecard.Rules.model_fields)


def test_a_call_of_the_wrong_shape_is_a_type_error():
    with pytest.raises(TypeError, match="sede"):
        holecard.simulate("basic", sede=1)


def test_a_users_own_validation_error_is_not_blamed_on_an_argument():
    with pytest.raises(ValidationError):
        checked(lambda: TypeAdapter(int).validate_python("x"))()
