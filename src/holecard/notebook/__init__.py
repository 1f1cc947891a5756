"""How each result shows itself in a notebook."""
