"""Learners. They see rounds played and nothing else."""
