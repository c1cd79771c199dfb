"""What knows nothing of games: errors, checks of input, and reading and writing files."""
