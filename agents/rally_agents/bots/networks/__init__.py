"""Trained networks as bots: their files and their forward passes."""
