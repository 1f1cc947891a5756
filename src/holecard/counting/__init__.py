"""What a count is worth: bet ramps, SCORE and risk."""
