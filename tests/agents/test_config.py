import pytest

import rally_env
from rally_agents.config import Config, read_config
from tests.helpers import ROOT

TEXT = 'game = "machbox"\n# größer\nsteps = 5e6\n[ppo]\nentropy = 0.02\ngames = 2_048\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_reads_as_any_editor_saves_it(tmp_path, encoding):
    (tmp_path / "é c.toml").write_text(TEXT, encoding=encoding, newline="\r\n")
    config = read_config(tmp_path / "é c.toml")
    assert (config.steps, config.ppo.entropy, config.ppo.games) == (5_000_000, (0.02, 0.02), 2048)


@pytest.mark.parametrize("path", sorted((ROOT / "configs").glob("*.toml")), ids=lambda path: path.stem)
def test_the_shipped_configs_are_sound(path):
    config = read_config(path)
    assert not rally_env.new_game(config.game, **config.rules).is_over


def test_the_default_recipe_spells_out_the_defaults():
    assert read_config(ROOT / "configs/machbox.toml") == Config(game="machbox", minutes=3)


@pytest.mark.parametrize(
    ("text", "arguments", "complaint"),
    [
        ("[ppo]\nentrpy = 1", [], "ppo: unknown key 'entrpy' (did you mean 'entropy'?)"),
        ("[ppo]\ngames = 0", [], "ppo.games"),
        ("minutes = ", [], "c.toml: Invalid value"),
        ("[rules]\nlanes = 99", [], "lanes"),
        ("", ["--minutes", 1, "--steps", 5], "not both"),
        ("", ["--minutes", "nan"], "minutes"),
        ("", ["--rule", "lanes"], "NAME=VALUE"),
        ("", ["--rule", "car_lengths=1,2,3"], "each of the 2 seats"),
        ("", ["--device", "abacus"], "cannot use 'abacus'"),
        ("", ["--resume"], "no run to resume"),
    ],
)
def test_a_mistake_is_one_line_and_makes_no_folder(rally, tmp_path, text, arguments, complaint):
    (tmp_path / "c.toml").write_text(text)
    status, _, error = rally("train", "machbox", "--config", "c.toml", *arguments)
    assert (status, error.count("\n")) == (2, 1)
    assert complaint in error
    assert not (tmp_path / "runs").exists()
