"""What earlier releases stored for a registered game. These files are never rewritten."""

import shutil
import sys

import pytest

import rally_env
from rally_agents import load_bot
from rally_agents.training import resume
from tests.helpers import ROOT, python
from tests.test_formats import FORMATS, stored

PICKLED_CODE = (3, 11)


def test_a_position_and_a_view_with_a_guess(example):
    example("kuhn_poker")
    kept = stored("kuhn_v0_positions.json")
    assert rally_env.from_position(kept["whole"]).position(1) == kept["view"]
    assert rally_env.read_view(kept["view"]).determinize(5).position(1) == kept["view"]


def test_a_run_with_a_magnet_whose_bot_samples_its_moves(example, tmp_path):
    example("kuhn_poker")
    run, kept = shutil.copytree(FORMATS / "magnet_run_1", tmp_path / "run"), stored("kuhn_v0_positions.json")
    assert load_bot(run).temperature == 1
    assert load_bot(run).analyse(kept["view"]).probabilities == pytest.approx(kept["probabilities"], abs=1e-5)
    assert resume(run, steps=3000, quiet=True).magnet


@pytest.mark.slow
@pytest.mark.parametrize("is_imported", [False, True])
@pytest.mark.parametrize("file", ["kuhn_module_0_2", "kuhn_module_0_3", "kuhn_script_0_2", "kuhn_script_0_3"])
def test_a_pickled_game_and_batch_go_on(file, is_imported):
    """The pickle names the game's module or, if a script defined the game, holds its code."""
    if "script" in file and not is_imported and sys.version_info[:2] != PICKLED_CODE:
        pytest.skip("only the Python that pickled a function can run it")
    code = f"from tests.test_formats import check_pickled_games; check_pickled_games({file!r})"
    python(f"import sys; sys.path.append('examples'); {'import kuhn_poker; ' * is_imported}{code}", ROOT)
