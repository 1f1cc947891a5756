"""What a strategy, or someone's own agent, is worth."""
