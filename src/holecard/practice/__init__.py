"""Practice: play rounds, have each choice graded, and drill the mistakes.

Nothing here reads or prints. `cli/play.py` drives a session from the terminal, and `lab/play.py`
from the browser.

    card      what the player is graded against: a strategy, indices and a ramp
    table     the table from the player's seat, and the exact cost of each error
    results   the errors of a session, their cost an hour, and the file of missed hands
    session   the session and the drill, as a sequence of prompts and messages
"""
