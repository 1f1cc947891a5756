"""Templates, drawing and words that the features share."""
