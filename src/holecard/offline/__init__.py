"""Rounds recorded as a Minari dataset, for offline learning and off-policy evaluation.

log       `log` and its result: play a behaviour policy, and record its episodes
dataset   write the episodes to disk, in Minari's HDF5 format
"""
