"""What blackjack is: rules, hands, the shoe and its count, one round."""
