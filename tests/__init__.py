"""A regular package, so that the `tests` that Pgx installs does not hide it."""
