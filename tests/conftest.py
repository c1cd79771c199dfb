import os
import sys

import pytest
from hypothesis import HealthCheck, settings

from rally_agents.cli import main
from rally_agents.config import Config
from rally_agents.imports import finder
from rally_env.core.registry import BUILT_IN
from rally_env.support.ids import game_id
from tests.browser import browser, page  # noqa: F401 (fixtures)
from tests.endpoint import endpoint  # noqa: F401 (a fixture)
from tests.seeding import pytest_addoption, pytest_runtest_protocol  # noqa: F401 (hooks)

os.environ["SDL_VIDEODRIVER"] = "dummy"
os.environ["OMP_NUM_THREADS"] = "1"  # on a busy machine, torch's threads mostly wait for each other
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Turn `slow_after_first` into `slow` marks, before `-m` selects by those."""
    first_cases = {}
    for item in items:
        is_first = first_cases.setdefault(item.nodeid.partition("[")[0], item) is item
        if item.get_closest_marker("slow_after_first") and not is_first:
            item.add_marker("slow")


@pytest.fixture(autouse=True, scope="session")
def _own_sealing_key(tmp_path_factory):
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(params=list(BUILT_IN))
def name(request):
    """Each game in turn, which means its newest version."""
    return request.param


@pytest.fixture(params=[game_id(name, number) for name, versions in BUILT_IN.items() for number in versions])
def version(request):
    """The id of each version of each game in turn."""
    return request.param


@pytest.fixture(scope="session")
def short_run(tmp_path_factory):
    """A Machbox run that is just long enough to have learnt something: its folder and model."""
    from rally_agents.training import train

    folder = tmp_path_factory.mktemp("runs") / "short"
    config = Config.read(
        {"game": "machbox", "steps": 400_000, "ppo": {"games": 256}, "report": {"games": 20}}
    )
    return folder, train(config, folder, quiet=True)


@pytest.fixture
def users_folder(monkeypatch, tmp_path):
    """An empty working directory, whose modules are forgotten after the test."""
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    for top in [name for name, file in finder.locations.items() if file.is_relative_to(tmp_path)]:
        del finder.locations[top]
        for name in [name for name in sys.modules if name.partition(".")[0] == top]:
            del sys.modules[name]


@pytest.fixture
def rally(capsys, monkeypatch, tmp_path):
    """Run the command line in an empty folder; returns the exit status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "120")

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run
