"""Practice in the terminal: play, graded against the player's own card."""
