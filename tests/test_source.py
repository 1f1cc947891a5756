"""What a newcomer relies on in the source: no import cycle, and docstrings whose examples run."""

import doctest
import graphlib
import importlib
import inspect
import tomllib

import grimp
import pytest
from packaging.requirements import Requirement

import holecard
from tests.helpers import ROOT

SOURCES = sorted((ROOT / "src").rglob("*.py"))
WITH_EXAMPLES = [path for path in SOURCES if ">>> " in path.read_text(encoding="utf-8")]


def module_name(path):
    return ".".join(path.relative_to(ROOT / "src").with_suffix("").parts).removesuffix(".__init__")


def test_there_is_no_import_cycle():
    graph = grimp.build_graph("holecard", cache_dir=None)  # It sees imports inside functions too.
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    graphlib.TopologicalSorter(imports).prepare()
    assert not graph.find_modules_that_directly_import("holecard")


@pytest.mark.parametrize(
    ("name", "too_old", "oldest"), [("pydantic", "2.10.5", "2.10.6"), ("rich", "13.9.3", "13.9.4")]
)
def test_the_declared_minimum_version(name, too_old, oldest):
    """An older pydantic fails, and Google Colab needs a rich below 14."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    allowed = {one.name: one.specifier for one in map(Requirement, project["dependencies"])}
    assert list(allowed[name].filter([too_old, oldest])) == [oldest]


@pytest.mark.parametrize("name", sorted(set(holecard.__all__) - {"envs", "__version__"}))
def test_a_public_name_is_documented(name):
    thing = getattr(holecard, name)
    needed = ["Args:", "Returns:", "Example:"] if inspect.isfunction(thing) else ["Example:"]
    assert [heading for heading in needed if heading not in thing.__doc__] == []


@pytest.mark.parametrize("name", [*map(module_name, WITH_EXAMPLES)])
def test_the_docstring_examples(name):
    failed, attempted = doctest.testmod(importlib.import_module(name))
    assert attempted and not failed
