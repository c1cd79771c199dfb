"""The games that a run learns from, its opponents and its rewards."""
