"""Counting: indices, ramps, SCORE and risk."""
