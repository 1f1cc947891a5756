"""`indices`: a counter's card, for one sheet of paper."""
