"""The simulator: estimates of what exact values cannot cover, such as the cut card and counting.

In reading order:

- `result`: `Simulation`, a mean with its confidence interval.
- `control_variates`: the zero-mean terms that are subtracted from winnings to reduce variance.
- `accumulators`: running sums by count and by shoe, and the standard errors that they give.
- `habits`: a counter's spots, back-counting and side count.
- `simulator`: the loop over rounds, and its division into seeded jobs.
- `plots`: plots of simulated winnings.
"""
