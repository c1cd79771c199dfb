"""One network for every table: what a default run makes, and runs at several tables."""

import json
from collections import Counter

import gymnasium
import numpy as np
import onnxruntime
import pytest
import torch
from sb3_contrib import MaskablePPO

import rally_env
from rally_agents import load_bot, save_bot
from rally_agents.arena import run_arena
from rally_agents.config import Config, read_run_config
from rally_agents.export.onnx import export_onnx
from rally_agents.training import RallyVecEnv, resume, train
from rally_agents.training.selfplay.tables import league_tables
from rally_agents.training.trainer import build_model
from rally_env import Batch, RallyError

RELATIVE = {"observation": "local", "actions": "relative"}
ELSEWHERE = {"players": 5, "lanes": 9, "length": 23, "recovery": True}
ROADS = {"ranges": {"length": [10, 12], "players": [2, 5], "lanes": [2, 5]}, "choices": {"recovery": [True]}}
ACTIONS_TAKEN = []


def tiny(**changes):
    small = {"steps": 3000, "threads": 1, "ppo": {"games": 32, "rollout": 16}, "report": {"games": 4}}
    return Config.read({"game": "machbox", **small, **changes})


def positions(**rules):
    batch = Batch("machbox", 256, seed=5, **RELATIVE, **rules)
    for _ in range(60):
        batch.step(batch.random_actions())
    return batch


def moves(bot, batch):
    return bot.act(batch.observations, batch.masks, np.zeros(len(batch), np.uint64))


def noting(step):
    ACTIONS_TAKEN.extend(step.actions)
    return step.rewards


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("default") / "run"
    return folder, train(tiny(), folder, quiet=True)


def test_a_default_runs_model_and_bot_both_take_the_local_observation(run):
    (folder, model), batch = run, positions()
    config, bot = read_run_config(folder), load_bot(folder)
    assert (config.observation, config.actions, bot.observation, bot.actions) == ("local", "relative") * 2
    assert model.observation_space.shape == batch.variant.layout.shape
    chosen, (logits, values) = moves(bot, batch), bot.heads(batch.observations)
    assert np.array_equal(chosen, np.where(batch.masks, logits, -np.inf).argmax(axis=1))
    predicted = model.predict(batch.observations.copy(), deterministic=True, action_masks=batch.masks.copy())
    assert np.mean(predicted[0] == chosen) > 0.99
    with torch.no_grad():
        seen, masks = torch.tensor(batch.observations), batch.masks.copy()
        theirs, log_probs, _ = model.policy.evaluate_actions(seen, torch.tensor(chosen), masks)
        _, critics, _, forecasts = model.policy.heads(seen)
    assert torch.equal(theirs[:, 0], critics)
    assert forecasts[:, 0].numpy() == pytest.approx(values, abs=1e-4)
    chances = bot.probabilities(batch.observations, batch.masks)[np.arange(256), chosen]
    assert log_probs.exp().numpy() == pytest.approx(chances, abs=1e-4)


def test_its_bot_plays_at_any_table(run):
    batch, bot = positions(**ELSEWHERE), load_bot(run[0])
    own = np.where(batch.masks, bot.network.logits(batch.observations), -np.inf).argmax(axis=1)
    numbered = Batch.from_games([batch], observation="features", actions="numbered")
    assert np.array_equal(batch.renumbering.to_numbered(own), bot.move(numbered))
    assert bot.choose(numbered.view(0)) == numbered.action_names[bot.move(numbered)[0]]


def test_its_onnx_export_takes_and_gives_the_same(run, tmp_path):
    batch = positions(**ELSEWHERE)
    legend = json.loads(export_onnx(run[0], batch.variant, tmp_path / "a.onnx").read_text(encoding="utf-8"))
    assert (legend["observation_kind"], legend["actions"]) == ("local", list(batch.action_names))
    inputs = {"observation": batch.observations.copy(), "action_mask": batch.masks.copy()}
    _, chances, values = onnxruntime.InferenceSession(tmp_path / "a.onnx").run(None, inputs)
    bot = load_bot(run[0], batch.variant)
    assert chances == pytest.approx(bot.probabilities(batch.observations, batch.masks), abs=1e-4)
    assert values[:, 0] == pytest.approx(bot.values(batch.observations), abs=1e-4)


@pytest.mark.slow
def test_its_model_can_be_saved_as_a_bot_and_as_a_zip(run, tmp_path):
    (folder, model), batch = run, positions()
    saved = load_bot(save_bot(model, tmp_path / "a.onnx"))
    assert np.mean(moves(saved, batch) == moves(load_bot(folder), batch)) > 0.99
    export_onnx(saved, rally_env.variant("machbox", **ELSEWHERE), tmp_path / "b.onnx")
    model.save(tmp_path / "a.zip")
    given = {
        "observation": batch.observations.copy(),
        "deterministic": True,
        "action_masks": batch.masks.copy(),
    }
    assert np.array_equal(MaskablePPO.load(tmp_path / "a.zip").predict(**given)[0], model.predict(**given)[0])


def test_start_from_goes_to_any_table(run):
    model = build_model(tiny(start_from=str(run[0]), rules=ELSEWHERE))
    batch = positions(**ELSEWHERE)
    ours = load_bot(run[0], batch.variant).heads(batch.observations)
    assert all(map(np.array_equal, model.policy.frozen().heads(batch.observations), ours))


@pytest.mark.parametrize(
    ("changes", "kinds"),
    [
        ({"observation": "features"}, ("features", "numbered")),
        ({"actions": "numbered"}, ("features", "numbered")),
        ({"start_from": "machbox_v1_easy"}, ("features", "numbered")),
        ({"start_from": "easy"}, ("local", "relative")),
        ({"observation": "relative", "actions": "numbered"}, ("relative", "numbered")),
        ({"actions": "relative"}, ("local", "relative")),
    ],
)
def test_the_encoding_follows_from_the_config(changes, kinds):
    config = build_model(tiny(**changes)).config
    assert (config.observation, config.actions) == kinds


@pytest.mark.parametrize("most", [[1, 1, 1, 1, 4, 9], [1, 1, 1, 1, 4, 9.0]])
def test_a_range_of_lists_is_drawn_place_by_place(most):
    least, chance = [1, 1, 1, 1, 2, 7], np.random.default_rng(0)
    config = Config.read({"game": "rabbit", "league": {"tables": [{"ranges": {"planks": [least, most]}}]}})
    (table,) = league_tables(config)
    drawn = np.array([table.draw(chance).variant.options.planks for _ in range(200)])
    assert (drawn.min(axis=0).round().tolist(), drawn.max(axis=0).round().tolist()) == (least, most)
    assert len(np.unique(drawn, axis=0)) == (9 if isinstance(most[-1], int) else 200)


@pytest.mark.slow
def test_ranges_are_drawn_from_again_and_again_and_such_a_run_resumes(tmp_path):
    league = {"tables": [{}, ROADS], "redraw": 2, "opponents": ["easy"], "past": 1, "every": 2}
    model, met = train(tiny(league=league), tmp_path / "a", quiet=True), Counter()
    for _ in range(20):
        model.learn(1)
        usual, *drawn = (part.games.batch.variant.options for part in model.league.parts)
        assert (usual.length, len(drawn)) == (50, 4)
        met.update((each.length, each.players, each.lanes >= each.players, each.recovery) for each in drawn)
    assert list(map(set, zip(*met, strict=True))) == [{10, 11, 12}, {2, 3, 4, 5}, {True}, {True}]
    resumed = resume(tmp_path / "a", steps=5000, quiet=True)
    assert [bot.actions for bot in resumed.league.pool.bots[1:]] == ["relative"]


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"league": {"tables": [{"ranges": {"length": [20, 101]}}]}}, r"tables\[0\]: length: .* 100"),
        ({"league": {"tables": [{"ranges": {"lenght": [20, 30]}}]}}, "did you mean 'length'"),
        ({"league": {"tables": [{"ranges": {"length": [30, 20]}}]}}, r"should be \[least, most\]"),
        ({"league": {"tables": [{"ranges": {"car_lengths": [[1, 4], [2, 3]]}}]}}, r"not \[\[1, 4\], \[2, 3"),
        (
            {"league": {"tables": [{"ranges": {"length": ["a", 30]}}]}},
            r"length\[0\]: should be a valid",
        ),
        ({"league": {"tables": [{"ranges": {"car_lengths": [1, [2, 3]]}}]}}, r"should be \[least, most\]"),
        ({"league": {"tables": [{"rules": {"lanes": 4}, "choices": {"lanes": [5]}}]}}, "in only one of"),
        ({"league": {"tables": [ROADS]}, "observation": "raw"}, 'With observation = "relative" it can'),
        ({"observation": "raw", "actions": "relative"}, "needs the local or relative observation, not raw"),
        ({"start_from": "ppo", "observation": "features"}, "observation: ppo has local, not features"),
        ({"start_from": "ppo", "actions": "numbered"}, "actions: ppo has relative, not numbered"),
    ],
)
def test_what_cannot_work_is_refused_before_the_run(changes, complaint):
    with pytest.raises(RallyError, match=complaint):
        build_model(tiny(**changes))


def test_an_own_reward_is_told_the_tables_action_numbers():
    model = build_model(tiny(rules={"length": 10}, ppo={"games": 32, "reward": f"{__name__}:noting"}))
    model.learn(2000)
    names = Counter(model.league.variant.action_names[action].partition(":")[0] for action in ACTIONS_TAKEN)
    assert names["lane"] > 10 < names["distance"]


def test_the_gymnasium_environments_agree_with_each_other():
    options = {**RELATIVE, "length": 12, "players": 3, "opponents": ["greedy", "easy"], "illegal": "raise"}
    one, many = (
        gymnasium.make("rally/Machbox-v1", **options),
        gymnasium.make_vec("rally/Machbox-v1", 1, **options),
    )
    (observation, info), (observations, infos) = one.reset(seed=2), many.reset(seed=2)
    chance, is_over = np.random.default_rng(0), False
    while not is_over:
        assert np.array_equal(observation, observations[0])
        assert np.array_equal(info["action_mask"], infos["action_mask"][0])
        action = chance.choice(info["action_mask"].nonzero()[0])
        observation, reward, is_over, _, info = one.step(action)
        observations, rewards, _, _, infos = many.step([action])
    assert rewards[0] == reward != 0


@pytest.mark.slow
def test_a_stock_model_on_the_relative_encoding_plays_at_any_table(tmp_path):
    model = MaskablePPO("MlpPolicy", RallyVecEnv("machbox", 4, **RELATIVE), n_steps=16, seed=0).learn(64)
    model.save(tmp_path / "a.zip")
    batch = positions(**ELSEWHERE)
    own = model.predict(batch.observations.copy(), deterministic=True, action_masks=batch.masks.copy())[0]
    assert np.mean(own == moves(load_bot(tmp_path / "a.zip", batch.variant), batch)) > 0.99
    assert run_arena("machbox", [tmp_path / "a.zip", "random"], 4, length=10)["bots"][0]["first_foul"] is None


@pytest.mark.slow
def test_a_users_module_takes_it_too(tmp_path):
    config = tiny(observation="local", network={"module": "tests.nets:Small"}, league={"tables": [ROADS]})
    train(config, tmp_path / "a", quiet=True)
    resume(tmp_path / "a", steps=4000, quiet=True)
    batch = positions(**ELSEWHERE)
    batch.step(moves(bot := load_bot(tmp_path / "a", batch.variant), batch))
    assert bot.network.actions == len(batch.variant.relative.action_names)
