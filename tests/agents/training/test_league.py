from copy import copy
from pathlib import Path

import numpy as np
import pytest
import torch

from rally_agents import load_bot
from rally_agents.bots.networks.interface import Interface
from rally_agents.config import Config
from rally_agents.training import resume, train
from rally_agents.training.algorithm.soap import Soap
from rally_agents.training.panel import Panel
from rally_agents.training.planning import plan_run
from rally_agents.training.selfplay.pool import Pool
from rally_agents.training.trainer import build_model
from rally_env import RallyError, variant

RABBIT = Interface(variant("rabbit"))
MIXED = [{"share": 2}, {"rules": {"players": 3}}, {"rules": {"players": 4}}]


def tiny(**changes):
    small = {"steps": 3000, "ppo": {"games": 32, "rollout": 16}, "report": {"games": 4}}
    return Config.read({"game": "machbox", **small, **changes})


def test_members_that_still_win_are_drawn_most():
    pool = Pool(["strong", "weak"], 0, 0, RABBIT)
    for _ in range(400):
        pool.note(0, 2), pool.note(1, -2)
    assert np.mean(pool.draw(np.random.default_rng(0), 1000)) < 0.05


def test_a_full_pool_drops_the_past_self_that_wins_least_and_never_a_named_bot():
    pool, (a, b, c) = (
        Pool(["named"], 0, 2, RABBIT),
        (copy(load_bot("rabbit_ppo_obstacles", "rabbit").network) for _ in range(3)),
    )
    pool.admit(a), pool.admit(b)
    pool.win_rates[:] = 0.0, 0.4, 0.1
    pool.admit(c)
    assert (pool.bots[0], *map(id, pool.past)) == ("named", id(a), id(c))


@pytest.mark.slow
def test_at_mixed_tables_the_learner_is_credited_with_its_own_seats_results_only():
    ppo = {
        "games": 16,
        "rollout": 2000,
        "gae_lambda": 1,
        "progress_reward": 0,
        "standstill_cost": 0,
        "haste": 0,
    }
    league = {"share": 0.5, "opponents": ["greedy"], "tables": MIXED}
    model = build_model(tiny(rules={"length": 10}, ppo=ppo, league=league))
    holds = np.array([model.league.learner_holds(np.full(16, seat)) for seat in range(4)]).T
    assert holds.sum(axis=1).tolist() == [1] * 4 + [2] * 4 + [1, 1, 3, 3] + [1, 1, 4, 4]
    model.collect(model.fraction_done)
    rollout = model.rollout
    for game in range(16):
        end = rollout.ended[:, game].argmax()
        assert rollout.ended[end, game]
        seats, own = rollout.seats[: end + 1, game], rollout.is_learner[: end + 1, game]
        assert np.array_equal(own, holds[game, seats])
        assert rollout.returns[: end + 1, game][own] == pytest.approx(
            rollout.rewards[end, game, seats[own]], abs=1e-4
        )
    assert model.league.pool.win_rates[0] > 0.5


def test_resuming_keeps_the_pool_and_deals_anew(tmp_path, short_run):
    league = {"opponents": [str(short_run[0])], "past": 2, "every": 2, "tables": MIXED}
    first = train(tiny(league=league), tmp_path, quiet=True)
    second = resume(tmp_path, steps=first.num_timesteps + 1, quiet=True)
    assert (second.updates, len(second.league.pool.bots)) == (first.updates + 1, 3)
    kept = [old.policy.weight for old in second.league.pool.past]
    assert any(np.array_equal(old.policy.weight, weight) for old in first.league.pool.past for weight in kept)
    (fresh := build_model(first.config)).collect(0)
    assert not np.array_equal(second.rollout.observations[0], fresh.rollout.observations[0])


def test_a_run_starts_from_a_bots_weights_and_architecture():
    shipped, ours = load_bot("ppo").network, build_model(tiny(start_from="ppo")).policy.frozen()
    assert np.array_equal(ours.hidden[-1].weight, shipped.hidden[-1].weight)
    assert np.array_equal(ours.value.weight, shipped.value.weight)


def test_a_widened_network_begins_with_the_same_outputs_and_then_uses_its_new_units():
    bot, model = load_bot("medium"), build_model(tiny(start_from="medium", network={"hidden": [96, 80]}))
    model.collect(0)
    seen = model.rollout.observations[-2]
    for ours, theirs in zip(model.frozen().heads(seen), bot.heads(seen), strict=True):
        assert ours == pytest.approx(theirs, abs=1e-4)
    model.update(0)
    assert model.frozen().hidden[1].weight[:64, 64:].any()
    assert model.frozen().policy.weight[:, 64:].any()


@pytest.mark.parametrize("optimizer", ["soap", "adam"])
def test_weight_decay_shrinks_a_weight_that_has_no_gradient(optimizer):
    ppo = {"games": 8, "optimizer": optimizer, "learning_rate": 0.01, "weight_decay": 0.5}
    model = build_model(tiny(ppo=ppo))
    before = model.frozen().policy.weight
    model.collect(0)
    model.update(0)
    never_legal = ~model.rollout.masks.any(axis=(0, 1))
    assert model.frozen().policy.weight[never_legal] == pytest.approx(0.995 * before[never_legal], abs=3e-6)


def test_the_bot_file_is_the_checkpoint_that_the_whole_panel_likes_best(tmp_path, monkeypatch):
    scores = iter([[0.9, 0.1], [0.6, 0.7], [0.2, 0.2]])
    monkeypatch.setattr(Panel, "scores", lambda panel, bot: next(scores))
    train(
        tiny(steps=1500, report={"seconds": 1e-9, "panel": ["greedy", "easy"], "keep": "best"}),
        tmp_path,
        quiet=True,
    )
    weights = [load_bot(file).network.policy.weight for file in sorted((tmp_path / "checkpoints").iterdir())]
    assert [np.array_equal(load_bot(tmp_path).network.policy.weight, each) for each in weights] == [
        False,
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        (
            {"observation": "features", "league": {"tables": [{}, {"rules": {"length": 20}}]}},
            r"tables\[1\] cannot share a network",
        ),
        ({"league": {"opponents": ["nobody"]}}, "no bot or file"),
        ({"report": {"panel": ["solver"]}}, "no bot or file"),
        ({"start_from": "greedy"}, "not a network"),
        ({"start_from": "ppo", "network": {"hidden": [8]}}, "network: ppo has"),
    ],
)
def test_a_bad_league_is_refused_before_a_folder_is_made(tmp_path, changes, complaint):
    with pytest.raises(RallyError, match=complaint):
        train(tiny(**changes), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_soap_solves_an_ill_conditioned_problem_that_adam_is_slow_on():
    torch.manual_seed(0)
    inputs = torch.randn(200, 20) * torch.logspace(0, -2.5, 20) @ torch.linalg.qr(torch.randn(20, 20)).Q
    target, errors = torch.randn(20, 8) / 3, []
    for optimizer_class in (Soap, torch.optim.Adam):
        optimizer = optimizer_class([weight := torch.zeros(20, 8, requires_grad=True)], lr=0.01)
        for _ in range(300):
            optimizer.zero_grad()
            (inputs @ (weight - target)).square().sum().backward()
            optimizer.step()
        errors.append((weight - target).norm().item())
    assert errors[0] < errors[1] / 3


@pytest.mark.slow_after_first
@pytest.mark.parametrize("rival", ["Raises", "FailsInSeatOne"])
def test_a_panel_bot_that_forfeits_stops_the_run_saved_and_with_no_curve(rally, rival):
    Path("c.toml").write_text(
        f'[ppo]\ngames = 8\n[report]\ngames = 4\npanel = ["random", "tests.guests:{rival}"]'
    )
    status, _, error = rally("train", "machbox", "--config", "c.toml", "--steps", 1, "--out", "run")
    assert (status, f"report.panel: tests.guests:{rival} forfeits games" in error) == (2, True)
    assert [Path("run", file).exists() for file in ("bot.safetensors", "trainer.pt", "curve.csv")] == [
        True,
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("changes", "rate", "entropy"),
    [
        ({}, 5e-3, 0.04),
        ({"start_from": "easy"}, 5e-4, 0.01),
        ({"start_from": "easy", "ppo": {"learning_rate": 5e-3}}, 5e-3, 0.01),
    ],
)
def test_the_defaults_are_gentle_with_a_trained_network(changes, rate, entropy):
    ppo = plan_run(tiny(**changes)).config.ppo
    assert (ppo.learning_rate[0], ppo.entropy[0]) == (rate, entropy)


def test_an_opponent_that_fails_is_named_in_one_line(tmp_path):
    with pytest.raises(RallyError, match=r"league\.opponents failed: KeyError"):
        train(tiny(league={"opponents": ["tests.guests:Raises"]}), tmp_path, quiet=True)
