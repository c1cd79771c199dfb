"""Different bots have different fingerprints, and one bot keeps its own."""

import functools
import json
import logging
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import rally_env
from rally_agents import load_bot
from rally_agents.arena import Ladder, run_arena
from rally_agents.bots.identity import fingerprint
from rally_env import RallyError
from tests import guests
from tests.helpers import DATA, ROOT, write_files

STORED = DATA / "formats/bots_0_2"

pytestmark = pytest.mark.usefixtures("users_folder")


class Holds(guests.First):
    def __init__(self, setting):
        self.setting, self.itself = setting, self
        self.plumbing = threading.Lock(), logging.getLogger("bot"), np.random.default_rng()


def of(bot, game="rabbit"):
    return fingerprint(load_bot(bot, game) if isinstance(bot, str) else bot, rally_env.variant(game))


def column(key):
    return [bot[key] for bot in json.loads(Path("ladder.json").read_text())["bots"]]


def settings():
    def adds(amount):
        return lambda value: value + amount

    def local_class(depth):
        class Local:
            def look(self):
                return depth

        return Local()

    return [
        *(1, 2, "1", None, [1], {"depth": 1}, {"depth": 2}, {"a", "b", "c"}, Path("a"), Path("b")),
        *(np.zeros(3), np.ones(3), min, max, adds(1), adds(2), functools.partial(round, ndigits=1)),
        *(local_class(1), local_class(2), Holds(1), Holds(2), "http://a/v1", "http://b/v1"),
        *(load_bot(name, "rabbit") for name in ("greedy", "random", "ppo", "easy", "tests.guests:First")),
    ]


def test_objects_of_one_class_are_known_by_what_they_hold():
    first, again = ([of(Holds(each)) for each in settings()] for _ in range(2))
    assert first == again
    assert len(set(first)) == len(first)


def test_an_object_is_known_by_its_torch_weights():
    import torch

    bot = Holds(torch.nn.Linear(2, 2))
    before = of(bot)
    assert of(bot) == before
    bot.setting.bias.data += 1
    assert of(bot) != before


@pytest.mark.slow
def test_an_object_has_the_same_fingerprint_in_another_process():
    code = "from tests.agents.bots.test_identity import *; print(of(Holds(settings())))"
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, check=True)
    assert done.stdout.strip() == of(Holds(settings()))


def test_a_log_resumes_with_an_object_that_remembers_but_not_with_another():
    spy, match = guests.Spy(), {"log": "log.jsonl", "resume": True, "max_rounds": 2}
    for bot, games in ((spy, 2), (spy, 4), (guests.Spy(), 6)):
        assert run_arena("rabbit", [bot, "greedy"], games, **match)["games"] == games
    spy.depth = 3
    with pytest.raises(RallyError, match="Spy has changed"):
        run_arena("rabbit", [spy, "greedy"], 8, **match)


def test_named_code_is_known_by_its_factory_and_by_the_siblings_that_it_imports():
    shutil.copy(STORED / "two.py", ".")
    assert len({of(f"two:{name}") for name in ("first", "last", "Bot")}) == 3
    assert len({of(f"search,against=two:{name}", "machbox") for name in ("first", "last")}) == 2
    bot = "class Bot:\n    def choose(self, position):\n        from lib.deep import move"
    for folder, move in (("a", 1), ("b", 1), ("c", 2)):
        write_files({f"{folder}/bot.py": bot, f"{folder}/lib/deep.py": f"move = {move}"})
    assert of("a/bot.py:Bot") == of("b/bot.py:Bot") != of("c/bot.py:Bot")


def test_a_model_is_known_by_its_endpoint_and_not_by_any_secret(monkeypatch):
    urls = "http://a/v1", "http://b/v1", "http://a:81/v1", "http://a/v2", "http://a/v1?deployment=x"
    assert len({of(f"llm:m,base_url={url}") for url in urls}) == len(urls)
    monkeypatch.setenv("OPENAI_BASE_URL", "http://me:hunter2@A/v1/?api-key=1234")
    assert of("llm:m") == of("llm:m,base_url=http://a/v1")
    assert of(Holds({"api_key": "1234"})) == of(Holds({"api_key": "5678"}))


def test_a_ladder_keeps_equal_code_in_two_folders_apart(monkeypatch):
    for folder in "ab":  # each may read weights that lie beside it
        write_files({f"{folder}/two.py": (STORED / "two.py").read_text()})
    ladder = Ladder("ladder.json", "rabbit", 2, max_rounds=2)
    ladder.add(["a/two.py:first", "a/two.py:last", "b/two.py:first"])
    monkeypatch.chdir("a")
    with pytest.warns(UserWarning, match="already, as a/two.py:last"):
        assert ladder.add(["two:last"]) == 0
    monkeypatch.chdir("..")
    assert column("source") == ["a/two.py:first", "two:last", "b/two.py:first"]
