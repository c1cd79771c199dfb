"""A bot is bound to its rules once, and plays the same moves wherever it is seated."""

import pytest

import rally_env
from rally_agents import load_bot
from rally_agents.bots import BotError, Runner, load_player
from rally_agents.bots.asking import Needs
from rally_agents.bots.single import History, SingleGame
from rally_env import Batch, Game, IllegalAction
from tests import guests
from tests.helpers import random_walk


class Remembers(guests.First):
    observation = "raw"

    def act(self, observations, masks, seeds, context):
        return masks.argmax(axis=1)


def play_out(games, *bots):
    runner = Runner(games, [load_player(bot, games.variant) for bot in bots])
    for slot in range(len(runner.holders)):
        runner.seat(slot, [0, 1], [7, 8])
    return [int(step.actions[0]) for step in iter(runner.step, None) if step.actions[0] >= 0]


@pytest.mark.parametrize(
    ("bot", "needs"),
    [
        ("greedy", Needs("features", history=False, context=False, memory=False)),
        ("search", Needs(None, history=False, context=False, memory=True)),
        (guests.Listens(), Needs(None, history=True, context=False, memory=False)),
        (Remembers(), Needs("raw", history=False, context=True, memory=True)),
    ],
)
def test_a_player_says_what_it_needs(bot, needs):
    assert load_player(bot, rally_env.variant("rabbit")).needs == needs


def test_a_player_offers_its_network_or_its_guide():
    rules = rally_env.variant("machbox")
    assert [bool(load_player(bot, rules).network) for bot in ("ppo", "search", "greedy")] == [
        True,
        True,
        False,
    ]


@pytest.mark.parametrize("bots", [("random", "ppo,temperature=1"), (guests.Seeded(), "greedy")])
def test_a_game_is_the_same_alone_and_in_a_batch(name, bots):
    rules = rally_env.variant(name, max_rounds=12)
    alone = play_out(SingleGame(Game.deal(rules, 5)), *bots)
    assert alone == play_out(Batch.deal(rules, [5, 6, 7], [0] * 3), *bots)


def test_a_bot_that_was_loaded_for_other_rules_plays_the_network_for_these():
    batches = [Batch("machbox", 1, autoreset=False, recovery=True, max_rounds=20) for _ in range(2)]
    loaded = load_bot("ppo", "machbox_v0")
    assert play_out(batches[0], loaded, "greedy") == play_out(batches[1], "ppo", "greedy")


def test_an_illegal_answer_is_refused_and_changes_nothing():
    games = SingleGame(rally_env.new_game("rabbit"))
    with pytest.raises(BotError, match="'stone:12:0', which is not legal") as caught:
        play_out(games, guests.Cheats(), "greedy")
    assert isinstance(caught.value, IllegalAction)
    assert games.game.moves == []


def test_history_plays_each_move_once(monkeypatch):
    game, plays, play = rally_env.new_game("machbox"), [], Game.play
    history = History(game)
    monkeypatch.setattr(Game, "play", lambda self, action: plays.append(action) or play(self, action))
    heard = [history.for_mover(each) for each in random_walk(game, limit=200)]
    assert len(plays) == 200 + 199
    assert all(sentences[0].startswith("Seat ") for sentences in heard[1:])
