"""What a strategy is worth, by enumeration."""
