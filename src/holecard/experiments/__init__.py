"""A training run with its curve, comparisons, the published experiments."""
