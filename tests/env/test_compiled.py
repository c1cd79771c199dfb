import shutil
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest

import rally_env
from tests.helpers import ROOT, python

ROLL = """
import numpy as np
from rally_env.core.kernels import SLOT, pick_at_random
actions = np.zeros(1, np.int64)
pick_at_random(1, np.zeros(1, SLOT), np.ones((1, 1000), np.int8), actions)
print(actions[0], "cached" if pick_at_random.serial.stats.cache_hits else "compiled")
"""


@pytest.mark.slow
def test_a_change_to_a_callee_in_another_file_is_noticed(tmp_path):
    shutil.copytree(ROOT / "rally_env", tmp_path / "rally_env", ignore=shutil.ignore_patterns("__pycache__"))
    first, second = (python(ROLL, tmp_path, RALLY_CACHE_DIR=tmp_path / "cache") for _ in range(2))
    assert second == first.replace("compiled", "cached") != first
    source = tmp_path / "rally_env" / "core" / "chance.py"
    source.write_text(source.read_text().replace("np.uint64(faces)", "np.uint64(1)"))
    assert python(ROLL, tmp_path, RALLY_CACHE_DIR=tmp_path / "cache") == "0 compiled" != first
    assert not list((tmp_path / "rally_env").rglob("*.nb?")), "a read-only install must not be written to"


@pytest.mark.slow
def test_two_first_runs_at_once(tmp_path):
    with ThreadPoolExecutor(2) as pool:
        one, other = pool.map(lambda _: python(ROLL, RALLY_CACHE_DIR=tmp_path).split()[0], range(2))
    assert python(ROLL, RALLY_CACHE_DIR=tmp_path) == f"{one} cached" == f"{other} cached"


def test_it_runs_with_nowhere_to_cache(tmp_path):
    (tmp_path / "file").touch()
    assert python(ROLL, RALLY_CACHE_DIR=tmp_path / "file").endswith("compiled")


@pytest.mark.slow_after_first
def test_a_games_kernels_are_cached_across_processes(name):
    rally_env.Batch(name, 1)
    kernel = f"rally_env.Batch({name!r}, 1).variant.engine.kernels.step_all.serial"
    code = f"import rally_env; print(len({kernel}.stats.cache_hits))"
    assert python(code) == "1"


def test_kernels_compile_once_whatever_the_options_and_input_types(name):
    for players, dtype in [(2, np.int64), (3, np.uint8), (4, np.int32)]:
        batch = rally_env.Batch(name, players, seed=2**63 + players, players=players)
        batch.step(batch.random_actions().astype(dtype))
        batch.observe(np.zeros(players, dtype))
        game = rally_env.new_game(name, players=players)
        game.play(dtype(game.action_mask().argmax()))
        game.observation(dtype(1))
    kernels = batch.variant.engine.kernels
    for kernel in (
        kernels.deal_one,
        kernels.play_one,
        kernels.observe_one,
        kernels.observe_all,
        kernels.step_all.serial,
    ):
        assert len(kernel.signatures) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    "damage", [lambda data: data[:100], lambda data: b"", lambda data: data[:-9] + bytes(9)]
)
def test_a_damaged_cache_costs_a_compile(tmp_path, damage):
    first = python(ROLL, RALLY_CACHE_DIR=tmp_path)
    for file in tmp_path.iterdir():
        file.write_bytes(damage(file.read_bytes()))
    assert python(ROLL, RALLY_CACHE_DIR=tmp_path) == first


def test_other_peoples_numba_code_compiles_even_with_no_module():
    exec("def plus_one(x): return x + 1", space := {})
    assert numba.njit(space["plus_one"])(1) == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "setting", ["DISABLE_JIT=1", "BOUNDSCHECK=1", "OPT=0", "CACHE_DIR=/dev/null/no", "CPU_NAME=generic"]
)
def test_it_works_under_numbas_own_settings(tmp_path, setting):
    name, value = f"NUMBA_{setting}".split("=")
    assert python(ROLL, RALLY_CACHE_DIR=tmp_path, **{name: value}) == "883 compiled"
