"""What is the same for every game: its engine, one game, a batch of games, replays and the registry."""
