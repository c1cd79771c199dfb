import copy
import pickle
from collections import Counter

import numpy as np
import pytest
from gymnasium import spaces
from pettingzoo.test import api_test, seed_test

import rally_env
from rally_env import IllegalAction, InvalidPosition, machbox_v0
from rally_env.adapters.spaces import ActionSpace
from tests.env.machbox.tables import racer, table
from tests.helpers import WITHOUT_WARNINGS, pettingzoo_env


def play_out(env, limit=10**9):
    """Rewards as `last` and as `rewards` give them, and who stepped with None."""
    by_last, by_rewards, left, rng = Counter(), Counter(), [], np.random.default_rng(0)
    for agent in env.agent_iter(limit):
        observation, reward, terminated, truncated, _ = env.last()
        by_last[agent] += reward
        left += [agent] * (terminated or truncated)
        env.step(None if terminated or truncated else rng.choice(np.flatnonzero(observation["action_mask"])))
        by_rewards.update(env.rewards)
    return by_last, by_rewards, left


@pytest.mark.slow_after_first
@WITHOUT_WARNINGS
@pytest.mark.parametrize("players", [2, 3, 4])
def test_pettingzoos_own_tests(version, players):
    api_test(pettingzoo_env(version, players=players), num_cycles=1000)
    seed_test(lambda: pettingzoo_env(version, players=players))


@pytest.mark.slow
@WITHOUT_WARNINGS
def test_pettingzoos_own_tests_under_recovery():
    api_test(pettingzoo_env("machbox", recovery=True), num_cycles=3000)


@pytest.mark.parametrize("rules", [{"players": 2}, {"players": 4}, {"players": 3, "max_rounds": 2}])
def test_every_seat_is_paid_once_and_leaves_once(name, rules):
    env = pettingzoo_env(name, **rules)
    env.reset(seed=1)
    by_last, by_rewards, left = play_out(env)
    assert dict(by_last) == dict(by_rewards) == dict(zip(env.possible_agents, env.game.rewards, strict=True))
    assert sorted(left) == env.possible_agents


def test_a_seat_that_never_moved_is_paid():
    env = machbox_v0.env(players=3)
    env.reset(options={"position": table(racer(0, 49), racer(1, 0), racer(2, 0))})
    env.step(0)
    assert play_out(env)[0] == {"player_0": 1, "player_1": -0.5, "player_2": -0.5}


def test_a_cut_off_is_a_truncation(name):
    env = pettingzoo_env(name, max_rounds=1)
    env.reset(seed=0)
    while not env.game.is_over:
        env.step(env.game.action_mask().argmax())
    assert all(env.truncations.values())
    assert not any(env.terminations.values())


def test_a_waiting_seats_mask_is_empty(name):
    env = pettingzoo_env(name)
    env.reset(seed=0)
    assert env.observe("player_0")["action_mask"].any()
    assert not env.observe("player_1")["action_mask"].any()


@pytest.mark.parametrize("copier", [copy.copy, copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_identically_and_independently(name, copier):
    env = pettingzoo_env(name)
    env.reset(seed=3)
    play_out(env, 7)
    before, twin = env.game.position(), copier(env)
    outcome = play_out(twin)
    assert env.game.position() == before
    assert play_out(env) == outcome
    env.reset()
    twin.reset()
    assert env.game.position() == twin.game.position()


def test_options_survive_a_seeded_reset(name):
    env = pettingzoo_env(name, players=3, max_rounds=17)
    with pytest.warns(UserWarning, match="ignores the option 'unknown'"):
        env.reset(seed=8, options={"unknown": 1})
    assert env.unwrapped.game.position() == rally_env.new_game(name, 8, players=3, max_rounds=17).position()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"positon": {}}, "did you mean 'position'"),
        ({"start_position": {}}, "did you mean 'position'"),
        ({"players": 3}, "cannot change 'players'"),
        ({"Max_Round": 3}, "cannot change 'Max_Round'"),
        ({"observation": "raw"}, "cannot change 'observation'"),
        ({"game": "machbox", "racers": []}, "cannot change 'game'"),
        ({"seed": 3}, "an argument of its own"),
    ],
)
def test_reset_refuses_an_option_that_asks_for_another_game(name, options, cause):
    env = pettingzoo_env(name)
    env.reset(seed=1)
    with pytest.raises(rally_env.RallyError, match=cause):
        env.reset(options=options)
    assert env.unwrapped.game.position() == rally_env.new_game(name, 1).position()


def test_a_position_takes_the_environments_rules_and_may_not_contradict_them():
    env = machbox_v0.env(length=20)
    env.reset(options={"position": table(racer(0, 19))})
    assert env.game.position()["rules"]["length"] == 20
    with pytest.raises(InvalidPosition, match="is 30, but this environment's is 20"):
        env.reset(options={"position": table(racer(0, 5), rules={"length": 30})})
    assert env.game.position()["racers"][0]["row"] == 19


@pytest.mark.parametrize("action", [None, -1, 500, 0.5, "masked"])
def test_an_illegal_move_raises_and_changes_nothing(name, action):
    env = pettingzoo_env(name)
    env.reset(seed=0)
    before = pickle.dumps(env)
    with pytest.raises(IllegalAction):
        env.step(env.game.action_mask().argmin() if action == "masked" else action)
    assert pickle.dumps(env) == before


def test_calls_before_reset_say_so(name):
    env = pettingzoo_env(name, render_mode="ansi")
    for call in (lambda: env.step(0), env.last, env.render, lambda: env.observe("player_0")):
        with pytest.raises(AttributeError, match=r"call reset\(\) first"):
            call()


def test_the_action_space_is_a_discrete_that_samples_evenly():
    space, mask = ActionSpace(5, seed=1), np.int8([0, 1, 0, 1, 1])
    assert space == spaces.Discrete(5)
    assert np.bincount([space.sample(mask) for _ in range(6000)]) / 2000 == pytest.approx(mask, rel=0.1)
    with pytest.raises(AssertionError, match="0 or 1"):
        space.sample(mask * 2)


def play_masked_actions(env, seed):
    """The moves of a game in which every other action is a masked one, where there is any."""
    env.reset(seed=seed)
    assert env.infos == {agent: {"illegal": False} for agent in env.agents}
    while not env.game.is_over:
        agent, mask = env.agent_selection, env.game.action_mask()
        action = mask.argmax() if len(env.game.moves) % 2 else mask.argmin()
        env.step(action)
        assert env.infos[agent] == {"illegal": not mask[action]}
        assert not mask[action] or env.game.moves[-1] == env.game.action_names[action]
    return env.game.moves


def test_illegal_actions_can_be_replaced_by_seeded_random_ones(name):
    env = pettingzoo_env(name, illegal="random", max_rounds=8)
    assert play_masked_actions(env, 1) == play_masked_actions(env, 1) != play_masked_actions(env, 2)
    api_test(env, num_cycles=50)


@pytest.mark.parametrize("action", [None, -1, 500, 0.5, "fly"])
def test_what_is_no_action_at_all_is_not_replaced(action):
    env = pettingzoo_env("machbox", illegal="random")
    env.reset(seed=0)
    before = pickle.dumps(env)
    with pytest.raises(IllegalAction):
        env.step(action)
    assert pickle.dumps(env) == before
    with pytest.raises(rally_env.RallyError, match="illegal: should be 'random' or 'raise'"):
        pettingzoo_env("machbox", illegal="ignore")


def test_a_continuous_action_out_of_range_can_be_clipped():
    lenient, strict = (
        pettingzoo_env("rabbit", actions="continuous", illegal=each) for each in ("random", "raise")
    )
    for env, action in [(lenient, [0, 3, -2]), (strict, [0, 1, -1])]:
        env.reset(seed=0)
        env.step(action)
    assert lenient.game.position() == strict.game.position()
    assert lenient.infos["player_0"] == {"illegal": True}


@pytest.mark.parametrize("illegal", ["raise", "random"])
def test_nothing_that_was_handed_out_is_changed_afterwards(illegal):
    env, kept = pettingzoo_env("machbox", illegal=illegal, length=10), []
    env.reset(seed=0)
    for _ in env.agent_iter():
        handed = env.last()[1:], env.agents, env.infos, env.rewards, env.terminations, env.truncations
        kept.append((handed, copy.deepcopy(handed)))
        mask = env.game.action_mask()
        env.step(None if env.game.is_over else mask.argmin() if illegal == "random" else mask.argmax())
    assert all(handed == then for handed, then in kept)


def test_the_parallel_environments_infos_are_not_changed_afterwards():
    env = machbox_v0.parallel_env(max_rounds=3)
    kept = [(infos := env.reset(seed=0)[1], copy.deepcopy(infos))]
    while env.agents:
        infos = env.step(dict.fromkeys(env.agents, env.unwrapped.game.action_mask().argmax()))[4]
        kept.append((infos, copy.deepcopy(infos)))
    assert all(handed == then for handed, then in kept)
    assert {infos["player_0"].get("active_agent") for infos, _ in kept} == {None, "player_0", "player_1"}
