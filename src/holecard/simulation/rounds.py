"""A player's rounds on the engine, entered in the books without their luck."""

from holecard.game.actions import SPLIT
from holecard.game.cards import ACE
from holecard.game.chance import sample
from holecard.game.count import current_count
from holecard.game.house import insurance_payoff
from holecard.game.rule_values import MAX_HANDS
from holecard.game.shoe import open_round
from holecard.game.table import act, begin, deal
from holecard.simulation.books import close_shoe, enter, luck_and_drift, open_account
from holecard.simulation.estimate import Estimate
from holecard.simulation.luck import luck_of_choice
from holecard.strategy.counter import AT_RANDOM, Counter
from holecard.support.compiled import Array, Record, kernel


@kernel
def _play(table: Record, watch: Record, player: Counter, others: Array, worth: Array) -> float:
    """Gives the luck of the first seat's own dice. Other seats follow the policy `others`."""
    luck = 0.0
    begin(table)
    while not table.over:
        situation, up = table.situation, table.upcard - 1
        row = player.indexed[situation, up]
        if table.turn >= MAX_HANDS:
            action = sample(table.dice, others[situation, up])
        elif row <= SPLIT:
            action = row
        elif row == AT_RANDOM:
            action = sample(table.dice, player.policy[situation, up])
            luck += luck_of_choice(player.policy[situation, up], worth[situation, up], action)
        else:
            action = player.plays[row, current_count(watch, table)]
        act(table, action)
    return luck


@kernel
def play_rounds(
    game: tuple[Array, Array, Array, Array],
    player: Counter,
    others: Array,
    estimate: Estimate,
    rounds: int,
    fair: bool,
) -> None:
    """`game` holds one table, watch, account and set of books. Unless `fair`, luck stays in."""
    table, watch, account, books = game[0][0], game[1][0], game[2][0], game[3][0]
    for played in range(rounds):
        open_round(table.shoe)
        open_account(account, books, table, estimate, rounds - played)
        place = current_count(watch, table)
        deal(table)
        insured = (
            watch.counting and table.upcard == ACE and player.insures[current_count(watch, table)]
        )
        side_bet = insurance_payoff(table.dealer.hand) if insured else 0.0
        by_dice = _play(table, watch, player, others, estimate.action)
        by_cards, drift = luck_and_drift(account, table, estimate, insured) if fair else (0.0, 0.0)
        enter(account, books, place, table.reward + side_bet, fair * by_dice + by_cards, drift)
    close_shoe(account, books)


@kernel
def play_sittings(tables: Array, policy: Array, rounds: int, winnings: Array) -> None:
    """Each table's real winnings, luck and all."""
    for sitting in range(len(tables)):
        table = tables[sitting]
        for _ in range(rounds):
            deal(table)
            begin(table)
            while not table.over:
                act(table, sample(table.dice, policy[table.situation, table.upcard - 1]))
            winnings[sitting] += table.reward
