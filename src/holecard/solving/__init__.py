"""Exact answers: solve and advise."""
