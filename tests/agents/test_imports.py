"""A name leads to the user's file that was meant, and to no other."""

import json
import pickle
import sys
from pathlib import Path

import pytest

from rally_agents import BotError, load_bot
from rally_agents.imports import import_named, import_users
from rally_env import RallyError
from tests.helpers import write_files

BOT = "class Bot:\n    mark = {!r}\n    def choose(self, position): ...\n"

pytestmark = pytest.mark.usefixtures("users_folder")


def named(name):
    return import_named(name, "key")


@pytest.mark.parametrize("stem", ["reward", "json", "numpy", "my.reward-2"])
def test_a_path_names_that_file_whatever_it_is_called(stem):
    write_files({f"{folder}/{stem}.py": f"import json\nmark = json.dumps({folder!r})" for folder in "ab"})
    path = list(sys.path)
    assert [named(f"{folder}/{stem}.py:mark") for folder in "aba"] == ['"a"', '"b"', '"a"']
    assert (sys.path, sys.modules["json"]) == (path, json)


@pytest.mark.parametrize(
    ("sibling", "statement"),
    [
        ("helper.py", "from helper import mark"),
        ("helper/__init__.py", "from helper import mark"),
        ("helper/deep.py", "import helper.deep; mark = helper.deep.mark"),
        ("helper.py", "import importlib.util; mark = importlib.import_module('helper').mark"),
        ("helper/deep.py", "from importlib import import_module; mark = import_module('helper.deep').mark"),
        ("helper/deep.py", "from helper import deep; mark = deep.mark"),
    ],
)
def test_each_file_gets_its_own_siblings_even_if_it_imports_them_late(sibling, statement):
    for folder in "ab":
        late = f"def late():\n    {statement}\n    return mark"
        files = {"mine.py": late, sibling: "from leaf import mark", "leaf.py": f"mark = {folder!r}"}
        write_files({f"{folder}/{name}": text for name, text in files.items()})
    first, second = named("a/mine.py:late"), named("b/mine.py:late")
    assert [first(), second(), first()] == ["a", "b", "a"]


def test_a_file_may_unpickle_an_object_of_its_sibling_and_never_gets_another_folders():
    late = "import pickle\ndef late(): return pickle.loads(b'chelper\\nBot\\n.').mark"
    for folder in "ab":
        write_files({f"{folder}/mine.py": late, f"{folder}/helper.py": BOT.format(folder)})
    first, second = named("a/mine.py:late"), named("b/mine.py:late")
    assert first() == "a"
    with pytest.raises(ImportError, match="rename one"):
        second()


def test_a_module_is_that_of_the_working_directory(monkeypatch):
    write_files({"a/mine.py": "mark = 'a'", "b/mine.py": "mark = 'b'"})
    monkeypatch.syspath_prepend("a")
    for folder in ("a", "../b"):
        monkeypatch.chdir(folder)
        assert named("mine:mark") == folder[-1]


def test_a_folder_that_was_used_once_is_not_searched_again():
    write_files({"a/mine.py": "mark = 1", "a/other.py": "mark = 2", "a/game.py": "mark = 3"})
    named("a/mine.py:mark"), import_users("a/game.py")
    for name in ("mine:mark", "other:mark"):
        with pytest.raises(RallyError, match="No module named"):
            named(name)
    assert named("game:mark") == 3


def test_a_name_that_is_both_installed_and_a_local_file_is_refused():
    write_files({"json.py": "dumps = 1"})
    with pytest.raises(RallyError, match="give the file's path"):
        named("json:dumps")
    assert named("json.py:dumps") == 1


def test_an_edited_file_is_imported_anew():
    for mark in (1, 2):
        write_files({"mine.py": "from helper import mark", "helper.py": f"mark = {mark}"})
        assert named("mine:mark") == mark


def test_a_language_model_does_not_import_a_file_called_llm(monkeypatch):
    write_files({"llm.py": "open('ran', 'w').close()\nmock = 1"})
    assert load_bot("llm:mock,base_url=http://127.0.0.1:9/v1").name == "llm:mock"
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    assert load_bot("llm:other").name == "llm:other"
    assert not Path("ran").exists()


def test_a_bot_is_named_by_its_file_and_unpickles_in_another_folder(monkeypatch):
    write_files({"lr=1,n=2/bot.py": BOT.format("a"), "b/bot.py": BOT.format("b")})
    bots = [load_bot(name) for name in ("lr=1,n=2/bot.py:Bot", "mine=b/bot.py:Bot")]
    monkeypatch.chdir("b")
    assert [bot.mark for bot in pickle.loads(pickle.dumps(bots))] == ["a", "b"]
    with pytest.raises(BotError, match=r"cannot load gone\.py:Bot: FileNotFoundError"):
        load_bot("gone.py:Bot")
