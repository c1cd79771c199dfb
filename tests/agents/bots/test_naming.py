import shutil
import sys
from pathlib import Path

import pytest

import rally_env
from rally_agents import BotError, load_bot
from rally_agents.arena import Ladder, as_html, run_arena
from rally_agents.bots.identity import fingerprint
from rally_agents.bots.naming import Spec
from rally_agents.training import train
from tests.helpers import DATA

BOT = DATA / "formats/run_1/bot.safetensors"


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("ppo", ("ppo", None, {})),
        ("my bot = runs/a , Temperature = 0.5", ("runs/a", "my bot", {"temperature": "0.5"})),
        ("search,nodes=5,000,guide=a,b", ("search", None, {"nodes": "5,000", "guide": "a,b"})),
        ("http://h:1?bot=a,b=c", ("http://h:1?bot=a,b=c", None, {})),
        ("x=cmd:env A=1 bot --set a,b=2", ("cmd:env A=1 bot --set a,b=2", "x", {})),
        (
            "llm:org/model:8b,base-url=http://h/v1?a=b",
            ("llm:org/model:8b", None, {"base_url": "http://h/v1?a=b"}),
        ),
    ],
)
def test_a_name_is_read(text, parts):
    assert Spec.read(text) == parts


def test_a_path_that_looks_like_a_label_and_options_is_a_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("lr=0.1,seed=2", "lr=0.1"):
        Path(folder).mkdir()
        shutil.copy(BOT, folder)
        assert load_bot(folder).temperature == load_bot(f"mine={folder}").temperature == 0
    assert load_bot("lr=0.1,temperature=2").temperature == 2


@pytest.mark.parametrize("folder", ["runs/lr=0.1,ent=0.02", "lr=0.1,lr=0.2,temperature=3"])
def test_a_folder_named_by_a_sweep_takes_options_and_guides_a_search(users_folder, folder):
    Path(folder.partition(",")[0]).mkdir(parents=True)
    Path(folder, "checkpoints").mkdir(parents=True)
    shutil.copy(BOT, folder), shutil.copy(BOT, Path(folder, "checkpoints/5.safetensors"))
    assert Spec.read(f"mine={folder},temperature=2") == (folder, "mine", {"temperature": "2"})
    assert [load_bot(name).temperature for name in (folder, f"{folder},temperature=2")] == [0, 2]
    search, rules = load_bot(f"search,guide={folder},nodes=128", "rabbit"), rally_env.variant("rabbit")
    assert (search.nodes, fingerprint(search.guide, rules)) == (128, fingerprint(load_bot(BOT), rules))
    (ladder := Ladder("ladder.json")).add([f"{folder},temperature=2"])
    assert ladder.report()["bots"][0]["name"] == f"{folder},temperature=2 at 5"


def test_a_run_that_is_called_like_a_built_in_bot_is_not_mixed_up_with_it(users_folder):
    shutil.copytree(BOT.parent, "medium")
    Path("medium/checkpoints").mkdir(), shutil.copy(BOT, "medium/checkpoints/5.safetensors")
    with pytest.raises(BotError, match=r"write builtin:medium or \./medium"):
        load_bot("medium", "rabbit")
    assert "in training" not in as_html(run_arena("rabbit", ["builtin:medium", "greedy"], 2))
    assert "in training" in as_html(run_arena("rabbit", [Path("medium"), "greedy"], 2))
    (ladder := Ladder("ladder.json", "rabbit", 2)).add([Path("medium")])
    assert ladder.add(["builtin:medium"]) == 2
    assert [bot["steps"] for bot in ladder.report()["bots"]] == [5, None]


def test_a_label_a_temperature_and_a_search_of_ones_own():
    report = run_arena("rabbit", ["warm=ppo,temperature=2", f"search,guide={BOT},nodes=128"], 2)
    assert (report["bots"][0]["name"], report["sources"][0]) == ("warm", "ppo,temperature=2")
    search = load_bot(f"search,guide={BOT},nodes=128", "rabbit")
    table = rally_env.variant("rabbit")
    assert (search.nodes, fingerprint(search.guide, table)) == (128, fingerprint(load_bot(BOT), table))


def test_a_config_takes_them(tmp_path):
    rivals = {
        "league": {"opponents": ["warm=ppo,temperature=2"]},
        "report": {"panel": ["a=random"], "games": 2},
    }
    model = train(
        {"game": "rabbit", "steps": 100, "ppo": {"games": 8}, **rivals}, tmp_path / "run", quiet=True
    )
    assert model.league.pool.bots[0].temperature == 2


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("ppo,temprature=1", "did you mean 'temperature'"),
        ("ppo,temperature=-1", "ppo: temperature: should be greater"),
        ("ppo,temperature=1,temperature=2", "given twice"),
        ("greedy,temperature=1", "takes no options"),
        ("search,guide=greedy", "is not a network"),
        ("search,guide=cmd:no-such-program", "is not a network"),
        (f"search,guide={BOT}", "is not a network for machbox"),
        ("search,nodes=0", "nodes"),
        ("mine=", "there is no bot"),
    ],
)
def test_a_faulty_name_is_refused_with_the_cause(name, cause):
    with pytest.raises(BotError, match=cause):
        load_bot(name, "machbox")


def test_a_fingerprint_follows_the_content_and_not_the_name(tmp_path):
    def of(name):
        return fingerprint(load_bot(name, "rabbit"), rally_env.variant("rabbit"))

    names = [
        "greedy",
        "solver",
        "random",
        "ppo",
        "easy",
        "search",
        "search,nodes=9",
        f"search,guide={BOT}",
        BOT,
    ]
    assert len(set(map(of, [*names, "tests.guests:First", "tests.guests:Seeded"]))) == len(names) + 2
    assert (of("a=hard"), of(shutil.copy(BOT, tmp_path))) == (of("ppo"), of(BOT))
    script, output, prints = tmp_path / "bot.py", tmp_path / "calls.txt", []
    for code, calls in (("pass", "1"), ("pass", "2"), ("print()", "2")):
        script.write_text(code), output.write_text(calls)
        prints.append(of(f"cmd:{sys.executable} {script} {output}"))
    assert prints[0] == prints[1] != prints[2]
