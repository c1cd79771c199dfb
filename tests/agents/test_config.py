import math

import pytest

import rally_env
from rally_agents.cli.options import rule_options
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
    assert not rally_env.new_game(config.game or "machbox", **config.rules).is_over
    assert all(recipe.parent == path.parent.resolve() and recipe.is_file() for recipe in config.recipes)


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


def option(text):
    config = Config().with_settings(["network.module=nets:Small", f"network.options.x={text}"])
    return config.with_settings([]).network.options["x"]


VALUES = {
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys(("1e-3", "1E-3", ".001", "0.001", "1.e-3"), 0.001),
    **dict.fromkeys(("[64, 32]", "(64,32)", "[64,32,]"), [64, 32]),  # noqa: RUF024
    **dict.fromkeys(("{a = true}", '{"a": true}', "{'a': True}"), {"a": True}),  # noqa: RUF024
    **{text: text for text in ("relu", "none", "3x3", "e5", "runs/a", "a,b", "1#2", "C:\\new", "")},
    "True": True,
    "[True, False]": [True, False],
    "(64,)": [64],
    "1_000": 1000,
    "-inf": -math.inf,
    '"no"': "no",
    "'007'": "007",
}


@pytest.mark.parametrize("text", VALUES)
def test_a_value_arrives_as_it_was_meant(text):
    assert repr(option(text)) == repr(VALUES[text])
    assert not text or "," in text or repr(rule_options([f"x={text}"], None)["x"]) == repr(VALUES[text])


@pytest.mark.parametrize(
    "text",
    [
        "None",
        "null",
        "no",
        "Off",
        "[64,64",
        "64,64]",
        "64,64",
        "64,",
        "[a,b]",
        "0,5",
        "[2,000]",
        "1/3",
        "007",
        '"a',
    ],
)
def test_an_option_that_would_arrive_as_other_text_is_refused(text):
    with pytest.raises(rally_env.RallyError, match=r"options\.x"):
        option(text)


def test_a_rule_is_not_taken_for_a_setting_of_the_ladder(rally):
    assert "seed is not a rule option" in rally("ladder", "l.json", "add", "greedy", "--rule", "seed=1")[2]


def test_keys_with_types_take_any_spelling():
    config = Config(steps=5, start_from="ppo").with_settings(
        [
            "steps=None",
            "start_from=null",
            "imitation={teacher='ppo', alone=true}",
            'ppo.clip="0.1"',
            "network.hidden=(8,4)",
        ]
    )
    assert config == Config.read(
        {"imitation": {"teacher": "ppo", "alone": True}, "ppo": {"clip": 0.1}, "network": {"hidden": [8, 4]}}
    )
    rules = rule_options(["recovery=False", "car_lengths=2,3", "max_rounds=1,000"], None)
    assert rally_env.variant("machbox_v0", **rules).rules["max_rounds"] == 1000


@pytest.mark.parametrize("setting", ["ppo.learning_rate=0,001", "ppo.entropy=0,1", "network.hidden=[8,8"])
def test_a_mistyped_number_or_list_is_not_taken_for_another(setting):
    with pytest.raises(rally_env.RallyError, match=setting.partition("=")[0]):
        Config().with_settings([setting])
