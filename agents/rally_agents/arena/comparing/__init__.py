"""Groups of training runs, compared over their seeds."""
