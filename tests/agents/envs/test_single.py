from collections import Counter

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.env_checker import check_env as check_for_sb3

import rally_env
from rally_agents import load_bot
from rally_env import Batch, IllegalAction, RallyError
from tests.guests import First, Seeded
from tests.helpers import gymnasium_id, pettingzoo_env


def make(name, **options):
    return gymnasium.make(gymnasium_id(name), **options)


def play_out(env, seed, choose=np.argmax):
    _, info = env.reset(seed=seed)
    rewards, over = [], False
    while not over:
        _, reward, terminated, truncated, info = env.step(choose(info["action_mask"]))
        rewards.append(reward)
        over = terminated or truncated
    return rewards


@pytest.mark.filterwarnings("error", "ignore:.*is out of date")
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("machbox_v0", {}),
        ("machbox_v1", {}),
        ("machbox_v1", {"players": 4, "recovery": True}),
        ("rabbit", {"risk": True}),
        ("rabbit", {"actions": "continuous"}),
    ],
)
def test_both_check_envs(name, options):
    check_env(make(name, **options).unwrapped)
    check_for_sb3(make(name, **options).unwrapped)


def test_game_batch_aec_and_gymnasium_play_the_same_game(name):
    single = make(name, players=3, seat=1)
    vector = gymnasium.make_vec(single.spec.id, 4, players=3, seat=1, illegal="random")
    (seen, info), (many, _) = single.reset(seed=5), vector.reset(seed=5)
    sights, rng = [], np.random.default_rng(0)
    while not single.unwrapped.game.is_over:
        assert np.array_equal(seen, many[0])
        sights.append(seen)
        action = rng.choice(np.flatnonzero(info["action_mask"]))
        (seen, reward, *_, info), (many, rewards, *_) = single.step(action), vector.step([action] * 4)
    assert np.array_equal(seen, many[0])

    game, batch = rally_env.new_game(name, 5, players=3), Batch(name, 1, 5, autoreset=False, players=3)
    aec = pettingzoo_env(name, players=3)
    aec.reset(seed=5)
    for move in single.unwrapped.game.moves:
        assert np.array_equal(game.observation(), batch.observations[0])
        assert np.array_equal(game.observation(), aec.last()[0]["observation"])
        assert game.to_move != 1 or np.array_equal(game.observation(), sights.pop(0))
        game.play(move)
        aec.step(action := game.action_names.index(move))
        paid = batch.step([action])[0][0]
    assert (
        game.position() == batch.game(0).position() == aec.game.position() == single.unwrapped.game.position()
    )
    assert reward == rewards[0] == paid[1] == aec.rewards["player_1"] == game.rewards[1]


def test_a_game_that_ends_in_the_opponents_turn_pays_the_learner():
    rewards = play_out(make("machbox"), 0, choose=lambda mask: 1 if mask[1] else mask.argmax())  # end_turn
    assert rewards == [0] * (len(rewards) - 1) + [-1]


def test_the_progress_reward_adds_up_to_the_ground_covered(name):
    env = make(name, progress_reward=0.5, max_rounds=4)
    rng = np.random.default_rng(1)
    rewards = play_out(env, 1, lambda mask: rng.choice(np.flatnonzero(mask)[:6]))
    game, seat = env.unwrapped.game, env.unwrapped.seat
    assert sum(rewards) == pytest.approx(game.rewards[seat] + 0.5 * game.progress()[seat], abs=1e-5)
    assert game.progress()[seat] != 0


@pytest.mark.parametrize(
    ("options", "worst"),
    [({}, -1), ({"players": 3, "progress_reward": 1.0}, -0.5), ({"actions": "relative"}, -1)],
)
def test_an_illegal_action_loses_the_game(options, worst):
    env = make("machbox", **options).unwrapped
    seen, info = env.reset(seed=0)
    after, *outcome, info = env.step(info["action_mask"].argmin())
    assert (outcome, info["illegal"], info["action_mask"].any()) == ([worst, True, False], True, False)
    assert np.array_equal(after, seen)
    with pytest.raises(RallyError, match="call reset"):
        env.step(1)
    info = env.reset()[1]
    assert not env.step(info["action_mask"].argmax())[4]["illegal"]


def test_without_a_seed_no_environment_deals_the_arenas_games():
    firsts = [
        make("rabbit", seat=0).reset()[0],
        gymnasium.make_vec("rally/Rabbit-v0", 1, seat=0).reset()[0][0],
    ]
    assert not any(np.array_equal(seen, rally_env.new_game("rabbit", 0).observation()) for seen in firsts)


def test_on_request_an_illegal_action_is_replaced_and_reported_or_else_raises(name):
    lenient, strict = make(name, illegal="random"), make(name, illegal="raise")
    illegal = lenient.reset(seed=0)[1]["action_mask"].argmin()
    assert lenient.step(illegal)[4]["illegal"]
    strict.reset(seed=0)
    before = strict.unwrapped.game.position()
    with pytest.raises(IllegalAction, match="not legal"):
        strict.step(illegal)
    assert strict.unwrapped.game.position() == before


def test_seats_and_opponents_are_drawn_for_each_game():
    met = Counter()

    class Counted(First):
        def __init__(self, name):
            self.name = name

        def reset(self, seed):
            met[self.name] += 1

    env = make("rabbit", players=3, opponents=[Counted("a"), Counted("b")])
    env.reset(seed=0)
    seats = Counter(env.reset()[1]["seat"] for _ in range(300))
    assert min(seats[seat] for seat in range(3)) > 70
    assert min(met["a"], met["b"]) > 250


def test_a_lineup_fixes_the_seats():
    env = make("rabbit", players=3, lineup=[First(), "greedy"], seat=2, max_rounds=1)
    play_out(env, 0)
    assert env.unwrapped.game.moves == ["call", "heading:0", "aim:85", "call"]


def test_the_same_seed_gives_the_same_game_against_bots_that_use_chance(name):
    envs = [make(name, players=3, opponents=[Seeded(), load_bot("random")], max_rounds=5) for _ in range(2)]
    for env in envs:
        play_out(env, 3)
    assert envs[0].unwrapped.game.moves == envs[1].unwrapped.game.moves


def test_games_in_which_the_learner_never_moves_are_skipped_and_counted():
    sometimes = make("rabbit", seat=1, distance=20, planks=[5, 5, 5, 30, 30, 30])
    assert max(sometimes.reset(seed=seed)[1]["skipped"] for seed in range(20)) > 1
    with pytest.raises(RallyError, match="100 games in a row"):
        make("rabbit", seat=1, distance=20, planks=[50] * 6, eye=0).reset(seed=0)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"opponents": ["gredy"]}, "give random, greedy"),
        ({"opponents": []}, "at least one"),
        ({"opponents": [3]}, "no bot"),
        ({"lineup": ["greedy", "greedy"]}, "1 other seats"),
        ({"seat": 2}, "seat"),
        ({"illegal": "ignore"}, "illegal"),
        ({"lenght": 30}, "did you mean 'length'"),
    ],
)
def test_bad_options_are_refused(options, complaint):
    with pytest.raises(RallyError, match=complaint):
        make("machbox", **options)
