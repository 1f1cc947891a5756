"""Users' own agents and environments: scoring and simulating them, and grading a class.

In reading order:

- `scoring`: `holecard.score`, and the report of a score.
- `environments`: an environment's rules and wrappers. `state_space` lists its states.
- `homemade`: a user's own environment, in holecard's terms. `check_cache` has it checked once,
  `sightings` finds its observation of each decision, and `own_tables` reads its Q tables.
- `adapters`: one interface for tables, functions, networks and models.
- `vec_normalize`: Stable-Baselines3's normalising of observations.
- `preserve`: asking an agent without changing it.
- `sections`: the parts of that report that a training run's report shares.
- `plots`: the figures of a score's page.
- `scoreboard`: several scores side by side, and the folder that stores them.
- `rollout`: the Gymnasium loop, and `holecard.simulate`.
- `replay`: variance reduction for that loop.
- `values`: `holecard.values`.
- `prediction`: `holecard.score_values`, which compares a table of V or Q with those values.
- `grading`: `holecard.grade`, with `roster` for who is in a class and `gradebook` for the result.
"""
