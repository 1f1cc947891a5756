"""count."""

import shlex
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import holecard
from holecard.cli.count_flags import (
    NO_GAMES_FLAGS,
    NO_HABIT_FLAGS,
    NO_MONEY_FLAGS,
    NO_SYSTEMS_FLAGS,
    GamesFlags,
    HabitFlags,
    MoneyFlags,
    SystemsFlags,
)
from holecard.cli.options import Force, Json, Out, Rounds, RuleFlags, Workers

if TYPE_CHECKING:
    from holecard.counting.ranking.ranking import Ranking
    from holecard.counting.run import CountRun


def print_count(run: "CountRun", out: Path | None, json: bool) -> None:
    from holecard.cli import printing
    from holecard.counting import tables, words
    from holecard.counting.saved import count_results
    from holecard.counting.setup import indices_table, setup_lines

    if json:
        printing.print_json(count_results(run) | {"out": str(out)})
        return
    for line in setup_lines(run):
        printing.say(line)
    if run.player.indices.rows():
        printing.print_table(indices_table(run))
    printing.print_table(tables.counts_table(run))
    printing.print_table(tables.price_table(run))
    printing.say(words.count_verdict(run), "bold")
    printing.say(words.losing_runs(run.price))
    printing.say_where(out)


def print_ranking(ranking: "Ranking", out: Path | None, json: bool) -> None:
    from holecard.cli import printing
    from holecard.counting.ranking import page as words
    from holecard.counting.ranking.ranking import ranking_results
    from holecard.counting.saved import count_results

    if json:
        runs = {name: count_results(run) for name, run in ranking.runs.items()}
        printing.print_json(ranking_results(ranking) | {"runs": runs, "out": str(out)})
        return
    shared, own = words.shared_and_own_lines(ranking)
    for line in shared:
        printing.say(line)
    for name, lines in own.items():
        printing.say(f"\n{name}", "bold")
        printing.say("\n".join(lines))
    printing.print_table(words.ranking_table(ranking))
    printing.say(words.ranking_notes(ranking), "dim")
    printing.say(words.ranking_verdict(ranking), "bold")
    printing.say_where(out)
    if out:
        printing.say(f"The best one's card: holecard indices {shlex.quote(str(out))}")


def _sorted_out(words: tuple[str, ...], rules: list[str], systems: list[str]) -> list[str]:
    """The strategies. Rules and systems join their lists, so that one flag can take several."""
    from holecard.game.count import SYSTEMS
    from holecard.game.rules import PRESETS
    from holecard.storage.sources import known_name

    strategies = []
    for word in words:
        is_name = not Path(word).exists()
        if word.lower().endswith(".toml") or (is_name and known_name(word, tuple(PRESETS))):
            rules.append(word)
        elif is_name and known_name(word, tuple(SYSTEMS)):
            systems.append(word)
        else:
            strategies.append(word)
    return strategies or ["basic"]


def _work(
    words: tuple[str, ...], systems: list[str], flags: RuleFlags
) -> Callable[..., "CountRun | Ranking"]:
    from holecard.counting.job import counter_in
    from holecard.game.rules import read_rules, table_terms
    from holecard.storage.manifest import kind_of
    from holecard.storage.sources import own_rules

    changes = flags.given()
    games = changes.pop("rules", [])
    strategies = _sorted_out(words, games, systems)
    if max(map(len, (strategies, games, systems))) > 1 or kind_of(Path(strategies[0])) == "rank":
        return partial(holecard.rank, strategies, games or None, systems or None, **changes)
    source = counter_in(strategies[0])
    game = games[0] if games else own_rules(source)
    rules = dict(read_rules(game)) | table_terms(game) | changes if games or changes else None
    return partial(holecard.count, source, rules, system=systems[0] if systems else None)


def count(
    *strategy: str,
    indices: str | None = None,
    top: int | None = None,
    rounds: Rounds = None,
    seed: str | None = None,
    workers: Workers = None,
    out: Out = None,
    force: Force = False,
    json: Json = False,
    money: MoneyFlags = NO_MONEY_FLAGS,
    habits: HabitFlags = NO_HABIT_FLAGS,
    counting: SystemsFlags = NO_SYSTEMS_FLAGS,
    flags: GamesFlags = NO_GAMES_FLAGS,
) -> int:
    """Measure a card counter, or rank several games: bets, win rate, SCORE and risk.

    Args:
        strategy: A chart, a run folder or a name; basic by default. A counting run's folder is
            repriced without playing if you change only bets or money. The name perfect gives the
            ceiling: play and bets by the exact values of the cards left. Several strategies, rule
            files or systems are set side by side.
        indices: A file of index plays, best for those that the solver finds, well-known for the
            Illustrious 18 and Fab 4 with numbers that fit the game, or none.
        top: Keep only the first so many indices, insurance included.
        rounds: Default: 100M, or 30M each side by side. The same command carries on after a stop.
        seed: The same seed gives the same result.
    """
    from holecard.cli import printing
    from holecard.counting.ranking.ranking import Ranking
    from holecard.storage.folder import new_path

    options = asdict(money) | asdict(habits) | asdict(counting)
    work = _work(strategy, options.pop("system") or [], flags)
    if options["others"] == "none":
        options["others"] = 0
    result, out, status = printing.finished(
        "Counting",
        work,
        indices=indices,
        top=top,
        seed=seed,
        rounds=rounds,
        workers=workers,
        out=out or new_path("count"),
        force=force,
        **options,
    )
    (print_ranking if isinstance(result, Ranking) else print_count)(result, out, json)
    return status
