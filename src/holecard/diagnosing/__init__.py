"""Recording a user's own training loop, and explaining why its agent falls short.

In reading order:

- `watch`: `holecard.Watch`, the wrapper that the user's loop trains in.
- `curve`: the agent's exact learning curve.
- `recording`: the transition counts, and a sample of the Q table's updates.
- `diagnosis`: `holecard.diagnose` and its result, which use the four modules below.
- `planning`: value iteration on the recorded experience.
- `update_rule`: reading the step size, the discount and the method from the sampled updates.
- `retraining`: simulating the learner, to measure what a change of setting would save.
- `advice`: the findings, costliest first.
"""
