import subprocess
import sys

import httpx
import pytest

from tests.helpers import running


@pytest.fixture(scope="package")
def server():
    """The address of a real `rally serve`."""
    extra = "--bot", "first=tests.guests:First", "--bot", "raises=tests.guests:Raises"
    extra += "--bot", "narrow=machbox_v1_easy"  # it plays only the usual road
    command = [sys.executable, "-m", "rally_agents", "serve", "--port", 0, *extra]
    with running(command, stdout=subprocess.PIPE, text=True) as process:
        yield process.stdout.readline().split()[2].rstrip("/")


@pytest.fixture
def http(server):
    with httpx.Client(base_url=server, timeout=60, trust_env=False) as client:
        yield client
