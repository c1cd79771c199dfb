"""What a person at a terminal is told about compiling. A pipe or a log gets none of it."""

import contextlib
import os
import sys


def say_compiling() -> None:
    _say_once("COMPILING", "compiling the rules, which may take 10 seconds or more. This happens once.")


def say_not_saved(why: str) -> None:
    _say_once("NOT_SAVED", f"{why}. Each run compiles anew until RALLY_CACHE_DIR names a writable folder.")


def _say_once(topic: str, text: str) -> None:
    """The environment remembers it, so that worker processes do not say it again."""
    variable = f"_RALLY_SAID_{topic}"
    with contextlib.suppress(AttributeError, ValueError):  # standard error may be missing, or closed
        if variable not in os.environ and sys.stderr.isatty():
            os.environ[variable] = "1"
            print(f"rally-env: {text}", file=sys.stderr)
