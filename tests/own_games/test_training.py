"""The trainer on games from outside: the magnet for games of bluffing, and games without chance."""

import numpy as np
import pytest
import torch

import rally_env
from rally_agents import load_bot
from rally_agents.arena import run_arena
from rally_agents.config import Config, PPOConfig, read_config
from rally_agents.training import resume, train
from rally_agents.training.panel import WATCH_SEED
from rally_agents.training.planning import plan_run
from rally_agents.training.run import Run
from rally_agents.training.trainer import build_model
from rally_env import RallyError
from tests.helpers import ROOT

BLUFFING = read_config(ROOT / "configs/bluffing.toml").overridden(threads=1)
TINY = BLUFFING.overridden(game="rabbit", steps=4000, report={"games": 2}).with_settings(["ppo.games=16"])


def weights(policy):
    return torch.cat([each.detach().flatten() for each in policy.parameters()])


def test_the_magnet_follows_by_the_share_of_the_budget_that_is_spent():
    model = build_model(TINY)
    magnet, start = model.magnet, weights(model.policy)
    with torch.no_grad():
        for each in model.policy.parameters():
            each += 1
    for _ in range(3):
        magnet.follow(TINY.imitation.magnet / 3)
    assert (weights(magnet.policy) - start).numpy() == pytest.approx(1 - np.exp(-1), abs=1e-5)


def test_the_runs_bot_is_the_magnet_and_samples_its_moves(tmp_path):
    model, game = train(TINY, tmp_path, quiet=True), rally_env.new_game("rabbit")
    saved = load_bot(tmp_path).network.policy.weight
    assert np.array_equal(saved, model.magnet.policy.frozen().policy.weight)
    assert not np.allclose(saved, model.policy.frozen().policy.weight)

    def moves(name):
        return {load_bot(name, seed=seed).choose(game.position()) for seed in range(40)}

    assert len(moves(tmp_path)) > 1 == len(moves(f"{tmp_path},temperature=0"))


def test_a_magnets_bot_samples_unless_told_otherwise():
    config = Config.read({"game": "rabbit", "imitation": {"magnet": 0.1}})
    assert [plan_run(each).config.temperature for each in (config, config.overridden(temperature=0))] == [
        1,
        0,
    ]


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    "network",
    [{}, {"memory": "gru"}, pytest.param({"module": "tests.nets:Small"}, marks=pytest.mark.slow)],
    ids=["mlp", "memory", "module"],
)
def test_a_resumed_run_has_its_magnet_back(network, tmp_path):
    before = train(TINY.overridden(network=network), tmp_path, quiet=True)
    after = build_model(before.config)
    Run(tmp_path).restore(after, Run(tmp_path).read()[1])
    assert torch.equal(weights(before.magnet.policy), weights(after.magnet.policy))
    assert not torch.equal(weights(after.policy), weights(after.magnet.policy))
    resume(tmp_path, steps=5000, quiet=True)
    assert load_bot(tmp_path).temperature == 1


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ("imitation.teacher=ppo", "cannot be combined with a teacher"),
        ("imitation.alone=true", "nothing to teach"),
        ("imitation.magnet=0", "magnet"),
        ("temperature=-1", "temperature"),
    ],
)
def test_a_recipe_that_makes_no_sense_is_refused(settings, complaint):
    with pytest.raises(RallyError, match=complaint):
        BLUFFING.with_settings([settings])


@pytest.mark.slow
def test_a_game_without_chance_gets_more_entropy_by_default(example):
    example("connect_four"), example("kuhn_poker")

    def entropy(game, **ppo):
        return build_model(Config.read({"game": game, "ppo": ppo})).config.ppo.entropy

    assert entropy("connect_four") > entropy("kuhn") == PPOConfig().entropy
    assert entropy("connect_four", entropy=0.01) == (0.01, 0.01)
    assert entropy("connect_four", entropy=PPOConfig().entropy) == PPOConfig().entropy


@pytest.mark.slow
@pytest.mark.parametrize(
    ("setting", "entropy", "standstill_cost"),
    [
        ("ppo.games=8", (0.4, 0.2), 0),
        ("ppo.entropy=[0.04,0.01]", (0.04, 0.01), 0),
        ("ppo.entropy.1=0", (0.04, 0), 0),
        ("ppo.standstill_cost=0.02", (0.4, 0.2), 0.02),
    ],
)
def test_only_a_key_that_was_never_set_gets_the_games_own_default(example, setting, entropy, standstill_cost):
    example("connect_four")
    config = Config.read({"game": "connect_four"}).with_settings([setting]).overridden(seed=1)
    ppo = build_model(config).config.ppo
    assert (ppo.entropy, ppo.standstill_cost) == (entropy, standstill_cost)


@pytest.mark.slow
def test_a_game_for_chips_is_evaluated_by_them(example, tmp_path):
    example("leduc_poker")
    model = train(TINY.overridden(game="leduc", report={"games": 200}), tmp_path, quiet=True)
    report = run_arena("leduc", [tmp_path, "random"], 200, WATCH_SEED)
    assert (report["measure"], model.curve[-1].win_rate) == ("reward", report["bots"][0]["score"])


@pytest.mark.slow
def test_the_recipe_comes_near_kuhn_pokers_equilibrium(example, tmp_path):
    kuhn = example("kuhn_poker")
    train(BLUFFING.overridden(game="kuhn", steps=10_000_000), tmp_path, quiet=True)
    learnt = kuhn["policy_of"](load_bot(tmp_path))
    assert kuhn["value"](learnt) == pytest.approx(-1 / 18, abs=0.01)
    assert kuhn["exploitability"](learnt) < 0.04  # plain self-play leaves 0.17


@pytest.mark.slow
def test_the_recipe_comes_near_leduc_pokers_equilibrium(example, tmp_path):
    exploitability = example("leduc_poker")["exploitability"]
    train(BLUFFING.overridden(game="leduc", steps=15_000_000), tmp_path, quiet=True)
    assert exploitability(load_bot(tmp_path)) < 0.5  # it makes about 0.2, and plain self-play over 1
