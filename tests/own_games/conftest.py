"""Games from outside the package. Each is registered only while the tests of one file run."""

import itertools
import runpy

import gymnasium
import pettingzoo
import pytest

from rally_env.core import registry
from tests.helpers import ROOT

NUMBERS = itertools.count()
FOLDERS = "examples", "tests/own_games"


def file_of(name):
    (file,) = (file for folder in FOLDERS for file in (ROOT / folder).glob(f"{name}.py"))
    return file


@pytest.fixture(scope="module")
def _restored_registry():
    tables = registry.GAMES, registry._modules, registry._engines
    tables += (
        gymnasium.registry,
        *(getattr(pettingzoo, f"{kind}_registry", {}) for kind in ("aec", "parallel")),
    )
    known = {key for table in tables for key in table}
    yield
    for table in tables:
        for key in table.keys() - known:
            del table[key]


@pytest.fixture(scope="module")
def example(_restored_registry):
    """Runs a file of examples/ or of this folder, and gives what it defines."""
    loaded = {}

    def load(name):
        file = file_of(name)
        return loaded.get(name) or loaded.setdefault(name, runpy.run_path(str(file), run_name=name))

    return load


@pytest.fixture
def edited(_restored_registry):
    """Registers an example with some of its text replaced, under a name of its own, and gives its engine."""

    def register(name, *replacements):
        source = file_of(name).read_text(encoding="utf-8")
        source = source.replace("    presentation=WORDS,\n", "")  # so that a test can give its own
        for old, new in zip(replacements[::2], replacements[1::2], strict=True):
            assert old in source
            source = source.replace(old, new)
        own_name = f"edited_{next(NUMBERS)}"
        head, call, rest = source.partition("rally_env.register_game(\n")
        exec(f"{head}{call}{own_name!r},{rest.partition(',')[2]}", {"__name__": own_name})
        return registry.find_engine(own_name)

    return register
