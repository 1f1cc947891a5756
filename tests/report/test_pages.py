import re
import shutil

import pytest

from tests.helpers import BASIC_CHART, read_csv


@pytest.mark.plots
def test_a_report_is_one_offline_file_with_every_part(cli, tmp_path):
    shown = cli("train --algo q-learning --rounds 50000 --out run")
    page = (tmp_path / "run" / "report.html").read_text()
    verdict = re.search(r"After 50,000 rounds, q-learning earns exactly .* trails .*", shown.out)[0]
    assert verdict in page
    assert page.count("<img") == page.count('src="data:image/png') == 5
    assert not re.search(r"https?:|<script|<link", page)
    assert page.count('class="chart"') == 6 and "Basic strategy has" in page and "Visits" in page
    visits = sum(
        float(n)
        for row in read_csv(tmp_path / "run" / "q.csv")
        for c, n in row.items()
        if c.startswith("visits")
    )
    assert 50_000 < visits < 100_000


def test_a_files_name_stays_text(cli, tmp_path):
    name = "=<b>[red]x.csv"
    shutil.copy(BASIC_CHART, tmp_path / name)
    assert name in cli("score basic --out scores", name).out
    assert "=&lt;b&gt;[red]x.csv" in (tmp_path / "scores" / "report.html").read_text()
    assert read_csv(tmp_path / "scores" / "results.csv")[1]["strategy"] == "'" + name


def test_a_losing_counter_is_shown_no_score(cli, tmp_path):
    shown = cli("count --blackjack-pays 1 --rounds 4M --spread 2 --out run").out
    assert not re.search(r"SCORE +(of )?\d", shown) and "100.0%" in shown
    assert "There is no edge" in (tmp_path / "run" / "report.html").read_text()
