"""Gradients and the optimiser."""
