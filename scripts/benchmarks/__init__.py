"""The measurements behind the speeds in docs/results.md. `scripts/benchmark.py` runs them."""
