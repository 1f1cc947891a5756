"""A player's rounds on the engine, entered in the books without their luck."""

from holecard._util.compiled import Array, Record, kernel
from holecard.game.actions import SPLIT
from holecard.game.cards import ACE
from holecard.game.chance import sample
from holecard.game.count import current_count
from holecard.game.house import insurance_payoff
from holecard.game.rule_values import MAX_HANDS
from holecard.game.shoe import open_round, shuffle
from holecard.game.table import act, begin, deal
from holecard.simulation.books import close_shoe, enter, enter_watched, luck_and_drift, open_account
from holecard.simulation.estimate import Estimate
from holecard.simulation.habits import NEVER, Routine
from holecard.simulation.luck import luck_of_choice
from holecard.strategy.counter import AT_RANDOM, Counter


@kernel
def _play(
    table: Record, watch: Record, player: Counter, spots: int, others: Array, worth: Array
) -> float:
    """Gives the luck of the player's dice. Seats after its `spots` follow the policy `others`."""
    luck = 0.0
    begin(table)
    while not table.over:
        situation, up = table.situation, table.upcard - 1
        row = player.indexed[situation, up]
        if table.turn >= spots * MAX_HANDS:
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
def _winnings(table: Record, spots: int, insured: bool) -> float:
    won = table.reward
    for seat in range(1, spots):
        for index in range(table.held[seat]):
            won += table.spots[seat * MAX_HANDS + index].reward
    return float(won + (spots * insurance_payoff(table.dealer.hand) if insured else 0.0))


@kernel
def play_rounds(
    game: tuple[Array, Array, Array, Array],
    player: Counter,
    routine: Routine,
    others: Array,
    estimate: Estimate,
    rounds: int,
    fair: bool,
) -> None:
    """`game` holds one table, its watches, an account and books. Unless `fair`, luck stays in.

    The first watch is for play, and the last for the bets. `rounds` takes in those watched or lost.
    """
    table, account, books = game[0][0], game[2][0], game[3][0]
    watch, for_bets = game[1][0], game[1][-1]
    spots, left = routine.spots, rounds
    seated = from_the_top = routine.enter_at == NEVER
    while left:
        open_round(table.shoe)
        place = current_count(for_bets, table)
        if place < routine.fresh_shoe_below:
            lost = min(routine.walk, left)
            enter_watched(account, place, lost, 0.0)
            shuffle(table.shoe)
            left -= lost
            continue
        if table.shoe.start == 0:
            seated = from_the_top
        seated = (seated or place >= routine.enter_at) and place >= routine.leave_below
        open_account(account, books, table, estimate, left)
        deal(table)
        insured = (
            watch.counting and table.upcard == ACE and player.insures[current_count(watch, table)]
        )
        by_dice = _play(table, watch, player, spots, others, estimate.action)
        by_cards = drift = 0.0
        if fair and (seated or not from_the_top):  # Drift is only noise to one who is out for good.
            by_cards, drift = luck_and_drift(account, table, estimate, insured, spots)
        if seated:
            won = _winnings(table, spots, insured)
            enter(account, books, place, won, fair * by_dice + by_cards, drift)
        else:
            enter_watched(account, place, 1, drift)
        left -= 1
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
