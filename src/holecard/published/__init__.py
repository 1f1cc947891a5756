"""Reproductions of published blackjack experiments.

- `reproduce`: the public function, which runs one of them and saves it.
- `findings`: what they share: our results beside the published ones, and the verdict on each.
- `tutorial`: a tutorial's Q-learner in a home-made environment, and what holds it back.
- `perez_uribe`: Pérez-Uribe and Sanchez's SARSA network.
- `sutton_barto`: the Monte Carlo methods of Sutton and Barto's figures 5.1 to 5.3.

Each experiment's module has a function `run_experiment`, and builds its own report.
"""
