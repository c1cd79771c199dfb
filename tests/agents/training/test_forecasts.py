"""Haste, the forecast of the outcome, the auxiliary targets and the early selves."""

import numpy as np
import pytest

import rally_env
from rally_agents import load_bot
from rally_agents.config import Config
from rally_agents.training import resume, train
from rally_agents.training.algorithm.forecasts import AUXILIARY_DISCOUNT, Forecasts
from rally_agents.training.planning import plan_run
from rally_agents.training.selfplay.games import Played
from rally_agents.training.selfplay.tally import Tally
from rally_agents.training.trainer import build_model
from rally_env import RallyError

TINY = {"game": "rabbit", "threads": 1, "network": {"hidden": [8]}, "report": {"games": 2}}


def model_of(game="rabbit", **ppo):
    return build_model(Config.read(TINY | {"game": game, "ppo": {"games": 16, **ppo}}))


def test_a_tally_follows_each_game_to_its_end():
    batch = rally_env.Batch("machbox", 32, length=10, players=3)
    tally, totals, ends = Tally(batch, with_counts=True), np.zeros((32, 3, 7)), 0
    for _ in range(600):
        ended = np.logical_or(*batch.step(batch.random_actions())[1:])
        totals += tally.after_step(ended)[1]
        finals = np.stack([batch.progress(final=True), *batch.counts(final=True).values()], axis=2)
        assert totals[ended] == pytest.approx(finals[ended], abs=1e-4)
        totals[ended], ends = 0, ends + ended.sum()
    assert ends > 32


def test_the_outcome_is_undiscounted_and_the_other_targets_fade_by_the_round():
    forecasts, nothing = Forecasts(steps=2, games=1, players=3, tallies=1), np.zeros((1, 3))
    for step, (outcomes, gains) in enumerate([(nothing, [0.1, 0, 0]), ([[1, -0.5, -0.5]], [0.2, 0.3, 0.5])]):
        forecasts.record(
            step, slice(None), Played(nothing, None, None, outcomes, np.reshape(gains, (1, 3, 1)))
        )
    seats, ended, rounds = np.array([[0], [1], [1], [2]]), np.array([[False], [True]]), np.array([[2.0], [0]])
    forecasts.estimate_targets(seats, ended, rounds, np.full((1, 3, 3), 9.0), gae_lambda=1)
    later = AUXILIARY_DISCOUNT**2
    assert (forecasts.targets * forecasts.scales)[0, 0] == pytest.approx([1, 0.1 + later * 0.2, later * 0.4])


def test_haste_shrinks_a_late_win_but_not_its_forecast():
    rollouts = []
    for haste in (0, 0.3):
        model = model_of(haste=haste, rollout=200, gae_lambda=1, progress_reward=0, standstill_cost=0)
        model.collect(0)
        rollouts.append(model.rollout)
    patient, hasty = rollouts
    is_decided = np.abs(np.abs(patient.returns[0]) - 1) < 1e-4
    assert is_decided.any()
    assert (np.abs(hasty.returns[0, is_decided]) < 0.7**4).all()
    assert np.array_equal(patient.forecasts.targets, hasty.forecasts.targets)


def test_the_bots_value_is_the_forecast_of_the_outcome():
    model = model_of()
    model.learn(1000)
    seen = model.rollout.observations[0]
    _, values, _, forecasts = model.policy.heads(seen)
    bots = model.frozen().heads(seen)[1]
    assert bots == pytest.approx(forecasts[:, 0].numpy(force=True), abs=0.02)
    assert bots != pytest.approx(values.numpy(force=True), abs=0.02)


@pytest.mark.slow
def test_the_auxiliary_targets_are_learnt():
    model = model_of("machbox", games=64, minibatch=256)
    model.learn(60_000)
    assert model.statistics["train/auxiliary_loss"] < 0.6  # a network that forecast 0 would have 1


def test_they_do_not_drown_a_trained_networks_first_update():
    model = build_model(Config.read({"game": "rabbit", "start_from": "ppo", "ppo": {"games": 64}}))
    model.learn(1)
    assert model.statistics["train/auxiliary_loss"] < 3


def test_a_module_has_none_of_them_unless_it_asks_and_then_is_refused():
    config = TINY | {"network": {"module": "tests.nets:Small"}}
    filled = build_model(Config.read(config | {"ppo": {"games": 8}})).config
    assert (filled.ppo.haste, filled.ppo.auxiliary_weight, filled.ppo.outcome_weight) == (0, 0, 0)
    with pytest.raises(RallyError, match=r"ppo\.auxiliary_weight: a module has no output for it"):
        build_model(Config.read(config | {"ppo": {"auxiliary_weight": 1}}))


@pytest.mark.slow_after_first
@pytest.mark.parametrize(("changes", "early"), [({}, 2), ({"steps": 1000}, 0), ({"start_from": "ppo"}, 0)])
def test_a_default_run_meets_its_early_selves_and_no_other_bot(changes, early):
    config = plan_run(Config.read({"game": "machbox", **changes})).config
    assert (config.observation, config.league.early, config.league.opponents) == ("local", early, ())


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    ("changes", "hidden", "weight_decay"),
    [
        ({}, (128, 64), 0.2),
        ({"minutes": 0.1}, (256, 128), 0),
        ({"minutes": 30}, (256, 128), 0.2),
        ({"network": {"hidden": [256, 128]}, "ppo": {"weight_decay": 0}}, (256, 128), 0),
        ({"network": {"memory": "gru"}}, (256, 128), 0),
        ({"observation": "relative"}, (256, 128), 0),
        ({"ppo": {"optimizer": "adam"}}, (256, 128), 0),
        ({"start_from": "easy"}, (64, 64), 0),
        ({"start_from": "easy", "network": {"hidden": [256, 128]}}, (256, 128), 0),
    ],
)
def test_a_new_racer_has_defaults_of_its_own(changes, hidden, weight_decay):
    config = plan_run(Config.read({"game": "machbox"} | changes)).config
    assert (config.network.hidden, config.ppo.weight_decay) == (hidden, weight_decay)


@pytest.mark.slow
def test_early_selves_stay_for_good(tmp_path):
    config = TINY | {"steps": 8000, "ppo": {"games": 8}, "league": {"early": 2, "past": 1, "every": 2}}
    model = train(config, tmp_path, quiet=True)
    first, second, latest = (each.policy.bias for each in model.league.pool.past)
    now = [each.policy.bias for each in resume(tmp_path, steps=10_000, quiet=True).league.pool.past]
    assert [np.array_equal(*pair) for pair in zip((first, second, latest), now, strict=True)] == [
        True,
        True,
        False,
    ]
    assert load_bot(tmp_path).observation == "local"
