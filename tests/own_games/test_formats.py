"""What release 0.3 stored for a registered game. These files are never rewritten."""

import shutil

import pytest

import rally_env
from rally_agents import load_bot
from rally_agents.training import resume
from tests.test_formats import FORMATS, stored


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
