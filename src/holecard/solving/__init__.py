"""Exact answers: solve, advise, and play with advice."""
