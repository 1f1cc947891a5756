"""Any agent's page, and the folder that holds it."""

from pathlib import Path

from holecard.exact.score import Score, score_results
from holecard.exact.solution import solution_of
from holecard.grading.agent_score import AgentScore
from holecard.pages.charts import beside_basic
from holecard.pages.render import page
from holecard.pages.words import mistakes_table
from holecard.runs.folder import Folder
from holecard.runs.manifest import checksum
from holecard.strategy.nearest import chart_of

MISTAKES = 15


def agent_page(score: Score, title: str = "Your blackjack agent") -> str:
    """A whole page, which needs no other file."""
    score = AgentScore.of(score)
    chart = chart_of(score.strategy, score.rules)
    return page(
        "grading/agent",
        heading=title,
        score=score,
        figures=score.figures(),
        charts=beside_basic(solution_of(score.rules), chart, score.strategy),
        mistakes=mistakes_table(score, MISTAKES),
    )


def write_page(score: Score, folder: str | Path, force: bool) -> Folder:
    policy = checksum(score.strategy.probabilities.tobytes())
    place = Folder(folder, "score", {"rules": score.rules.as_json(), "policy": policy}, force)
    place.write(score_results(score), {"report.html": agent_page(score)})
    return place
