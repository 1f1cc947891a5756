"""The one-click lessons of the Learn screen. tests/lab checks that each text is true."""

from typing import Any, NamedTuple

from holecard.game.rules import read_rules


class Lesson(NamedTuple):
    """A short experiment, and what to notice in it.

    Attributes:
        title: The label of its button.
        text: Two or three sentences on what the runs show.
        runs: The runs to train, one after the other, each as fields of a `Setup`.
    """

    title: str
    text: str
    runs: tuple[dict[str, Any], ...]


def _run(preset: str, algo: str, rounds: int = 1_000_000, **settings: float) -> dict[str, Any]:
    learner = {"algo": algo, "settings": settings, "rounds": rounds, "observe": "total"}
    return {"rules": read_rules(preset), **learner}


LESSONS = {
    "tutorial": Lesson(
        "The tutorial's Q-learner",
        "A popular tutorial trains Q-learning with these settings for 50,000 rounds, and asks why "
        "it does not reach basic strategy. It ends several points short, with mistakes all over "
        "the chart. Click a marked cell to see how far its Q values are from the exact ones.",
        (_run("tutorial", "q-learning", 50_000, step_size=0.1, discount=0.9, exploration=0.1),),
    ),
    "step-size": Lesson(
        "Too large a step",
        "The first run lets its step size fall with experience, and its regret keeps falling. The "
        "second keeps α = 0.5, so each Q value is mostly the luck of its last few hands. Its chart "
        "never settles, and more rounds do not help.",
        (_run("default", "q-learning"), _run("default", "q-learning", step_size=0.5)),
    ),
    "no-exploration": Lesson(
        "No exploration",
        "The first run explores. The second, with ε = 0, always takes the action that looks best, "
        "so a good action that starts with bad luck may never be tried again. Its regret stalls: "
        "click a marked cell, and compare the visits.",
        (_run("default", "q-learning"), _run("default", "q-learning", exploration=0)),
    ),
    "sarsa": Lesson(
        "SARSA against Q-learning",
        "Both learners play entirely at random (ε = 1). Q-learning is off-policy, so it still "
        "learns nearly optimal play. SARSA is on-policy: it expects a hit to be followed by random "
        "play, so it learns to stand too early.",
        (_run("gymnasium", "q-learning", exploration=1), _run("gymnasium", "sarsa", exploration=1)),
    ),
    "model": Lesson(
        "A model beats the chart",
        "This learner knows how hands add up and are paid, estimates the cards' probabilities from "
        "the rounds that it sees, and plans. It ends below the dashed line, ahead of printed basic "
        "strategy. Unlike the chart, it can play a total differently once it has three cards.",
        (_run("default", "model"),),
    ),
}
