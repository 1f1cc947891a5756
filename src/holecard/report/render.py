"""Filling in a template. Every page is one file that needs no network."""

import base64
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from holecard.report import words
from holecard.report.charts import HEADER, row_notes
from holecard.report.plots import as_png


def embedded(figure: Any) -> str:
    return "data:image/png;base64," + base64.b64encode(as_png(figure)).decode()


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("holecard", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(
        Table=words.Table, words=words, embedded=embedded, upcards=HEADER, row_notes=row_notes
    )
    return templates


def in_cell(html: str) -> str:
    """A page's content for a notebook, whose font and colours it takes on."""
    _, _, body = html.partition("</h1>")
    content, _, _ = body.rpartition("</body>")
    style = _templates().get_template("report/style.css").render()
    classes = "holecard tex2jax_ignore mathjax_ignore"  # Two dollar signs are no formula.
    return f'<div class="{classes}"><style>{style}</style>{content}</div>'


def page(template: str, **content: Any) -> str:
    return _templates().get_template(f"{template}.html").render(content)
