"""The examples in the manual and in examples/ run."""

import io
import re
import shlex
import sys

import pytest

from holecard.cli import run
from holecard.experiments.tasks import TASKS
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def shortened(words):
    """The command with few rounds and seeds. Repricing takes no rounds."""
    limits = {}
    if words[0] in ("train", "simulate", "count", "compare") and "runs/local" not in words[:2]:
        limits["--rounds"] = "200k" if "count" in words else "10k"
    if words[0] == "log":
        limits["--rounds"] = "20"
    if words[0] in ("compare", "reproduce"):
        limits["--seeds"] = "2"
    if words[0] == "compare" and "count" in words:
        limits["--test-rounds"] = "100k"
    if words[0] == "benchmark":
        words = [f"{ROOT}/{word}" if word.startswith("examples/") else word for word in words]
        limits = {} if "--tasks" in words else {"--tasks": "classic-v1"}
    for option, value in limits.items():
        at = words.index(option) if option in words else len(words)
        words[at : at + 2] = option, value
    return words


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples(page, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("s\nq\n"))
    for name, task in TASKS.items():
        monkeypatch.setitem(TASKS, name, task._replace(rounds=100, seeds=2))
    text, names = page.read_text(encoding="utf-8"), {}
    for language, file, code in re.findall(r"^```(\w+) ?(\S*)\n(.*?)^```", text, re.M | re.S):
        if file:
            (tmp_path / file).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(code, names)
        for line in code.splitlines() if language == "sh" else ():
            program, *words = shlex.split(line, comments=True)
            if program == "holecard" and "--scheduler" not in words and words[0] != "lab":
                assert run(shortened(words)) == 0, line
    for link in re.findall(r"\]\(([^)#]+)", text):
        assert (page.parent / link).exists(), link
