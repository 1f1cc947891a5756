"""The published experiments. Each module has `SEEDS` and `reproduce`."""
