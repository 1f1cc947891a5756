"""What a strategy is worth, by playing."""
