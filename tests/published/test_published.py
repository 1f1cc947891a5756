"""The reproductions against separate implementations, and the verdicts of their reports."""

import json

import numpy as np
import pytest
from markupsafe import escape

from holecard.published.findings import Findings
from holecard.published.sutton_barto import exact_action_values
from holecard.published.tutorial import Variant, learn_variant, q_learning

# For each experiment: the seeds to run, then (expected, tolerance) from separate implementations.
EXPECTED = {
    "tutorial": (
        12,
        {
            "basic": (-3.24, 0.08),
            "optimal": (-2.8, 0.02),
            "q-learning": (-8.86, 0.7),
            "gamma-1": (-8.9, 0.7),
            "masked": (-8.8, 0.7),
            "5m-rounds": (-8, 1.5),
            "alpha-1/n": (-6.5, 0.6),
            "alpha-1/n-500k": (-3.6, 0.2),
            "alpha-1/n-explore-5m": (-2.9, 0.1),
            "default-learner": (-2.8, 0.03),
        },
    ),
    "perez-uribe": (
        8,
        {
            "dealer": (40.773, 5e-4),
            "hold": (38.073, 5e-4),
            "random": (31.481, 5e-4),
            "ceiling": (42.505, 5e-4),
            "ceiling-upcard": (43.163, 5e-4),
            "summary": (40.0, 0.05),
            "sarsa-0.01": (41.8, 0.3),
            "sarsa-0.1": (41.0, 0.3),
            "sarsa-0.1-other": (39.9, 0.3),
            "sarsa-decay": (41.85, 0.3),
            "not-lost": (49.2, 0.3),
            "not-lost-wins": (40.0, 0.3),
            "table-blind-1": (41.8, 0.3),
            "table-blind-2": (41.8, 0.3),
            "table-watching-1": (41.8, 0.3),
            "table-watching-2": (40.9, 0.3),
            "contest-blind-1": (26.0, 0.3),
            "contest-blind-2": (25.9, 0.3),
            "contest-watching-1": (29.4, 0.3),
            "contest-watching-2": (27.4, 0.3),
        },
    ),
    "sutton-barto": (
        20,
        {
            "optimal": (-0.043113, 5e-7),
            "optimal-no-sab": (-0.046556, 5e-7),
            "off-policy-state": (-0.277204, 5e-7),
            "exploring-starts": (-0.043113, 4e-4),
            "weighted": (-0.277204, 0.03),
            "ordinary": (-0.277204, 0.03),
            "prediction-500000": (0, 0.04),
        },
    ),
}
UNBIASED = {"weighted", "ordinary"}  # Their intervals must hold the exact value.
# The tutorial's basic strategy has too few seeds here, and two of the paper's figures fail.
TONES = {"tutorial": "neutral", "perez-uribe": "warning", "sutton-barto": "good"}


@pytest.mark.plots
@pytest.mark.parametrize("name", EXPECTED)
def test_short_runs_meet_the_expected_figures(cli, tmp_path, name):
    seeds, expected = EXPECTED[name]
    rows = {
        row["id"]: row
        for row in cli(f"reproduce {name} --seeds {seeds} --out page --json").json["rows"]
    }
    for id, (value, tolerance) in expected.items():
        assert rows[id]["ours"] == pytest.approx(value, abs=tolerance), id
    for id in expected.keys() & UNBIASED:
        assert rows[id]["low"] < expected[id][0] < rows[id]["high"] < rows[id]["low"] + 0.06
    page = (tmp_path / "page" / "report.html").read_text(encoding="utf-8")
    assert "data:image/png" in page and f'class="verdict {TONES[name]}"' in page
    assert all(escape(row["what"]) in page for row in rows.values())


@pytest.mark.parametrize("seed", range(3))
def test_the_compiled_learner_learns_the_same_table_as_the_gymnasium_loop(seed):
    q, _ = q_learning(Variant(5000), seed)
    assert np.count_nonzero(q) > 1000
    assert np.array_equal(q, learn_variant(Variant(5000), seed))


def test_figure_5_2s_exact_policy():
    stands = exact_action_values()[12:].argmax(axis=-1) == 0
    hard, soft = (12 + stands[:, [*range(2, 11), 1], kind].argmax(axis=0) for kind in (0, 1))
    assert hard.tolist() == [13, 13, 12, 12, 12, 17, 17, 17, 17, 17]
    assert soft.tolist() == [18] * 7 + [19] * 3


@pytest.mark.parametrize(
    ("published", "seeds", "statuses", "tone"),
    [
        ([41.9, 41.7], 30, "2 reproduced", "good"),
        ([41.9, 45], 30, "1 reproduced, 1 not reproduced", "warning"),
        ([39, 45], 30, "2 not reproduced", "bad"),
        ([41.9, 41.7], 3, "2 undecided", "neutral"),
    ],
)
def test_a_verdict_on_published_figures_follows_from_the_runs(published, seeds, statuses, tone):
    claims = dict(zip("ab", published, strict=True))
    found = Findings(claims)
    for id in claims:
        found.add_measured(id, "", np.random.default_rng(0).normal(41.8, 0.2, seeds))
    verdict, *_ = found.summary("", "%", claims)
    assert f": {statuses}." in verdict.text and verdict.tone == tone


@pytest.mark.parametrize(
    ("rival", "verdict"), [(41, "does better"), (42.5, "does worse"), (41.8, "shows no clear")]
)
def test_a_verdict_on_a_change_follows_from_the_intervals(rival, verdict):
    found = Findings({})
    found.add_measured("a", "", np.random.default_rng(0).normal(41.8, 0.2, 10))
    found.add_exact("b", "", rival)
    assert found.compare("a", "b").startswith(verdict)


def test_a_result_that_cannot_be_saved_is_printed_with_no_folder(cli, monkeypatch):
    def disk_full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("holecard.storage.folder.Folder.write", disk_full)
    outcome = cli("reproduce perez-uribe --seeds 2 --json")
    printed = json.loads(outcome.out)
    assert outcome.status == 1 and printed["out"] is None and printed["rows"]
