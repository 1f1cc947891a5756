"""`benchmark`: any learner on frozen tasks, set among the built-in ones."""
