"""The torch networks that are trained, and their export as bots."""
