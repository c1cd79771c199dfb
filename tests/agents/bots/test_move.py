"""A bot declares the kinds that `act` takes, and `move` gives the same move in a thing of any kind."""

import gymnasium
import numpy as np
import onnx
import onnxruntime
import pytest

import rally_env
from rally_agents import BatchBot, BotError, load_bot, register_bot
from rally_agents.bots.roster import _registered
from rally_agents.export.onnx import export_onnx
from rally_agents.training import RallyVecEnv
from rally_env import Batch, rabbit_v0
from rally_env.adapters.aec import RallyEnv
from tests import guests
from tests.helpers import gymnasium_id, played

KINDS = [
    {"observation": "relative", "actions": "relative"},
    {},
    pytest.param({"observation": "raw"}, marks=pytest.mark.slow),
]
each_kind = pytest.mark.parametrize("kinds", KINDS, ids=lambda kinds: kinds.get("observation", "features"))
each_bot = pytest.mark.parametrize("bot", ["ppo", "greedy"])


def choices(bot, game, moves=60):
    while not game.is_over and len(game.moves) < moves:
        game.play(bot.choose(game.position()))
    return game.moves


@each_bot
@each_kind
def test_a_game_a_batch_and_an_aec_environment_get_the_same_moves(name, bot, kinds):
    bot, env = load_bot(bot, name), RallyEnv(game=name, **kinds)
    game, batch = rally_env.new_game(name, 3), Batch(name, 2, 3, autoreset=False, **kinds)
    env.reset(seed=3)
    for _ in (expected := choices(bot, game.copy())):
        game.play(bot.move(game)), env.step(bot.move(env)), batch.step(bot.move(batch))
    assert game.moves == env.game.moves == expected
    assert batch.game(0).position() == game.position()


@pytest.mark.slow_after_first
@each_kind
def test_it_wins_through_every_learners_environment(name, kinds):
    bot, options = load_bot("ppo", name), {"opponents": ["random"], **kinds}
    single, vector = (
        gymnasium.make(gymnasium_id(name), **options),
        gymnasium.make_vec(gymnasium_id(name), 3, **options),
    )
    for_sb3 = RallyVecEnv(name, 3, **options)
    single.reset(seed=0), vector.reset(seed=0), for_sb3.seed(0), for_sb3.reset()
    for env in (gymnasium.wrappers.Autoreset(single), vector, for_sb3):
        rewards = np.hstack([env.step(bot.move(env) if is_running(env) else 0)[1] for _ in range(300)])
        assert (rewards == 1).sum() > 4 * (rewards < 0).sum()


def is_running(env):
    return not (isinstance(env, gymnasium.Env) and env.unwrapped.game.is_over)


def test_a_parallel_environment_and_one_that_has_ended():
    bot, parallel, aec = load_bot("greedy", "rabbit"), rabbit_v0.parallel_env(), rabbit_v0.env()
    parallel.reset(seed=0), aec.reset(seed=0)
    while parallel.agents:
        parallel.step(bot.move(parallel))
    for _ in aec.agent_iter():
        aec.step(bot.move(aec))
    assert parallel.unwrapped.game.moves == aec.game.moves
    with pytest.raises(BotError, match="nothing to choose"):
        bot.move(aec.game)


def test_a_continuous_environment_gets_the_bots_whole_turn():
    bot, env = load_bot("ppo", "rabbit"), rabbit_v0.env(actions="continuous", random_obstacles=6)
    env.reset(seed=1)
    twin = env.game.copy()
    for _ in range(6):
        env.step(bot.move(env))
    while twin.turn < env.game.turn:
        twin.play(bot.move(twin))
    assert env.game.progress() == pytest.approx(twin.progress(), abs=1e-4)
    assert twin.progress().min() > 0


def test_a_search_and_a_users_bot_move_in_a_batch_with_finished_games():
    games = [played(rally_env.new_game("machbox", max_rounds=1)), rally_env.new_game("machbox", max_rounds=1)]
    for name in ("search,nodes=300", f"{guests.__name__}:First"):
        batch, bot = Batch.from_games(games, autoreset=False, actions="relative"), load_bot(name)
        twin = games[1].copy()
        batch.step(bot.move(batch)), twin.play(bot.choose(twin.position()))
        assert batch.game(1).position() == twin.position()


def test_a_registered_bot_can_move_too(monkeypatch):
    monkeypatch.setitem(_registered, "rabbit", {})
    register_bot("rabbit", "first", guests.First)
    assert load_bot("first", "rabbit").move(rally_env.new_game("rabbit")) == "call"


class Counting(BatchBot):
    observation, actions = "relative", "relative"

    def __init__(self):
        self.firsts = 0

    def act(self, observations, masks, seeds, context):
        assert masks.shape[1] == 166
        self.firsts += context.is_first.sum()
        return np.where(masks[:, 1], 1, masks.argmax(axis=1))  # which ends the turn


def test_a_bot_with_memory_is_told_of_each_new_game_and_is_refused_one_under_way():
    bot, batch = Counting(), Batch("machbox", 5, max_rounds=10)
    for _ in range(55):
        batch.step(bot.move(batch))
    assert bot.firsts == 3 * 5 * 2
    with pytest.raises(BotError, match="has memory, and has not seen the game before turn 15"):
        Counting().move(batch)


def test_what_is_no_game_is_refused():
    with pytest.raises(BotError, match="For a position, call choose"):
        load_bot("ppo").move(rally_env.new_game("machbox").position())


@pytest.mark.slow_after_first
@pytest.mark.parametrize("rules", [{}, {"recovery": True}, {"players": 7, "length": 30}])
def test_act_is_right_under_any_rules_without_being_told_them(rules):
    bot = load_bot("ppo")
    own, plain = (
        Batch("machbox", 64, observation=bot.observation, actions=bot.actions, **rules),
        Batch("machbox", 64, **rules),
    )
    for _ in range(20):
        names = [bot.choose(plain.view(slot)) for slot in range(len(plain))]
        plain.step([plain.action_names.index(name) for name in names])
        own.step(bot.act(own.observations, own.masks, np.zeros(64, np.uint64)))
    assert np.array_equal(own.observe(observation="features"), plain.observations)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "bot"),
    [
        ("machbox", "ppo"),
        ("machbox", "greedy"),
        ("rabbit", "ppo"),
        ("rabbit", "greedy"),
        ("rabbit", "solver"),
    ],
)
def test_act_refuses_every_other_kind_and_says_what_to_call(game, bot):
    bot = load_bot(bot, game)
    for kind in rally_env.variant(game).engine.observations.keys() - {bot.observation}:
        batch = Batch(game, 2, observation=kind, actions=bot.actions)
        with pytest.raises(BotError, match=r"Call bot\.move"):
            bot.act(batch.observations, batch.masks, np.zeros(2, np.uint64))


def test_a_name_that_is_both_built_in_and_a_run_is_refused(short_run, users_folder):
    (users_folder / "medium").symlink_to(short_run[0])
    with pytest.raises(BotError, match=r"write builtin:medium or \./medium"):
        load_bot("medium")
    assert load_bot("builtin:medium").name.startswith("machbox_v1_medium")
    assert load_bot("./medium").network.hidden[0].bias.shape == (256,)


def test_a_temperature_of_0_is_heeded():
    assert [load_bot("easy", "rabbit", temperature=each).temperature > 0 for each in (None, 0)] == [
        True,
        False,
    ]
    with pytest.raises(BotError, match="greedy is not a network"):
        load_bot("greedy", temperature=1)


def test_the_onnx_model_is_the_bare_network_and_samples_if_the_bot_does(tmp_path):
    bot = load_bot("ppo,temperature=3")
    batch = Batch("machbox", 1, observation=bot.observation, actions=bot.actions).take([0] * 4000)
    export_onnx(bot, batch.variant, tmp_path / "a.onnx")
    assert len(onnx.load(tmp_path / "a.onnx").graph.node) < 20
    onnxruntime.set_seed(0)
    session = onnxruntime.InferenceSession(tmp_path / "a.onnx")
    drawn, chances, _ = session.run(None, {"observation": batch.observations, "action_mask": batch.masks})
    assert chances[0].max() < 0.9
    assert np.bincount(drawn, minlength=chances.shape[1]) / len(drawn) == pytest.approx(chances[0], abs=0.04)
