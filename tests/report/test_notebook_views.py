import re
from dataclasses import replace

import pandas as pd
import pytest
from IPython.core.formatters import DisplayFormatter
from matplotlib.figure import Figure

import holecard
from holecard.report.formats import percent, points

GAME = "gymnasium"
MAKERS = {
    "Score": lambda: holecard.score("never-bust", GAME),
    "Run": lambda: holecard.train(GAME, "q-learning", 2000),
    "CountRun": lambda: holecard.count(rounds="100k"),
    "Comparison": lambda: holecard.compare(["q-learning", "sarsa"], GAME, 1000, 2, workers=1),
    "Benchmark": lambda: holecard.benchmark("sarsa", "classic-v1", 2),
    "Reproduction": lambda: holecard.reproduce("perez-uribe", 2),
    "Card": lambda: holecard.indices(top=3),
    "Solution": lambda: holecard.solve(GAME),
    "Strategy": lambda: holecard.solve("spanish-21").optimal,
    "Chart": lambda: holecard.solve(GAME).chart,
    "Advice": lambda: holecard.advise("10,6", 10, GAME),
    "Values": lambda: holecard.values(GAME),
    "Transitions": lambda: holecard.transitions(GAME),
    "Simulation": lambda: holecard.simulate("basic", GAME, 1000),
    "Log": lambda: holecard.log("basic", GAME, 10),
    "Rules": lambda: holecard.Rules(decks=2),
}
SAYS = {
    "Score": lambda score: points(score.regret),
    "Run": lambda run: percent(run.ev),
    "CountRun": lambda run: f"Over {run.rounds:,} rounds",
    "Comparison": lambda comparison: f"{100 * comparison.results[0].regret:.2f}",
    "Benchmark": lambda benchmark: f"regret {100 * benchmark.results[0].regret:.3f}",
    "Reproduction": lambda _: "41.9",
    "Card": lambda card: f"{card.indices[0].worth:.2f}",
    "Solution": lambda solution: percent(solution.optimal_ev, 6),
    "Strategy": lambda _: "Spanish deck",
    "Chart": lambda _: "Soft totals",
    "Advice": lambda advice: percent(advice.values["stand"]),
    "Values": lambda _: "q_stand",
    "Transitions": lambda _: "next_state",
    "Simulation": lambda simulation: percent(simulation.ev),
    "Log": lambda log: percent(log.ev),
    "Rules": lambda _: "2 decks",
}
COLUMNS = {
    "Score": ("mistakes", "hand upcard played best cost frequency example"),
    "Run": ("curve", "rounds seconds regret"),
    "CountRun": ("table", "true_count frequency ev se bet"),
    "Comparison": ("results", "algo regret low high rounds seeds track"),
    "Benchmark": ("results", "task algo track regret low high"),
    "Reproduction": ("rows", "id what published ours low high seeds"),
    "Card": ("indices", "hand upcard index at_or_above below worth"),
    "Values": ("rows", "total soft upcard v q_stand q_hit"),
    "Transitions": ("rows", "state total action probability next_state reward"),
}


def displayed(thing):
    return DisplayFormatter().format(thing)[0]


@pytest.mark.parametrize("kind", MAKERS)
def test_a_result_in_a_notebook(kind, capsys):
    result = MAKERS[kind]()
    assert capsys.readouterr() == ("", "")  # This is a script, so there is no bar.
    shown = displayed(result)
    html, plain = shown["text/html"], shown["text/plain"]
    assert SAYS[kind](result) in html and len(html) < 1_000_000
    assert not re.search(r"<(html|body|h1|script|link)", html)
    assert kind in plain and "0x" not in plain and len(plain) < 300 > len(repr(result))
    if kind in COLUMNS:
        name, columns = COLUMNS[kind]
        frame = pd.DataFrame(getattr(result, name))
        assert len(frame) and set(columns.split()) <= set(frame)
    if "<img" in html:
        figures = result.figures()
        assert len(figures) == html.count("<img")
        for figure in figures.values():
            assert isinstance(figure, Figure) and "image/png" in displayed(figure)


def test_styles_stay_inside_the_result():
    style = re.search("<style>(.*)</style>", displayed(holecard.Rules())["text/html"], re.S)[1]
    lists = re.findall(r"^\s*([^@\s].*?) \{", re.sub(r"\(.*?\)", "", style), re.M)
    assert len(lists) > 20
    assert all(one.startswith(".holecard") for some in lists for one in some.split(", "))


def test_a_strategy_is_shown_under_the_rules_that_it_was_made_for():
    for strategy in (holecard.solve(GAME).optimal, MAKERS["Run"]().strategy):
        html = displayed(strategy)["text/html"]
        assert "no doubling" in html and "Pairs" not in html


def test_grades_show_each_student_as_text(tmp_path):
    (tmp_path / "<b>good.csv").write_text(holecard.solve(GAME).chart.to_csv())
    (tmp_path / "<b>bad.json").write_text("{")
    shown = displayed(holecard.grade(tmp_path, GAME))
    html = shown["text/html"]
    assert "&lt;b&gt;good" in html and "<dt>&lt;b&gt;bad</dt>" in html and "<b>" not in html
    assert shown["text/plain"] == "Grades(1 results, 1 failures)"


def test_a_learners_name_stays_text():
    run = MAKERS["Run"]()
    named = replace(run, training=replace(run.training, algo="<b>mine</h1></body>"))
    html = displayed(named)["text/html"]
    assert "&lt;b&gt;mine" in html and "<b>" not in html


@pytest.mark.parametrize("preset", ["default", "gymnasium", "spanish-21"])
def test_the_repr_of_rules_makes_them_again(preset):
    rules = holecard.solve(preset).rules
    assert eval(repr(rules), {"Rules": holecard.Rules}) == rules
