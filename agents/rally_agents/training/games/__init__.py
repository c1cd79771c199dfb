"""Rewards that are written for one game."""
