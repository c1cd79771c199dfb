import json
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
NEEDS_NODE = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("node"), reason="needs Node")]


def run(*command, cwd=None, given=""):
    done = subprocess.run(list(map(str, command)), cwd=cwd, input=given, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-3000:]
    return done.stdout


def node(package, body, given=None):
    """What a function's body returns, with `load`, `rally`, `given` and `assert` at hand."""
    code = f"""
        import assert from "node:assert/strict";
        import {{ readFileSync }} from "node:fs";
        import {{ load, RallyError }} from {json.dumps((package / "index.js").as_uri())};
        const [rally, given] = [await load(), JSON.parse(readFileSync(0, "utf8"))];
        console.log(JSON.stringify((await (async () => {{ {body} }})()) ?? null));
    """
    return json.loads(run("node", "--expose-gc", "--input-type=module", "-e", code, given=json.dumps(given)))


def is_close(one, other, tolerance):
    """Whether two JSON values are equal, but for the rounding of their numbers."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(is_close(one[key], other[key], tolerance) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(is_close, one, other, [tolerance] * len(one)))
    if isinstance(one, float) and isinstance(other, int | float):
        return abs(one - other) <= tolerance * max(1, abs(one))
    return one == other and isinstance(one, bool) == isinstance(other, bool)
