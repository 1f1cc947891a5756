"""The pages of the published experiments."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from holecard.exact.solution import solution_of
from holecard.game.rules import read_rules
from holecard.published import figures
from holecard.published.results import Finding, Reproduction, findings_table
from holecard.published.verdicts import Verdicts
from holecard.report.charts import beside_basic
from holecard.report.figures import reward_history, sittings_histogram
from holecard.report.render import page
from holecard.report.words import Table, spread_of
from holecard.simulation.result import Tally
from holecard.strategy.chart import chart_of


def _tutorial(pictures: dict[str, Any], rows: dict[str, Finding]) -> dict[str, Any]:
    rules, learned = read_rules("tutorial"), pictures["learned"]
    history = [Tally(len(r), r.sum(), r @ r) for r in pictures["rewards"].reshape(-1, 500)]
    chart = chart_of(learned, rules)
    return pictures | {
        "history": reward_history(history, unit="dollars"),
        "charts": beside_basic(solution_of(rules), chart, learned, pictures["chart"]),
        "histogram": sittings_histogram(pictures["sittings"], "dollars"),
        "spreads": [*map(spread_of, pictures["sittings"])],
    }


def _perez_uribe(pictures: dict[str, Any], rows: dict[str, Finding]) -> dict[str, Any]:
    strategy = [
        [
            f"soft {state - 10}" if state > 21 else f"hard {state}",
            *("hit" if hits else "stand" for hits in (summary, best)),
            *(f"{100 * f.value:.0f} ({100 * f.low:.0f}–{100 * f.high:.0f})" for f in learned),
        ]
        for state, summary, best, *learned in pictures["strategy"]
    ]
    header = ["Hand", "Paper", "Most wins", "SARSA", "Q-learning", "Policy gradient"]
    wins = figures.wins_by_trial(pictures["trials"], rows["ceiling"].ours)
    return {"strategy": Table(header, strategy, 3), "wins": wins}


def _sutton_barto(pictures: dict[str, Any], rows: dict[str, Finding]) -> dict[str, Any]:
    names = "10,000 rounds", "500,000 rounds", "exact"
    control = dict(zip(("learned", "exact"), pictures["control"], strict=True))
    best = {name: np.max(q[12:, 1:], axis=-1) for name, q in control.items()}
    return {
        "prediction": figures.value_surfaces(dict(zip(names, pictures["prediction"], strict=True))),
        "policies": figures.policy_maps(control),
        "values": figures.value_surfaces(best),
        "errors": figures.sampling_errors(pictures["errors"]),
        "early_errors": pictures["errors"][..., :10].mean(axis=(0, 2)),
    }


def _content(reproduction: Reproduction) -> dict[str, Any]:
    draw = {"tutorial": _tutorial, "perez-uribe": _perez_uribe, "sutton-barto": _sutton_barto}
    rows = {row.id: row for row in reproduction.rows}
    return draw[reproduction.name](reproduction.pictures, rows)


def reproduction_figures(reproduction: Reproduction) -> dict[str, Figure]:
    return {name: part for name, part in _content(reproduction).items() if isinstance(part, Figure)}


def reproduction_page(reproduction: Reproduction) -> str:
    rows = {row.id: row for row in reproduction.rows}

    def table(*starts: str) -> Table:
        return findings_table([row for id, row in rows.items() if id.startswith(starts)])

    content = _content(reproduction)
    say = Verdicts(rows, reproduction.pictures.get("runs", {}))
    return page(f"published/{reproduction.name}", figures=table, ours=say.ours, say=say, **content)
