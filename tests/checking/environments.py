"""Home-made blackjack environments that share no code with holecard: one game, in many styles.

`Casino` takes rules and one planted `bug`. `STYLES` dress it in other interfaces and observations.
"""

import enum
import random
from collections import namedtuple
from dataclasses import dataclass

import gymnasium as gym
import numpy as np

from holecard import Rules

SUIT = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10]
STAND, HIT, DOUBLE, SURRENDER, SPLIT = range(5)


def hi_lo(card):
    return (2 <= card <= 6) - (card in (1, 10))


EXTRAS = {
    "count": lambda game: game.count,
    "true count": lambda game: round(game.count * 52 / max(len(game.shoe), 1)),
    "tens left": lambda game: game.shoe.count(10) + (game.house[1] == 10 and not game.bug),
    "natural": lambda game: sorted(game.house[:2]) == [1, 10],
    "hole": lambda game: game.house[1],
    "next": lambda game: game.shoe[-1] if game.shoe else 0,
    "cards": lambda game: len(game.hand),
}


@dataclass
class Casino:
    """Blackjack with no base class, a global generator, and three values from `step`."""

    bug: str = ""
    decks: int = 0  # 0 is an infinite deck.
    dealt: float = 0.0
    h17: bool = False
    stands_on: int = 17
    peek: bool = False
    pays: float = 0.0  # 0: a natural is an ordinary 21.
    n_actions: int = 2
    double_on: tuple = ()
    late_options: bool = False
    hands: int = 2
    das: bool = True
    charlie: int = 0
    auto_21: bool = False
    first_total: int = 0
    illegal: str = "hit"
    extra: str = ""

    def __post_init__(self):
        self.shoe, self.count, self.stake, self.had_ace = [], 0, 1, False
        self.hand, self.house = [], []

    def draw(self, seen=True):
        if self.decks:
            card = (
                self.shoe.pop() if self.shoe or self.bug == "no shuffle" else self.shuffle().pop()
            )
        elif self.bug == "randint":
            card = random.randint(1, 10)
        elif self.bug == "faces":
            card = random.randint(1, 13)
        else:
            card = SUIT[int(random.random() * 13)]
        self.count += hi_lo(card) * (seen or self.bug == "count leak")
        return card

    def shuffle(self):
        self.shoe, self.count = SUIT * 4 * self.decks, 0
        random.shuffle(self.shoe)
        return self.shoe

    def value(self, hand):
        total = sum(hand)
        if 1 not in hand or self.bug == "low ace":
            return total, False
        if self.bug == "high ace":
            return total + 10 * hand.count(1), True
        return (total + 10, True) if total <= 11 else (total, False)

    def observe(self):
        total, soft = self.value(self.hand)
        upcard = self.house[0]
        if bug := self.bug:
            self.had_ace |= soft
            flags = {"holds ace": 1 in self.hand, "never soft": False, "sticky ace": self.had_ace}
            soft = flags.get(bug, soft)
            if bug == "dealer total" or (bug == "total after hit" and len(self.hand) > 2):
                upcard = self.value(self.house)[0]
        if not self.extra:
            return total, upcard, soft
        return total, upcard, soft, EXTRAS[self.extra](self)

    def reset(self):
        low = len(self.shoe) <= 52 * self.decks * (1 - self.dealt)
        if self.decks and low and not (self.bug == "no shuffle" and self.hand):
            self.shuffle()
        kept = self.hand if self.bug == "kept hand" else []
        self.hand = [*kept, self.draw(), self.draw()]
        while self.value(self.hand)[0] < self.first_total:
            self.hand.append(self.draw())
        if self.bug == "no naturals" and self.value(self.hand)[0] == 21:
            return self.reset()
        kept = self.house if self.bug == "kept dealer" else []
        self.house = [*kept, self.draw(), self.draw(seen=False)]
        self.stake = self.stake if self.bug == "kept stake" else 1
        self.waiting, self.played, self.is_split = [], [], False
        return self.observe()

    def allows(self, action):
        total, soft = self.value(self.hand)
        fresh = len(self.hand) == 2 or self.late_options
        if action == DOUBLE:
            on_total = not self.double_on or (total in self.double_on and not soft)
            return fresh and on_total and (self.das or not self.is_split)
        if action == SPLIT:
            room = len(self.waiting) + len(self.played) + 1 < self.hands
            pair = self.hand[0] == self.hand[1] or self.bug == "split anything"
            return len(self.hand) == 2 and pair and room
        return action != SURRENDER or (fresh and not self.is_split)

    def step(self, action):
        hand, bug = self.hand, self.bug
        peeks = self.peek and len(hand) == 2 and not self.is_split
        if peeks and 21 in (self.value(hand)[0], self.value(self.house)[0]):
            return self.end(self.settle(hand, self.value(self.house)[0]))
        if action > HIT and not self.allows(action):
            if self.illegal == "raises":
                raise ValueError("not allowed")
            if self.illegal in ("ignored", "penalised"):
                return self.observe(), -(self.illegal == "penalised"), self.illegal == "penalised"
            action = HIT if self.illegal == "hit" else STAND
        if action == SURRENDER:
            return self.end(0 if bug == "free surrender" else -0.5)
        if action == SPLIT:
            self.is_split = True
            self.waiting += [] if bug == "lost hand" else [[hand[1]]]
            self.hand = [*hand, self.draw()][:: 1 if bug == "unsplit" else 2][
                : 3 - (sum(hand) > 10)
            ]
            return self.observe(), 0, False
        if action != STAND:
            self.stake = 2 if action == DOUBLE and bug != "double one bet" else self.stake
            if action == HIT or bug != "double no card":
                hand.append(self.draw())
            total = self.value(hand)[0]
            over = total > 21 - (bug == "busts on 21") or (total == 21 and self.auto_21)
            if (
                not over
                and len(hand) != self.charlie
                and (action == HIT or bug == "double goes on")
            ):
                return self.observe(), 0.1 * (bug == "shaped"), False
        self.played.append((hand, self.stake))
        if self.waiting and not (bug == "bust ends split" and self.value(hand)[0] > 21):
            self.hand, self.stake = [*self.waiting.pop(), self.draw()], 1
            return self.observe(), 0, False
        dealer = self.play_dealer()
        return self.end(sum(stake * self.settle(cards, dealer) for cards, stake in self.played))

    def play_dealer(self):
        player, bug = self.value(self.hand)[0], self.bug
        limit = {"beats player": min(player + 1, 21), "stops ahead": min(player + 1, 17)}
        if bug == "new dealer":
            self.house = [self.draw(), self.draw()]
        while True:
            total, soft = (
                (sum(self.house), False) if bug == "dealer low ace" else self.value(self.house)
            )
            if total >= limit.get(bug, self.stands_on + (soft and self.h17)):
                return total
            if bug == "one card" and len(self.house) == 3:
                return total
            self.house.append(self.draw())

    def settle(self, hand, dealer):
        total = sum(hand) if self.bug == "settled hard" else self.value(hand)[0]
        if total > 21 - (self.bug == "busts on 21" and len(hand) > 2):
            return -2 if self.bug == "bust penalty" else -(self.bug != "both bust" or dealer <= 21)
        if self.pays:
            mine = total == 21 and len(hand) == 2 and not self.is_split
            theirs = dealer == 21 and len(self.house) == 2
            if mine or theirs:
                return self.pays * (mine and not theirs) - (theirs and not mine)
        if dealer > 21 or total > dealer or len(hand) == self.charlie:
            return 1.5 if total == 21 and self.bug == "any 21 bonus" else 1
        return -(total < dealer or self.bug == "ties lose")

    def end(self, reward):
        self.count += hi_lo(self.house[1]) * (self.bug != "count leak")
        return self.observe(), reward, True


SHOE = {"decks": 2, "dealt": 0.75}
# Each bug's kind of finding, and the rules that it needs.
BUGS = {
    "holds ace": ("hand", {}),
    "never soft": ("hand", {}),
    "low ace": ("hand", {}),
    "high ace": ("hand", {}),
    "busts on 21": ("hand", {}),
    "settled hard": ("hand", {}),
    "faces": ("hand", {}),
    "randint": ("cards", {}),
    "no naturals": ("cards", {}),
    "dealer total": ("leak", {}),
    "total after hit": ("leak", {}),
    "count leak": ("leak", SHOE | {"extra": "count"}),
    "hole shown": ("leak", {"extra": "hole"}),
    "natural shown": ("leak", {"extra": "natural"}),
    "next shown": ("leak", SHOE | {"extra": "next"}),
    "beats player": ("dealer", {}),
    "stops ahead": ("dealer", {}),
    "dealer low ace": ("dealer", {}),
    "one card": ("dealer", {}),
    "new dealer": ("dealer", {}),
    "shaped": ("payoff", {}),
    "bust penalty": ("payoff", {}),
    "both bust": ("payoff", {}),
    "ties lose": ("payoff", {}),
    "any 21 bonus": ("payoff", {}),
    "double one bet": ("payoff", {"n_actions": 3}),
    "free surrender": ("payoff", {"n_actions": 4}),
    "double no card": ("actions", {"n_actions": 3}),
    "double goes on": ("actions", {"n_actions": 3}),
    "lost hand": ("actions", {"n_actions": 5}),
    "unsplit": ("actions", {"n_actions": 5, "illegal": "ignored"}),
    "bust ends split": ("actions", {"n_actions": 5}),
    "split anything": ("actions", {"n_actions": 5}),
    "kept stake": ("reset", {"n_actions": 3}),
    "sticky ace": ("reset", {}),
    "kept hand": ("reset", {}),
    "kept dealer": ("reset", {}),
    "no shuffle": ("reset", SHOE),
}


class Shown:
    """A `Casino` whose observation is `show(game, total, upcard, soft)`."""

    def __init__(self, show, **rules):
        self.game, self.show = Casino(**rules), show
        self.n_actions = self.game.n_actions

    def reset(self):
        self.game.face = random.randrange(4)
        return self.show(self.game, *self.game.reset())

    def step(self, action):
        state, reward, done = self.game.step(action)
        return None if done else self.show(self.game, *state), reward, done, {}


State = namedtuple("State", "dealer player usable_ace")


@dataclass
class Hand:
    total: int
    dealer: int
    soft: bool


def name(card):
    return {1: "A", 10: random.choice(["10", "J", "Q", "K"])}.get(card, str(card))


def one_hot(size, index):
    return np.eye(size)[index]


OBSERVATIONS = {
    "list, ace 11": lambda game, t, u, s: [u + 10 * (u == 1), t, int(s)],
    "named tuple": lambda game, t, u, s: State(u, t, s),
    "dataclass": lambda game, t, u, s: Hand(t, u, s),
    "dict": lambda game, t, u, s: {"cash": random.randrange(999), "up": u, "hard": not s, "sum": t},
    "normalised": lambda game, t, u, s: np.array([t / 21, u / 10, s], np.float32),
    "offset": lambda game, t, u, s: np.array([t - 4, u - 1, s]),
    "offset, ace last": lambda game, t, u, s: (t - 4, (u - 2) % 10, s),
    "ace 10": lambda game, t, u, s: (t - 2, (u - 2) % 10 + 1, s),
    "hard total": lambda game, t, u, s: (t - 10 * s, u, s),
    "sum and aces": lambda game, t, u, s: (
        sum(game.hand) - game.hand.count(1),
        u,
        game.hand.count(1),
    ),
    "chart row": lambda game, t, u, s: ("A" * s + str(t), "A" if u == 1 else str(u)),
    "no flag": lambda game, t, u, s: (t, u),
    "face upcards": lambda game, t, u, s: (t, u + (u == 10) * game.face, s),
    "one-hot": lambda game, t, u, s: np.hstack(
        [one_hot(32, t), one_hot(11, u), one_hot(2, int(s))]
    ),
    "index": lambda game, t, u, s: (t - 4) * 20 + (u - 1) * 2 + s,
    "text": lambda game, t, u, s: f"{t}-{u}-{s}",
    "cards": lambda game, t, u, s: (game.hand, u),
    "named cards": lambda game, t, u, s: {
        "hand": [name(c) + "♠" for c in game.hand],
        "up": [f"{'A23456789K'[u - 1]}♥", "?"],
    },
    "padded cards": lambda game, t, u, s: np.array([u, *game.hand, *[0] * 12][:12]),
    "card counts": lambda game, t, u, s: np.append(np.bincount(game.hand, minlength=11)[1:], u),
}


class Gymnasium(gym.Env):
    """Action 0 hits, and a bet is 10 dollars."""

    action_space = gym.spaces.Discrete(2)

    def __init__(self, **rules):
        self.game = Casino(**rules)

    def reset(self, *, seed=None, options=None):
        return self.game.reset(), {}

    def step(self, action):
        state, reward, done = self.game.step(1 - action)
        return state, 10.0 * reward, done, False, {}


class Words:
    """String actions that only its code names, and it prints."""

    def __init__(self, **rules):
        self.game = Casino(**rules)

    def reset(self):
        print("New round")
        return self.game.reset()

    def step(self, action):
        return self.game.step(HIT if action == "hit" else STAND)


class Move(enum.Enum):
    HIT = "more"
    STICK = "enough"


class Enumerated:
    """Actions from an enumeration, the reward first, and an observation only on request."""

    def __init__(self, **rules):
        self.game = Casino(**rules)

    def new_game(self):
        self.game.reset()

    def get_state(self):
        return self.game.observe()

    def step(self, action):
        state, reward, done = self.game.step({Move.HIT: HIT, Move.STICK: STAND}[action])
        return reward, state, done


class OneRound:
    """No `reset`: the constructor deals. Actions 1 and 2, and `step` takes the state."""

    def __init__(self, **rules):
        self.game = Casino(**rules)
        self.state = self.game.reset()

    def step(self, state, action):
        return self.game.step({1: HIT, 2: STAND}[action])


class SettlesAtReset:
    """`reset` returns (observation, reward, done), and an array is changed in place."""

    def __init__(self):
        self.game, self.state = Casino(peek=True, pays=1.5), np.zeros(3)

    def reset(self):
        game = self.game
        self.state[:] = game.reset()
        if 21 in (game.value(game.hand)[0], game.value(game.house)[0]):
            return self.state, game.step(STAND)[1], True
        return self.state, 0, False

    def step(self, action):
        self.state[:], reward, done = self.game.step(action)
        return self.state, reward, done


class Masked(Casino):
    """It trusts the player to keep to its list of legal actions."""

    def legal_actions(self):
        return [action for action in range(self.n_actions) if Casino.allows(self, action)]

    def allows(self, action):
        return True


class Betting(Casino):
    """The bet varies, and is part of the observation."""

    def reset(self):
        self.bet = random.choice([5, 10, 25])
        return *super().reset(), self.bet

    def step(self, action):
        state, reward, done = super().step(action)
        return (*state, self.bet), reward * self.bet, done


INTERFACES = [Gymnasium, Words, Enumerated, OneRound, SettlesAtReset, Betting]


def random_rules(rng):
    """Return the arguments of a sound `Casino`, drawn with the `random.Random` `rng`."""
    decks = rng.choice([0, 0, 1, 1, 2, 6, 8])
    peek = rng.random() < 0.4
    return {
        "decks": decks,
        "dealt": rng.choice([0, 0.5, 0.75, 0.9, 1] if 0 < decks < 3 else [0.5, 0.75]),
        "h17": rng.random() < 0.5,
        "peek": peek,
        "pays": rng.choice([1, 1.2, 1.5] if peek else [0, 0, 1, 1.5]),
        "n_actions": rng.choice([2, 2, 3, 4, 5]),
        "double_on": rng.choice([(), (), (9, 10, 11), (10, 11)]),
        "hands": rng.choice([2, 3, 4]),
        "das": rng.random() < 0.5,
        "charlie": rng.choice([0, 0, 0, 0, 5]),
        "auto_21": rng.random() < 0.5,
        "illegal": rng.choice(["hit", "stand", "ignored", "penalised", "raises"]),
        "extra": rng.choice(["", "", "cards", *["count", "true count", "tens left"] * bool(decks)]),
    }


def true_rules(**options):
    """Return the `Rules` of a sound `Casino`."""
    game = Casino(**options)

    doubles, splits = game.n_actions > DOUBLE, game.n_actions > SPLIT
    on = {(): "any", (9, 10, 11): "9-11", (10, 11): "10-11"}[game.double_on]
    return Rules(
        decks=game.decks or "inf",
        penetration=game.dealt if game.decks else 0.75,
        hit_soft_17=game.h17,
        dealer_stands_on=game.stands_on,
        peek=game.peek,
        natural="casino" if game.pays else "ordinary",
        blackjack_pays=game.pays or 1.5,
        double_on=on if doubles else "none",
        surrender=("late" if game.peek else "early") if game.n_actions > SURRENDER else "none",
        max_hands=game.hands if splits else 1,
        double_after_split=game.das or not splits,
        hit_split_aces=splits,
        resplit_aces=splits and game.hands > 2,
        charlie=game.charlie,
        stand_on_21=("always" if game.peek else "after-hit") if game.auto_21 else "never",
    )
