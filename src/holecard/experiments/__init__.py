"""Training one learner, and comparing several."""
