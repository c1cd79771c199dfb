"""The last release's API stands but for the changelog's breaks, and a newcomer can read what to call."""

import inspect
import json
import re
from fnmatch import fnmatchcase

import pytest

import rally_env
from tests.helpers import DATA, ROOT
from tests.public_api import describe, exported, is_ours, javascript

BY_PLACE = "POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD"
RELEASED = json.loads((DATA / "api/0_3.json").read_text())

MOVED = {
    "rally_env.aec": "rally_env.adapters.aec",
    "rally_env.view": "rally_env",
    "rally_agents.bots.machbox": "rally_agents.bots.games.machbox",
    "rally_agents.bots.rabbit": "rally_agents.bots.games.rabbit",
    "rally_agents.bots.neural": "rally_agents.bots.networks.neural",
    "rally_agents.serving.export": "rally_agents.export.onnx",
    "rally_agents.serving.javascript": "rally_agents.export.javascript",
    "rally_agents.training.levels": "rally_agents.bots.games.machbox.rewards",
}
"""Modules whose contents are held to the release under a new name. The changelog must name the old one."""

UNGROUPED = "observations relative continuous play_unnumbered title explain render_text narrate events draw"
UNGROUPED += " averages positions is_open_table turn_outcome house_rules warm_up ungrouped"
BROKEN = {
    "rally_env.games": ["rally_env.games:*"],
    "Variant.upgraded": ["rally_env:Variant.upgraded"],
    "register_game": [f"rally_env:register_game({keyword})" for keyword in UNGROUPED.split()],
    "redeal": ["rally_env:register_game(redeal)"],
    "Mirror": [
        "rally_env.authoring:Mirror*",
        "rally_env.authoring:Encodings?mirror*",
        "*:register_game(mirror)",
    ],
    "most_features": ["rally_env.authoring:Relative?most_features*"],
    "in_arrays": ["rally_env.authoring:Relative?in_arrays*"],
    "from_state": ["rally_env.authoring:Relative.from_state"],
    "as_in_0_2": ["*.as_in_0_2"],
    "BOTS": ["rally_agents.bots.games.*:BOTS"],
    "WEIGHTS": ["rally_agents.bots.games.*:WEIGHTS"],
    "CONTINUOUS": ["rally_agents.bots.games.rabbit:CONTINUOUS*"],
    "trained_for": ["*:NeuralBot(trained_for)"],
    "Player(": ["*:Player(is_local)", "*:Player(at_once)", "*:Player(remembers)"],
    "check_folder": ["*:Recording.check_folder(outputs)"],
    "symmetric": ["*:Config.symmetric"],
    "relate": ["wasm * relate"],
    "focus": ["wasm machbox focus"],
    "observation_size": ["wasm machbox observation_size"],
    "value_among": ["wasm machbox value_among"],
    "network_for": ["wasm rabbit network_for"],
    "place_by_eye": ["wasm rabbit place_by_eye", "wasm rabbit place_stone"],
}
"""The deliberate breaks, as patterns of `name` or `name(argument)`, by a word of their changelog entry."""

NOT_ON_THE_CLASS = {
    "rally_agents.envs:LearnerVectorEnv.autoreset_mode",
    "rally_agents.training:RallyVecEnv.render_mode",
}
"""Each instance still has these, where `describe` does not look."""


def breaks(old, new):
    """The arguments that are gone, have moved, or are newly required."""
    now = {name: (place, kind, is_required) for place, (name, kind, is_required) in enumerate(new)}
    for place, (name, kind, is_required) in enumerate(old):
        if kind.startswith("VAR") or kind == "POSITIONAL_ONLY":
            is_kept = any(each[1] in (kind, BY_PLACE[1] * (kind in BY_PLACE)) for each in new)
        else:
            is_kept = name in now and now[name][2] <= is_required and now[name][1] != "POSITIONAL_ONLY"
            is_kept = is_kept and (kind not in BY_PLACE or now[name][:2] == (place, kind))
        if not is_kept:
            yield name
    for name, kind, is_required in new[len(old) :]:
        if is_required and not kind.startswith("VAR") and name not in (each[0] for each in old):
            yield name


def unlisted_breaks(old, new):
    faults = list(old.keys() - new.keys() - NOT_ON_THE_CLASS)
    faults += [
        f"{name}({each})"
        for name in old
        if old[name] and new.get(name)
        for each in breaks(old[name], new[name])
    ]
    patterns = [pattern for each in BROKEN.values() for pattern in each]
    return sorted(fault for fault in faults if not any(fnmatchcase(fault, each) for each in patterns))


def in_javascript(name):
    return name.startswith(("js ", "wasm "))


def test_the_releases_names_arguments_flags_and_routes_still_stand():
    old = {}
    for name, parameters in RELEASED.items():
        module, colon, rest = name.partition(":")
        if not in_javascript(name):
            old[MOVED.get(module, module) + colon + rest] = parameters
    assert unlisted_breaks(old, describe()) == []


@pytest.mark.slow
def test_the_releases_javascript_and_webassembly_still_stand():
    old = dict.fromkeys(filter(in_javascript, RELEASED))
    assert unlisted_breaks(old, dict.fromkeys(javascript())) == []


def test_the_changelog_gives_each_break_an_upgrade_step():
    entries = re.split(r"^- ", (ROOT / "CHANGELOG.md").read_text(encoding="utf-8"), flags=re.M)
    steps = "".join(entry for entry in entries if "Upgrade:" in entry)
    assert [word for word in (*MOVED, *BROKEN) if word not in steps] == []


def test_the_check_notices_a_break():
    a, b, optional = ["a", BY_PLACE[1], True], ["b", BY_PLACE[1], True], ["c", BY_PLACE[1], False]
    assert [
        any(breaks([a, b], new))
        for new in ([a, b, optional], [b, a], [a], [a, b, ["c", "KEYWORD_ONLY", True]])
    ] == [False, True, True, True]


def test_public_calls_explain_their_arguments_and_results():
    calls = {name: thing for name, thing in exported().items() if inspect.isfunction(thing)}
    for owner in (rally_env.Game, rally_env.Batch, rally_env.View, rally_env.Replay):
        members = inspect.getmembers(owner, inspect.isroutine)
        calls |= {
            f"{owner.__name__}.{name}": each
            for name, each in members
            if name[0] != "_" and name in vars(owner)
        }
    missing = []
    for name, call in calls.items():
        if not is_ours(call) or ".rewards:" in name:  # only configs name these
            continue
        signature, doc = inspect.signature(call), call.__doc__ or ""
        arguments = [each for each in signature.parameters if each != "self"]
        wanted = [f"{each}: " for each in arguments] + ["Returns:"] * bool(
            arguments and signature.return_annotation
        )
        missing += [f"{name} {word}" for word in wanted if word not in doc] + [name] * (not doc)
    assert missing == []


def test_pages_that_the_source_points_to_exist():
    sources = [*ROOT.glob("rally_env/**/*.py"), *ROOT.glob("agents/**/*.py"), *ROOT.glob("examples/*.py")]
    pages = {
        page for file in sources for page in re.findall(r"docs/[\w/-]+\.md", file.read_text(encoding="utf-8"))
    }
    assert pages
    assert [page for page in pages if not (ROOT / page).exists()] == []


def test_the_command_gives_the_version(rally):
    assert rally("--version")[:2] == (0, f"rally-env {rally_env.__version__}\n")
