"""From the results of games to win rates, ratings and their intervals."""
