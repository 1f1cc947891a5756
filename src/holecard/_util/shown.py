"""Results that show themselves in a notebook."""

from importlib import import_module
from typing import TypeVar

Kind = TypeVar("Kind", bound=type)


def _repr_html_(result: object) -> str:
    """The views are found by name, since they are made of features that the core cannot import."""
    return import_module("holecard.notebook.views").html_of(result)


def shown(kind: Kind) -> Kind:
    """For a class that has a view in `notebook/views.py`. A named tuple could take no mixin."""
    kind._repr_html_ = _repr_html_  # type: ignore[attr-defined]
    return kind
