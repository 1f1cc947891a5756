"""Any agent's page, and the folder that holds it."""

from pathlib import Path

from holecard.agents.agent_score import AgentScore
from holecard.agents.figures import only_hits_or_stands
from holecard.exact.score import Score, score_results
from holecard.exact.solution import solution_of
from holecard.game.hands import SOFT, TOTAL
from holecard.game.situations import HAND
from holecard.report.charts import beside_basic
from holecard.report.render import page
from holecard.report.words import Table, mistakes_table
from holecard.storage.folder import Folder
from holecard.storage.manifest import checksum
from holecard.strategy.chart import chart_of

MISTAKES = 15
_NUMBERED = {"stand": "stick (0)", "hit": "hit (1)"}


def _mistakes(score: Score) -> Table:
    """A game of hit or stand has them in the terms of `Blackjack-v1`."""
    table = mistakes_table(score, MISTAKES)
    if not only_hits_or_stands(score.rules):
        return table
    rows = []
    for mistake, row in zip(score.mistakes, table.rows, strict=False):
        situation, up = mistake.decision
        state = f"({TOTAL[HAND[situation]]}, {up + 1}, {int(SOFT[HAND[situation]])})"
        actions = _NUMBERED[mistake.played], _NUMBERED[mistake.best]
        rows.append([state, mistake.hand, *actions, *row[table.words :]])
    header = ["(total, upcard, usable ace)", "Hand", "Plays", "Best"]
    return Table([*header, *table.header[table.words :]], rows, len(header))


def agent_page(score: Score, title: str = "Your blackjack agent", pictures: bool = True) -> str:
    """A whole page, which needs no other file. Pictures take nearly all of its time and size."""
    score = AgentScore.of(score)
    chart = chart_of(score.strategy, score.rules)
    return page(
        "agents/agent",
        heading=title,
        score=score,
        figures=score.figures() if pictures else {},
        charts=beside_basic(solution_of(score.rules), chart, score.strategy),
        mistakes=_mistakes(score),
    )


def write_page(score: Score, folder: str | Path, force: bool) -> Folder:
    policy = checksum(score.strategy.probabilities.tobytes())
    place = Folder(folder, "score", {"rules": score.rules.as_json(), "policy": policy}, force)
    place.write(score_results(score), {"report.html": agent_page(score)})
    return place
