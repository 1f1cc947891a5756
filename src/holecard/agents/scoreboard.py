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
    """The exact scores of one or more strategies, to be printed or saved side by side.

    Attributes:
        scores: Pairs of the name that the user gave a strategy, and its score.
        plots: Whether the report includes plots.
    """

    scores: Sequence[tuple[str, AgentScore]]
    plots: bool = False

    def as_json(self) -> dict[str, Any]:
        """Return the scores as JSON data: one score's dict, or `{"results": [...]}` for several."""
        results = [{"strategy": name} | score.as_json() for name, score in self.scores]
        return results[0] if len(results) == 1 else {"results": results}

    def to_csv(self) -> str:
        """Return CSV text with a row for each strategy: name, expected value, regret and so on."""
        rows = [[name, *score_results(score).values()] for name, score in self.scores]
        return as_csv(["strategy", *score_results(self.scores[0][1])], rows)

    def report(self) -> Report:
        """Describe one score in full, or several in a table with a section for each."""
        reports = [score.report(name, self.plots) for name, score in self.scores]
        if len(reports) == 1:
            return reports[0]
        names_by_rules: dict[Rules, list[str]] = {}  # Saved runs may differ in their rules.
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
        """Save the scores in `folder`: an HTML report, and CSV files of results and mistakes.

        If there is only one score, its strategy and any action values are saved too, so that the
        folder can be scored again.
        """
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
    """Save one score, with its report and its strategy, in the folder `path`.

    This is what `holecard.save` calls for a score. `force` allows a different result in that folder
    to be replaced. It returns the `Folder` that was written.
    """
    policy = checksum(score.strategy.probabilities.tobytes())
    folder = Folder(path, "score", {"rules": score.rules.as_json(), "policy": policy}, force)
    Scoreboard([("Your blackjack agent", AgentScore.of(score))], plots=True).write(folder)
    return folder
