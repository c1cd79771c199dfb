"""Each script in examples/ runs, at a tiny size."""

import runpy
import sys

import pytest

from tests.helpers import ROOT

SLOW = pytest.mark.slow


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "words"),
    [
        pytest.param("conv_planes 1", "Evaluation(steps=8192", marks=SLOW),
        pytest.param("shaped_reward 1", "Evaluation(steps=32768", marks=SLOW),
        ("own_loop 2e4", "It beats greedy"),
        pytest.param("determinized_search 1", "It beats greedy", marks=SLOW),
        pytest.param("optuna_sweep 16000 3", "The best trial", marks=SLOW),
        pytest.param("offline_cloning 20", "It beats greedy", marks=SLOW),
        pytest.param("openspiel_ismcts 1 2", "It beats greedy", marks=SLOW),
        pytest.param("relative_maskable_ppo 1000", "never seen", marks=SLOW),
        pytest.param("tianshou_dqn 1000", "It beats random", marks=SLOW),
        pytest.param("torchrl_ppo 1000", "It beats random", marks=SLOW),
    ],
)
def test_it_runs(command, words, tmp_path, monkeypatch, capsys):
    name, *arguments = command.split()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [name, *arguments])
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert words in capsys.readouterr().out
