"""Playing a match's games, here or on workers, and keeping their log."""
