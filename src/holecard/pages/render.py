"""Filling in a template. Every page is one file that needs no network."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from holecard.pages import words
from holecard.pages.charts import HEADER, row_notes
from holecard.pages.drawing import embedded


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("holecard", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(words=words, embedded=embedded, upcards=HEADER, row_notes=row_notes)
    return templates


def page(template: str, **content: Any) -> str:
    return _templates().get_template(f"{template}.html").render(content)
