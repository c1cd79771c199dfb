"""Drawing pictures, and showing them in a window."""
