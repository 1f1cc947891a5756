"""Index plays: from the solver, by name or from a file."""
