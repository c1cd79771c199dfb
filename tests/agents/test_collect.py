"""Collecting bots' decisions as chats."""

import json
from pathlib import Path

import pytest

import rally_env
from rally_agents import collect, load_bot, read_move
from rally_agents.collecting.playing import deal_seed
from rally_agents.envs import TextAECEnv
from tests import guests
from tests.helpers import DATA


def chats(file):
    return [json.loads(line)["messages"] for line in Path(file).read_text(encoding="utf-8").splitlines()]


@pytest.mark.slow_after_first
@pytest.mark.parametrize("options", [{}, {"system": "Win.", "history": 2, "constrain": True}])
def test_each_chat_is_a_prompt_of_the_text_environment_and_the_bots_move(name, options, tmp_path):
    written = collect(name, ["greedy"], 2, tmp_path / "chats", format="chat", seed=5, max_rounds=3, **options)
    env, greedy = TextAECEnv(name, max_rounds=3, **options), load_bot("greedy", name)
    left = chats(tmp_path / "chats")
    assert written == len(left)
    for seed in (deal_seed(5), None):
        env.reset(seed)
        while (info := env.last()[-1])["legal"]:
            *question, reply = left.pop(0)
            assert (question, reply["role"]) == (info["messages"], "assistant")
            assert read_move(reply["content"], info["legal"]) == greedy.choose(env.game.position())
            env.step(reply["content"])
    assert left == []


def test_only_one_bots_decisions_are_kept_from_every_seat(rally):
    command = "collect", "rabbit", "caller=tests.guests:First", "greedy", "--games=2", "--format=chat"
    status, shown, _ = rally(
        *command, "--only=caller", "--rule=max_rounds=2", "--system=", "--out=data/a.jsonl"
    )
    kept = chats("data/a.jsonl")
    assert (status, "4 decisions" in shown) == (0, True)
    assert [reply["content"] for _, reply in kept] == ["MOVE: call"] * 4
    assert ["You are seat 1" in question["content"] for question, _ in kept] == [False, False, True, True]


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (["--out=taken"], "taken is not empty"),
        (["--out=new", "--only=ppo"], "only: should be one of greedy"),
        (["--out=new", "--format=csv"], "format: should be"),
        (["--out=new", "--history=-1"], "history"),
        (["--out=new", "nobody"], "no bot or file 'nobody'"),
    ],
)
def test_a_mistake_is_refused_and_no_file_is_touched(rally, more, cause):
    Path("taken").write_text("mine")
    status, _, error = rally("collect", "rabbit", "greedy", "--games=1", "--format=chat", *more)
    assert (status, cause in error) == (2, True)
    assert {file.name: file.read_text() for file in Path().iterdir()} == {"taken": "mine"}


def test_a_forfeited_game_is_left_out_and_a_stopped_collection_keeps_whole_games(tmp_path):
    class Failing(guests.First):
        asked = 0

        def choose(self, position):
            Failing.asked += 1
            if Failing.asked == 12:
                raise KeyboardInterrupt
            return "fly" if Failing.asked == 6 else "call"

    with pytest.warns(UserWarning, match="game 2 is left out"), pytest.raises(KeyboardInterrupt):
        collect("rabbit", [Failing()], 9, tmp_path / "chats", format="chat", max_rounds=2)
    assert len(chats(tmp_path / "chats")) == 8


def test_the_stored_chats_have_the_shape_of_todays_and_their_replies_are_read(tmp_path):
    collect("rabbit", ["greedy"], 1, tmp_path / "chats", format="chat", max_rounds=1)
    stored, today = chats(DATA / "formats" / "chats_1.jsonl"), chats(tmp_path / "chats")
    actions = rally_env.variant("rabbit").action_names
    for old, new in zip(stored, today, strict=True):
        assert [(each["role"], *each) for each in old] == [(each["role"], *each) for each in new]
        assert {read_move(chat[-1]["content"], actions) for chat in (old, new)} <= set(actions)
