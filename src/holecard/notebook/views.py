"""A result that has a page shows it. Any other shows a verdict, a table or a chart."""

from functools import singledispatch
from typing import Any

from holecard.exact.solution import Solution, full_shoe
from holecard.exact.transitions import Transitions
from holecard.game.rules import Rules
from holecard.report.charts import Sections, laid_out
from holecard.report.render import in_cell, page
from holecard.report.words import Table, percent, shoe_words
from holecard.strategy.chart import Chart, chart_of
from holecard.strategy.strategy import Strategy

FIRST_ROWS = 10


def html_of(result: object) -> str:
    return in_cell(_view(result))


@singledispatch
def _view(result: object) -> str:
    raise NotImplementedError(f"A {type(result).__name__} has no view.")




def _brief(
    verdict: str = "", note: str = "", table: Table | None = None, chart: Sections | None = None
) -> str:
    return page("notebook/brief", verdict=verdict, note=note, table=table, chart=chart)


@_view.register
def _rules(rules: Rules) -> str:
    rows = [[name, str(value)] for name, value in rules]
    return _brief(table=Table(["Rule", "Value"], rows, 2), note=f"In words: {rules}.")


@_view.register
def _chart(chart: Chart) -> str:
    return _brief(chart=laid_out(chart))


@_view.register
def _strategy(strategy: Strategy) -> str:
    rules = strategy.display_rules or Rules()
    note = f"Each cell is what it mostly does with that hand. Rules: {rules}."
    return _brief(chart=laid_out(chart_of(strategy, rules)), note=note)


@_view.register
def _solution(solution: Solution) -> str:
    rules = solution.rules
    verdict = (
        f"Optimal play earns exactly {percent(solution.optimal_ev)} of the bet per round. "
        f"Basic strategy, the chart below, earns {percent(solution.basic_ev)}."
    )
    note = f"Rules: {rules}."
    if solution.shoe != full_shoe(rules):
        note = f"Rules: {', '.join(rules.phrases())}. {shoe_words(solution.shoe, rules.infinite)}"
    return _brief(verdict, note, chart=laid_out(solution.chart))


def _first_rows(verdict: str, rows: list[dict[str, Any]]) -> str:
    def cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:.4f}".replace("-", "−")
        return "" if value is None else str(value)

    filled = [name for name in rows[0] if any(row[name] not in (None, "") for row in rows)]
    first = [[cell(row[name]) for name in filled] for row in rows[:FIRST_ROWS]]
    note = f"These are {len(first)} of its .rows, all of which pandas.DataFrame takes."
    return _brief(verdict, note, Table(filled, first, 0))


@_view.register
def _transitions(transitions: Transitions) -> str:
    verdict = f"A Markov decision process of {len(transitions.P):,} states, with rewards in bets."
    return _first_rows(verdict, [row for row in transitions.rows if row["action"] != "deal"])
