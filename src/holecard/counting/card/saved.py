"""A card to files, and back as a player whom `count` and `play` can take."""

from pathlib import Path
from typing import Any, NamedTuple

from holecard.counting.bets.betting import Betting
from holecard.counting.card.card import Card
from holecard.counting.indices.saved import index_origin, saved_indices
from holecard.counting.measure import CountingPlayer
from holecard.game.count import System
from holecard.game.rules import Rules
from holecard.readers.reader import read_chart
from holecard.simulation.habits import Habits
from holecard.storage.folder import Folder
from holecard.storage.manifest import read_manifest, reporting_damage
from holecard.storage.sources import strategy_under
from holecard.strategy.index_plays import INDEX_COLUMNS
from holecard.strategy.strategy import Strategy


class SavedCard(NamedTuple):
    rules: Rules
    player: CountingPlayer
    betting: Betting
    others: int

    @property
    def strategy(self) -> Strategy:
        return self.player.strategy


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


def load_card(folder: Path) -> SavedCard:
    saved = read_manifest(folder)
    with reporting_damage(folder):
        request, run = saved["request"], saved["request"]["run"] or {}
        rules, system = Rules(**request["rules"]), System(**request["system"])
        origin = "basic" if saved["basic"] else read_chart(folder / "chart.csv")
        rows = [[row[column] for column in INDEX_COLUMNS] for row in saved["indices"]]
        indices = saved_indices(rows, saved["index_origin"])
        player = CountingPlayer(strategy_under(origin, rules), system, indices, origin=origin)
        player = player._replace(habits=Habits(**request["habits"]))
        return SavedCard(rules, player, Betting(**request["betting"]), run.get("others", 0))
