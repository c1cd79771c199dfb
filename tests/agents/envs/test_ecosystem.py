"""Each member of Gymnasium's, SB3's and PettingZoo's interfaces works as they document it, or is refused."""

import copy

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

import rally_env
from rally_agents.training import RallyVecEnv
from rally_env import InvalidPosition, InvalidRules, RallyError, machbox_v1
from tests.helpers import played

MACHBOX, RABBIT = "rally/Machbox-v1", "rally/Rabbit-v0"
POSITION = {"game": "machbox", "to_move": 1, "racers": [{"lane": 1, "row": 40}, {"lane": 4, "row": 2}]}


def rows(game):
    return [racer["row"] for racer in game.position()["racers"]]


def first_sight(env):
    seen = env.reset()
    return (env.state() if seen is None else seen[0]).tobytes()


@pytest.mark.parametrize(
    "make",
    [
        machbox_v1.env,
        lambda: gymnasium.make(RABBIT),
        lambda: gymnasium.make_vec(RABBIT, 2),
        lambda: RallyVecEnv("rabbit", 2),
    ],
)
def test_copies_of_an_environment_that_was_never_seeded_deal_different_games(make):
    env = make()
    assert len({first_sight(copy.deepcopy(env)) for _ in range(8)}) > 4
    env.reset()
    assert len({first_sight(copy.deepcopy(env)) for _ in range(3)}) == 1


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_np_random_deals_and_np_random_seed_repeats(make):
    one, other = make(RABBIT), make(RABBIT)
    assert np.array_equal(one.reset()[0], other.reset(seed=one.np_random_seed)[0])
    one.np_random, other.np_random = np.random.default_rng(1), np.random.default_rng(1)
    firsts = [(first_sight(one), first_sight(other)) for _ in range(2)]
    assert firsts[0][0] == firsts[0][1] != firsts[1][0] == firsts[1][1]


def test_reset_starts_from_a_position_with_the_learner_to_move():
    single, vector, sb3 = gymnasium.make(MACHBOX), gymnasium.make_vec(MACHBOX, 3), RallyVecEnv("machbox", 3)
    seen, info = single.reset(seed=0, options={"position": POSITION})
    assert (rows(single.unwrapped.game), info["seat"]) == ([40, 2], 1)
    many, _ = vector.reset(seed=0, options={"position": POSITION})
    assert np.array_equal(many[0], seen)
    assert [rows(vector.tables.batch.game(slot)) for slot in range(3)] == [[40, 2]] * 3
    sb3.set_options([{}, {"position": POSITION}, {}])
    sb3.reset()
    assert [rows(game) == [40, 2] for game in sb3.get_attr("game")] == [False, True, False]
    sb3.reset()
    assert rows(sb3.get_attr("game", 1)[0]) != [40, 2]


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_a_position_that_will_not_do_changes_nothing_and_an_unknown_option_is_named(make):
    env = make(MACHBOX)
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    for position in (played(rally_env.new_game("machbox")).position(), {"game": "rabbit"}):
        with pytest.raises(InvalidPosition):
            env.reset(seed=5, options={"position": position})
    assert first_sight(env) == first_sight(twin)
    with pytest.raises(rally_env.RallyError, match="did you mean 'position'"):
        env.reset(options={"positon": POSITION})


def test_a_seed_for_each_slot_gives_the_single_environments_games():
    single, sb3 = gymnasium.make(MACHBOX), RallyVecEnv("machbox", 3)
    seeds = sb3.seed(7)
    expected = [single.reset(seed=seed)[0] for seed in seeds]
    assert np.array_equal(sb3.reset(), expected)
    assert np.array_equal(gymnasium.make_vec(MACHBOX, 3).reset(seed=seeds)[0], expected)
    assert np.array_equal(sb3.env_method("reset", seed=9, indices=0)[0][0], expected[2])


@pytest.mark.parametrize("mode", AutoresetMode)
def test_each_autoreset_mode_does_as_gymnasiums_own_vector_environment_does(mode):
    ours = gymnasium.make_vec(RABBIT, 3, autoreset_mode=mode, max_rounds=2)
    theirs = gymnasium.make_vec(RABBIT, 3, "sync", {"autoreset_mode": mode}, max_rounds=2)
    assert ours.autoreset_mode == ours.metadata["autoreset_mode"] == mode
    (_, info), _ = (env.reset(seed=[1, 2, 3]) for env in (ours, theirs))
    for step in range(20):
        actions = (info["action_mask"] * (np.arange(info["action_mask"].shape[1]) >= step % 2)).argmax(axis=1)
        (*outcome, info), (*expected, their_info) = (env.step(actions) for env in (ours, theirs))
        assert all(map(np.array_equal, outcome, expected))
        assert all(map(np.array_equal, info.get("final_obs", ()), their_info.get("final_obs", ())))
        assert ("final_obs" in info) == ("final_obs" in their_info)
        if mode == AutoresetMode.DISABLED and (ended := outcome[2] | outcome[3]).any():
            with pytest.raises(RallyError, match="reset_mask"):
                ours.step(actions)
            (seen, info), (expected, _) = (env.reset(options={"reset_mask": ended}) for env in (ours, theirs))
            assert np.array_equal(seen, expected)
    ours.close(timeout=1)
    assert ours.closed


def test_the_sb3_environment_renders_and_answers_for_each_game():
    envs = RallyVecEnv("rabbit", 4, render_mode="rgb_array", max_rounds=1)
    envs.seed(0)
    envs.reset()
    seats = envs.get_attr("seat")
    assert [info["seat"] for info in envs.reset_infos] == seats
    assert np.array_equal(envs.env_method("action_masks", indices=[2]), envs.action_masks()[[2]])
    assert envs.render().size == sum(image.size for image in envs.get_images())
    assert [info["seat"] for info in envs.step(np.zeros(4, int))[3]] == seats
    for name, indices in [("seat", None), ("progress_reward", None), ("note", [0])]:
        with pytest.raises(RallyError, match="set_attr"):
            envs.set_attr(name, 1, indices)
    envs.set_attr("render_mode", "ansi")
    assert envs.render().count("Rabbit Rally") == 4


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_a_keyword_that_a_library_probes_for_is_the_type_error_that_it_expects(make):
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'") as refusal:
        make(RABBIT, frameskip=1)
    assert isinstance(refusal.value, InvalidRules)


@pytest.mark.slow
def test_torchrl_takes_the_environments():
    from torchrl.envs import GymEnv, GymWrapper, check_env_specs

    vectors = [gymnasium.make_vec(RABBIT, 4, autoreset_mode=mode) for mode in ("SameStep", "Disabled")]
    for env in (GymEnv(RABBIT), GymWrapper(gymnasium.make(MACHBOX)), *map(GymWrapper, vectors)):
        check_env_specs(env)
        assert env.rollout(600, break_when_any_done=False)["next", "done"].any()
