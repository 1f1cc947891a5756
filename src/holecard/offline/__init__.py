"""Rounds recorded as a Minari dataset, for offline learning and off-policy evaluation.

log       `log` and its result: play a behaviour policy, and record its episodes
dataset   write a dataset's folder, so that it is either complete or plainly unfinished
hdf5      write the episodes in Minari's HDF5 layout
"""
