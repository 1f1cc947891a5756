"""Any learner as a counter."""
