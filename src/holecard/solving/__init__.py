"""Exact answers for users.

solve    `solve` and `transitions`: a whole game
advise   `advise`: one hand, after some cards have been seen or at a count
"""
