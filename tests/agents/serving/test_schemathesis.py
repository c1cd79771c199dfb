import subprocess
import sys

import pytest


@pytest.mark.slow
def test_no_generated_request_gets_a_5xx(server, tmp_path):
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server}/openapi.json", "--seed", "0"]
    command += ["--checks", "not_a_server_error", "--max-examples", "40", "--suppress-health-check", "all"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr
