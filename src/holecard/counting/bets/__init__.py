"""How much to bet, and what that wins and risks."""
