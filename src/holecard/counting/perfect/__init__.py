"""The ceiling: play and bets by the exact values of the cards left."""
