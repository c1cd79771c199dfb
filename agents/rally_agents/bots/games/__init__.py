"""The scripted, searching and shipped bots of each built-in game."""
