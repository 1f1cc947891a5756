import pytest

from holecard.report import html


@pytest.fixture(autouse=True)
def pages_without_plots(request, monkeypatch):
    """Most tests here save a page, and drawing its plots would take longer than the test."""
    if not request.node.get_closest_marker("plots"):
        monkeypatch.setitem(html._templates().filters, "data_url", lambda plot: "")
