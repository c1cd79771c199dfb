"""The devices, threads and processes that a run uses."""
