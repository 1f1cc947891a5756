"""A card to files, and back as a player whom `count` and `play` can take."""

from typing import Any

from holecard.counting.betting import Betting
from holecard.counting.card.card import Card
from holecard.counting.indices.saved import index_origin
from holecard.simulation.habits import Habits
from holecard.storage.folder import Folder


def card_request(card: Card) -> dict[str, Any]:
    run = card.run
    betting = run.betting if run else Betting(spread=card.spread)
    habits = run.player.habits if run else Habits(side_count=card.side_count)
    return {
        "rules": card.rules.as_json(),
        "system": card.system.model_dump(mode="json"),
        "top": card.listed.top,
        "habits": habits.model_dump(exclude_defaults=True),
        "betting": betting.as_json() | ({"ramp": card.ramp, "risk": None} if run else {}),
        "run": run and run.request,
    }


def card_results(card: Card) -> dict[str, Any]:
    return {
        "indices": [row._asdict() for row in card.indices],
        "betting_correlation": card.betting_correlation,
        "playing_efficiency": card.playing_efficiency,
        "insurance_correlation": card.insurance_correlation,
        "rules": card.rules.as_json(),
        "system": card.system.model_dump(),
        "tags": card.system.by_card,
        "side_count": card.side_count,
        "spread": card.spread,
        "ramp": card.ramp,
        "index_origin": index_origin(card.listed),
    }


def write_card(card: Card, folder: Folder) -> None:
    from holecard.counting.card.page import card_page

    files = {
        "indices.csv": card.listed.to_csv(),
        "chart.csv": card.chart.to_csv(),
        "card.html": card_page(card),
    }
    is_basic = not card.run or card.run.player.origin == "basic"
    folder.write(card_results(card) | {"basic": is_basic}, files)
