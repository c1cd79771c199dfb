"""The measurements behind docs/performance.md. `scripts/benchmark.py` runs them."""
