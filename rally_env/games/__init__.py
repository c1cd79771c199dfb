"""The built-in games. Each registers itself as a game from outside would."""
