"""Rounds logged as a Minari dataset, for offline learning and off-policy evaluation."""
