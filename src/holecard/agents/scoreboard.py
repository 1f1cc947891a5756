"""Named scores side by side, as `holecard score` prints them, and the folder that stores scores."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from holecard._util.files import as_csv
from holecard.agents.scoring import MISTAKE_COLUMNS, AgentScore
from holecard.exact.score import Score, score_results, scores_table
from holecard.game.rules import Rules
from holecard.report.blocks import Block, Note, Report, Section
from holecard.report.formats import REGRET_DEFINITION
from holecard.report.html import render_page
from holecard.storage.folder import Folder
from holecard.storage.manifest import ARRAYS, PAGE, Files, as_npz, checksum


class Scoreboard(NamedTuple):
    """One or more scores, each with the name that the user gave its strategy."""

    scores: Sequence[tuple[str, AgentScore]]
    plots: bool = False

    def as_json(self) -> dict[str, Any]:
        """Return one score's keys, or `results` with a list of several."""
        results = [{"strategy": name} | score.as_json() for name, score in self.scores]
        return results[0] if len(results) == 1 else {"results": results}

    def to_csv(self) -> str:
        """Return a table with a row of figures for each strategy."""
        rows = [[name, *score_results(score).values()] for name, score in self.scores]
        return as_csv(["strategy", *score_results(self.scores[0][1])], rows)

    def report(self) -> Report:
        """Describe one score in full, or several in a table with a section for each."""
        reports = [score.report(name, self.plots) for name, score in self.scores]
        if len(reports) == 1:
            return reports[0]
        names_by_rules: dict[Rules, list[str]] = {}  # Runs bring their own rules.
        blocks: list[Block] = []
        for (name, score), report in zip(self.scores, reports, strict=True):
            names_by_rules.setdefault(score.rules, []).append(name)
            blocks.append(Section(name, report.blocks))
        notes = []
        for rules, names in names_by_rules.items():
            whose = f" for {', '.join(names)}" if len(names_by_rules) > 1 else ""
            notes.append(Note(f"Rules{whose}: {rules.describe(cut_card=False)}."))
        summary: list[Block] = [scores_table(self.scores), *notes, Note(REGRET_DEFINITION)]
        return Report("Exact scores", [*summary, *blocks])

    def write(self, folder: Folder) -> None:
        """Write the page and the tables. One score alone is stored with its strategy."""
        mistakes = (
            [name, *(getattr(mistake, column) for column in MISTAKE_COLUMNS)]
            for name, score in self.scores
            for mistake in score.mistakes
        )
        files: Files = {
            "results.csv": self.to_csv(),
            "mistakes.csv": as_csv(["strategy", *MISTAKE_COLUMNS], mistakes),
            PAGE: render_page(self.report()),
        }
        if len(self.scores) == 1:
            _, score = self.scores[0]
            estimates = score.estimates._asdict() if score.estimates else {}
            files[ARRAYS] = as_npz(score.strategy, **estimates)
        folder.write(self.as_json(), files)


def save_score(score: Score, path: str | Path, force: bool) -> Folder:
    """Write the folder for `holecard.save(score, path)`, and return it."""
    policy = checksum(score.strategy.probabilities.tobytes())
    folder = Folder(path, "score", {"rules": score.rules.as_json(), "policy": policy}, force)
    Scoreboard([("Your blackjack agent", AgentScore.of(score))], plots=True).write(folder)
    return folder
