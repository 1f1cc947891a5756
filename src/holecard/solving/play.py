"""play."""

import sys
from contextlib import nullcontext, redirect_stdout, suppress

from holecard.terminal.options import NO_RULE_FLAGS, Json, RuleFlags

_KEYS = {"stand": "s", "hit": "h", "double": "d", "surrender": "r", "split": "p"}
_RESCUE = "You may rescue the double: surrender, and lose only the first bet."


def _ask(legal: list[str]) -> str:
    offer = ", ".join(f"{_KEYS[action]} {action}" for action in legal)
    while True:
        answer = input(f"{offer}, q quit? ").strip().lower()
        if answer in ("q", "quit", "exit"):
            raise EOFError
        for action in legal:
            if answer in (action, _KEYS[action]):
                return action
        print("That is not one of the choices here.")


def _comment(action: str, best: str, loss: float, worth: float) -> tuple[str, str]:
    """What to say of a choice, and in which colour."""
    if loss > 0:
        return f"Best: {best}. Your {action} costs {loss:.2%} of the bet.", "red"
    return f"Right: to {action} is best, worth {worth:+.2%}.", "green"


def play(*, seed: int | None = None, json: Json = False, flags: RuleFlags = NO_RULE_FLAGS) -> None:
    """Play in the terminal, and hear after each choice what the best one was.

    Args:
        seed: The same seed deals the same shoes.
    """
    from holecard.envs.blackjack import BlackjackEnv
    from holecard.exact.advice import Held, action_values
    from holecard.exact.solution import solution_of
    from holecard.game.actions import ACTIONS
    from holecard.game.situations import DOUBLED
    from holecard.support.checks import Seed, check
    from holecard.terminal import printing

    env = BlackjackEnv(flags.over(), render_mode="ansi")
    seed = check("seed", seed, Seed | None)
    with printing.working("Shuffling"):
        solution = solution_of(env.rules)
        _, info = env.reset(seed=seed)
    rounds, winnings = 0, 0.0
    losses: list[float] = []  # One for each choice.
    with (
        redirect_stdout(sys.stderr) if json else nullcontext(),
        suppress(EOFError, KeyboardInterrupt),
    ):
        printing.say(f"Rules: {env.rules}. Advice is exact for your cards and a full shoe.", "dim")
        while True:
            printing.say(f"\nRound {rounds + 1}", "bold")
            over = False
            while not over:
                action, table = "stand", env.felt.tables[0]
                if info["action_mask"].sum() > 1:
                    spot, room = table["spots"][table["turn"]], info["action_mask"][-1]
                    cards = tuple(env.felt.cards(int(table["turn"])))
                    held = Held(cards, int(spot["split_card"]), room, bool(spot["doubled"]))
                    values = action_values(solution, held, int(table["upcard"]))
                    best = max(values, key=values.__getitem__)
                    printing.say(env.render())
                    if DOUBLED[table["situation"]]:
                        printing.say(_RESCUE, "dim")
                    action = _ask(list(values))
                    worth = values[action]
                    loss = values[best] - worth
                    losses.append(loss)
                    printing.say(*_comment(action, best, loss, worth))
                _, reward, over, _, info = env.step(ACTIONS.index(action))
            rounds, winnings = rounds + 1, winnings + reward
            printing.say(f"{env.render()}\nThis round {reward:+g}, in all {winnings:+g}.")
            _, info = env.reset()
    choices, cost = len(losses), sum(losses, 0.0)
    mistakes = sum(loss > 0 for loss in losses)
    if json:
        won = {"rounds": rounds, "winnings": winnings}
        chosen = {"choices": choices, "mistakes": mistakes, "cost": cost}
        printing.print_json(won | chosen | {"rules": env.rules.as_json()})
    else:
        printing.say(
            f"\nRounds: {rounds}. Winnings: {winnings:+g} bets. "
            f"Best choices: {choices - mistakes} of {choices}. "
            f"Mistakes cost {cost:.3f} bets in expectation.",
            "bold",
        )
