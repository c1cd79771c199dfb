"""Ordinary torch modules, which do things that our own MLP never does."""

import math
import shutil

import numpy as np
import pytest
import torch
from torch import nn

import rally_env
from rally_agents import load_bot, save_bot
from rally_agents.bots.networks.interface import Interface
from rally_agents.config import Config
from rally_agents.training import resume, train
from rally_agents.training.networks import exporting, module_policy
from rally_agents.training.networks.heads import real_positions
from rally_agents.training.planning import plan_run
from rally_agents.training.trainer import build_model
from rally_env import RallyError
from tests.helpers import DATA, ROOT

RABBIT = rally_env.variant("rabbit")
SIZES = RABBIT.layout.shape, len(RABBIT.action_names)


class Net(nn.Module):
    """Has any layer between its trunk and its heads."""

    def __init__(self, shape, actions, layer=None):
        super().__init__()
        self.trunk, self.layer = nn.Linear(math.prod(shape), 8), layer or nn.Tanh()
        self.policy, self.value = nn.Linear(8, actions), nn.Linear(8, 1)

    def scale(self, observations):
        return observations * 0.25

    def forward(self, observations):
        features = self.layer(self.trunk(self.scale(observations).view(observations.shape[0], -1)))
        return self.policy(features).squeeze(), self.value(features).squeeze()


class InPlace(Net):
    def scale(self, observations):
        return observations.mul_(0.25)


class Calling(nn.Module):
    """Calls a function with itself and the features, and holds the parts that the function needs."""

    def __init__(self, function, **parts):
        super().__init__()
        self.function = function
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, features):
        return self.function(self, features)


def on_sequence(layer):
    return Calling(lambda self, x: self.inner(x.view(-1, 2, 4))[0].flatten(1), inner=layer)


def stashing(self, features):
    self.features = features.tanh()
    return self.features


def running_scale(self, features):
    if self.training:
        self.scale.lerp_(features.detach().abs().mean(dim=0), 0.1)
    return features / self.scale


def odd_parameters():
    return Calling(
        lambda self, x: x * self.scalar + self.wide(x.double()).float() + self.table((x[:, 0] > 0).long()),
        scalar=nn.Parameter(torch.tensor(1.0)),
        empty=nn.Parameter(torch.zeros(0, 3)),
        wide=nn.Linear(8, 8).double(),
        table=nn.Embedding(2, 8, sparse=True),
    )


def frozen_value(shape, actions):
    net = Net(shape, actions)
    net.trunk.requires_grad_(False), net.value.requires_grad_(False)
    return net


def stock_layers(shape, actions):
    first, tied = nn.Linear(8, 8), nn.Linear(8, 8)
    tied.weight = first.weight
    layers = nn.RMSNorm(8), first, nn.BatchNorm1d(8), nn.Dropout(0.1), tied, odd_parameters()
    return InPlace(shape, actions, nn.Sequential(*layers))


def recipe(ppo=None, **more):
    ppo = {"games": 8, "rollout": 8, "minibatch": 8} | (ppo or {})
    usual = {"game": "rabbit", "steps": 128, "threads": 1, "precision": "float32", "report": {"games": 2}}
    return usual | {"network": {"module": "made:here"}, "ppo": ppo} | more


@pytest.fixture
def build(monkeypatch):
    """Builds a model from a module's factory, or from a layer for `Net`. It skips the slow export."""
    monkeypatch.setattr(module_policy, "export", lambda *_: None)

    def build(make=Net, layer=None, **settings):
        factory = (lambda *sizes: make(*sizes, layer())) if layer else make
        monkeypatch.setattr(module_policy, "import_named", lambda *_, **__: factory)
        return build_model(Config.read(recipe(**settings)))

    return build


def weights(model):
    module = model.policy.features_extractor.heads.module
    return {name: tensor.clone() for name, tensor in module.state_dict().items()}


def changed_by_learning(model, steps=64):
    before, after = weights(model), weights(model.learn(steps))
    assert all(tensor.isfinite().all() for tensor in after.values())
    return {name for name in before if not torch.equal(before[name], after[name])}


def are_equal(one, other):
    return all(torch.equal(one[name], other[name]) for name in one)


def test_a_module_that_changes_its_input_trains_as_its_copying_twin(build):
    assert are_equal(*(weights(build(make).learn(256)) for make in (Net, InPlace)))


def scribble(step):
    rewards = step.rewards + step.gains
    for array in (*vars(step).values(), *step.counts.values()):
        if isinstance(array, np.ndarray):
            array.fill(1)
    return rewards


def test_a_reward_function_may_change_what_it_is_given(build, monkeypatch):
    def learnt(function):
        monkeypatch.setattr("rally_agents.training.selfplay.rewards.import_named", lambda *_, **__: function)
        league = {"opponents": ["random"], "share": 0.5}
        return weights(build(ppo={"reward": "made:here"}, league=league).learn(512))

    assert are_equal(learnt(scribble), learnt(lambda step: step.rewards + step.gains))


def test_frozen_parts_stay_as_they_are_and_the_rest_learns(build):
    assert changed_by_learning(build(frozen_value)) == {"policy.weight", "policy.bias"}


@pytest.mark.slow_after_first
@pytest.mark.parametrize("optimizer", ["soap", "adam"])
def test_parameters_of_any_shape_and_type_are_trained(build, optimizer):
    changed = changed_by_learning(build(layer=odd_parameters, ppo={"optimizer": optimizer}))
    assert changed >= {"layer.scalar", "layer.wide.weight", "layer.table.weight"}


def test_two_parameters_with_one_gradient_are_each_clipped_once(build):
    pair = {name: nn.Parameter(torch.zeros(8)) for name in ("one", "other")}
    model = build(layer=lambda: Calling(lambda self, x: x + (self.one + self.other), **pair))
    model.collect(0)
    model.backpropagate(model.rollout.select(1, np.random.default_rng(0)), 0)
    gradients = [each.grad for each in pair.values()]
    assert (gradients[0].any(), torch.equal(*gradients)) == (True, True)
    assert gradients[0].data_ptr() != gradients[1].data_ptr()


@pytest.mark.slow_after_first
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "layer",
    [
        lambda: nn.RMSNorm(8),
        lambda: Calling(lambda self, x: self.inner(x, x), inner=nn.Bilinear(8, 8, 8)),
        lambda: on_sequence(nn.GRU(4, 4, batch_first=True)),
        lambda: nn.Sequential(Calling(lambda _, x: x.float()), on_sequence(nn.LSTM(4, 4, batch_first=True))),
        lambda: Calling(
            lambda self, x: self.inner(x.view(-1, 2, 4)).flatten(1),
            inner=nn.TransformerEncoderLayer(4, 2, 8, batch_first=True),
        ),
    ],
    ids=["RMSNorm", "Bilinear", "GRU", "LSTM", "Transformer"],
)
def test_stock_layers_train_in_bfloat16(build, layer):
    model = build(layer=layer, precision="bfloat16")
    assert model.policy.uses_bfloat16
    assert any(name.startswith("layer") for name in changed_by_learning(model))


def test_a_module_that_cannot_use_bfloat16_trains_in_float32_and_says_so(build):
    with pytest.warns(UserWarning, match="trains in float32, since in bfloat16 it fails to play"):
        model = build(layer=lambda: Calling(lambda _, x: x.lerp(torch.ones(8), 0.5)), precision="bfloat16")
    assert not model.policy.uses_bfloat16
    assert changed_by_learning(model)


@pytest.mark.slow_after_first
@pytest.mark.parametrize("layer", [None, lambda: nn.BatchNorm1d(8)], ids=["plain", "BatchNorm"])
@pytest.mark.parametrize(
    "settings",
    [
        {"ppo": {"minibatch": 2}},
        {"ppo": {"games": 1, "rollout": 1}, "league": {"opponents": ["random"], "share": 1}},
    ],
    ids=["two rows", "steps with no move of the learner's"],
)
def test_small_and_empty_batches_do_no_harm(build, layer, settings):
    assert "policy.weight" in changed_by_learning(build(layer=layer, **settings), 16)


def test_a_rank_with_no_samples_still_takes_its_step(build):
    model = build(layer=lambda: nn.BatchNorm1d(8))
    before = weights(model)
    assert model.backpropagate(np.arange(0), 0) == {}
    model.policy.optimizer.step()
    assert are_equal(before, weights(model))


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    "layer",
    [
        nn.Dropout,
        lambda: nn.BatchNorm1d(8),
        lambda: Calling(running_scale, scale=nn.Buffer(torch.ones(8))),
        lambda: Calling(stashing),
    ],
)
def test_a_seed_repeats_with_a_module_that_has_state_or_draws_numbers(build, layer):
    assert are_equal(*(weights(build(layer=layer).learn(64)) for _ in range(2)))


def takes_options(shape, actions, bias=True, name="a", names: tuple[str, ...] = ()):
    return Net(shape, actions)


@pytest.mark.parametrize("text", ["False", "1e-3"])
def test_a_quoted_number_is_refused_unless_the_module_wants_text(text):
    def planned(**options):
        network = {"module": f"{__name__}:takes_options", "options": options}
        return plan_run(Config.read(recipe(network=network))).config.network.options

    assert planned(name=text, names=[text]) == {"name": text, "names": [text]}
    with pytest.raises(RallyError, match=r"network\.options\.bias: .* is in quotes"):
        planned(bias=text)


def test_the_opening_check_leaves_the_module_as_it_was_made(build):
    made = weights(build(layer=lambda: nn.BatchNorm1d(8)))
    assert (made["layer.num_batches_tracked"], made["layer.running_mean"].any()) == (0, False)


class KeepsAnArray(nn.Tanh):
    def get_extra_state(self):
        return np.zeros(1)

    def set_extra_state(self, state):
        pass


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    ("layer", "minibatch", "complaint"),
    [
        (lambda: Calling(lambda _, x: x.sigmoid().mul_(2)), 8, "fails to learn .* inplace operation"),
        (lambda: Calling(lambda self, x: x[:, :4] if self.training else x), 8, "fails to learn from a batch"),
        (lambda: Calling(lambda _, x: (x * 0).sqrt()), 8, "gradient of trunk.weight is NaN"),
        (lambda: nn.BatchNorm1d(8, track_running_stats=False), 8, "fails to play on a batch of 1:"),
        (lambda: nn.BatchNorm1d(8), 1, "fails to learn from a batch of 1:"),
        (KeepsAnArray, 8, "cannot be loaded back, as resuming needs"),
    ],
)
def test_what_would_fail_in_mid_run_is_refused_at_the_start(build, layer, minibatch, complaint):
    with pytest.raises(RallyError, match=f"network.module: made:here: .*{complaint}"):
        build(layer=layer, ppo={"minibatch": minibatch})


def check_agrees(bot, module):
    observations = real_positions(Interface(RABBIT))[0]
    logits = module.eval()(torch.tensor(observations))[0].detach().numpy()
    assert np.allclose(bot.network.logits(observations), logits, atol=1e-4)


@pytest.mark.slow
def test_a_run_exports_its_graph_once_and_each_checkpoint_has_the_latest_weights(tmp_path, monkeypatch):
    convert, calls = exporting._converted, []
    monkeypatch.setattr(exporting, "_converted", lambda *args: calls.append(1) or convert(*args))
    monkeypatch.setattr(exporting, "_traced", None)
    monkeypatch.setattr(module_policy, "import_named", lambda *_, **__: stock_layers)
    config = recipe(steps=256, league={"past": 2, "every": 1}, report={"games": 2, "steps": 64})
    model = train(config, tmp_path, quiet=True)
    assert (len(calls), len(model.league.pool.past)) == (1, 2)
    check_agrees(load_bot(tmp_path), model.policy.features_extractor.heads.module)
    assert b"test_modules" not in (tmp_path / "bot.onnx").read_bytes()


@pytest.mark.slow
def test_a_module_that_changes_in_more_than_its_weights_is_exported_anew():
    net = Net(*SIZES, Calling(lambda self, x: x * self.factor, factor=1.0))
    first = exporting.export(heads := exporting.Heads(net), Interface(RABBIT))
    net.layer.factor = 2.0
    exporting.check_agreement(exporting.export(heads, Interface(RABBIT), first), heads, Interface(RABBIT))


def asserting(_, features):
    assert features.isfinite().all()
    return features


@pytest.mark.slow
@pytest.mark.parametrize(
    "make",
    [
        lambda: stock_layers(*SIZES),
        lambda: Net(*SIZES, Calling(lambda _, x: x.view(len(x), -1))),
        lambda: Net(*SIZES, Calling(stashing)),
        lambda: Net(*SIZES, on_sequence(nn.LSTM(4, 4, batch_first=True))),
        lambda: Net(*SIZES, Calling(asserting)),
    ],
    ids=["stock layers", "len", "an attribute", "LSTM", "an assert"],
)
def test_save_bot_takes_it_and_says_nothing(tmp_path, capfd, make):
    module = make()
    check_agrees(load_bot(save_bot(module, tmp_path / "a.onnx", game="rabbit")), module)
    assert capfd.readouterr() == ("", "")


@pytest.mark.slow
def test_a_modules_stored_run_resumes_and_is_started_from(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    run = shutil.copytree(DATA / "formats/module_run_1", tmp_path / "run")
    started = build_model(Config.read({"game": "rabbit", "start_from": str(run), "ppo": {"games": 8}}))
    observations = real_positions(started.league.interface)[0]
    old, new = load_bot(run).network, started.policy.frozen()
    assert np.allclose(old.logits(observations), new.logits(observations), atol=1e-5)
    resumed = resume(run, steps=400, quiet=True)
    assert (resumed.num_timesteps >= 400, len(resumed.league.pool.past)) == (True, 1)
