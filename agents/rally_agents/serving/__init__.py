"""Bots for other programs: over HTTP, and over standard input and output."""
