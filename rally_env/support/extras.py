"""Optional dependencies."""

import importlib.util

from rally_env.support.errors import MissingExtra


def require_extra(extra: str, *modules: str) -> None:
    """Raise one line that says what to install, unless the modules are there."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise MissingExtra(f'this needs {module}: run `pip install ".[{extra}]"` in the rally-env folder')
