"""Plumbing with no blackjack in it: checked input, compilation, files, threads."""
