"""Training a policy with memory."""

import numpy as np
import pytest
import torch

import rally_env
from rally_agents import load_bot, save_bot
from rally_agents.bots import Runner, load_player
from rally_agents.bots.networks.layers import Cell, Layer, state_size
from rally_agents.bots.networks.recurrent import RecurrentBot
from rally_agents.config import Config
from rally_agents.training import resume, train
from rally_agents.training.networks.cell import TorchCell
from rally_agents.training.sequences import END
from rally_agents.training.trainer import build_model
from rally_env import Batch, RallyError
from tests.agents.training import recall_game  # noqa: F401 (registers the game)

NETWORKS = {
    "gru": {"hidden": [32], "memory": "gru"},
    "lstm": {"hidden": [32], "memory": "lstm"},
    "module": {"module": "tests.nets:Remembering"},
}
OURS = ["gru", "lstm"]
ALL = [*OURS, pytest.param("module", marks=pytest.mark.slow)]


def recipe(network, **more):
    ppo = {"games": 128, "minibatch": 512, "rollout": 16, "entropy": [0.02, 0]}
    usual = {"game": "recall", "steps": 400_000, "threads": 1, "ppo": ppo, "report": {"games": 4}}
    return Config.read(usual | {"network": network} | more)


def share_named_rightly(bot):
    batch = Batch("recall", 1000, seed=5, autoreset=False)
    runner = Runner(batch, [load_player(bot, batch.variant)])
    for slot in range(len(batch)):
        runner.seat(slot, [0, 0], [0, 0])
    return np.mean(sum(step.rewards for step in iter(runner.step, None)) > 0)


@pytest.mark.parametrize("kind", ALL)
@pytest.mark.slow
def test_with_memory_it_names_the_card_that_it_saw(kind, tmp_path):
    train(recipe(NETWORKS[kind]), tmp_path, quiet=True)
    assert share_named_rightly(tmp_path) >= 0.95


@pytest.mark.slow
def test_without_memory_it_guesses(tmp_path):
    train(recipe({"hidden": [32]}), tmp_path, quiet=True)
    assert share_named_rightly(tmp_path) == pytest.approx(1 / 4, abs=0.05)


def played(kind, players, rollouts=3):
    """A model after some rollouts without learning, and each seat's decisions in each game, in order."""
    league = {"opponents": ["random"], "share": 0.3}
    ppo = {
        "games": 7,
        "rollout": 5,
        "keep": 1,
        "max_grad_norm": 1e9,
        "learning_rate": 0,
        "value_weight": 0.5,
        "entropy": 0.1,
    }
    config = recipe(NETWORKS[kind], rules={"players": players}, ppo=ppo, league=league, precision="float32")
    model, histories, open_ones = build_model(config), [], {}
    for number in range(rollouts):
        model.collect(model.fraction_done)
        rollout = model.rollout
        for step, game in np.ndindex(rollout.ended.shape):
            if rollout.is_learner[step, game]:
                if (key := (game, rollout.seats[step, game])) not in open_ones:
                    histories.append(open_ones.setdefault(key, []))
                row = step * rollout.ended.shape[1] + game if number == rollouts - 1 else None
                open_ones[key].append((torch.tensor(rollout.observations[step, game][None]), row))
            if rollout.ended[step, game]:
                open_ones = {key: each for key, each in open_ones.items() if key[0] != game}
    return model, histories


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    ("kind", "players"), [("gru", 2), ("lstm", 3), pytest.param("module", 3, marks=pytest.mark.slow)]
)
def test_the_gradients_are_those_of_a_slow_walk_through_each_seats_own_decisions(kind, players):
    model, histories = played(kind, players)
    policy, rollout, losses = model.policy, model.rollout, []
    for history in histories:
        state = torch.zeros(1, policy.state_size)
        for observation, row in history:
            logits, value, state, _ = policy.heads(observation, state)
            if row is None:  # an earlier rollout's, to which no gradient reaches
                state = state.detach()
                continue
            _, _, action, log_prob, advantage, target = (
                each[0] for each in rollout.minibatch(np.array([row]))[:6]
            )
            chances = torch.distributions.Categorical(logits=logits[0])
            ratio = (chances.log_prob(torch.tensor(action)) - float(log_prob)).exp()
            assert ratio.item() == pytest.approx(1, abs=1e-4)
            losses.append(
                -ratio * float(advantage) + 0.5 * (value[0] - float(target)) ** 2 - 0.1 * chances.entropy()
            )
    expected = torch.autograd.grad(sum(losses) / len(losses), model.trained)

    sequences = rollout.select(1, np.random.default_rng(0))
    sequences = sequences[sequences[:, 0] < rollout.values.size]  # without the waiting seats
    assert (sequences != END).sum() == len(losses) > len(sequences)
    model.backpropagate(sequences, 0)
    for parameter, gradient in zip(model.trained, expected, strict=True):
        assert parameter.grad.numpy() == pytest.approx(gradient.numpy(), abs=2e-4 / len(losses))


@pytest.mark.parametrize(("kind", "reference"), [("gru", torch.nn.GRU), ("lstm", torch.nn.LSTM)])
def test_the_cell_is_torchs_and_the_bots(kind, reference):
    torch.manual_seed(0)
    cell, theirs, inputs = TorchCell(kind, 5), reference(5, 5), torch.randn(4, 3, 5)
    ours = cell.from_input.weight, cell.from_state.weight, cell.from_input.bias, cell.from_state.bias
    torch.nn.utils.vector_to_parameters(torch.nn.utils.parameters_to_vector(ours), theirs.parameters())
    states = np.zeros((3, state_size(kind, 5)), np.float32)
    outputs, last = cell(inputs.flatten(0, 1), torch.tensor(states), [3] * 4)
    assert torch.allclose(outputs, theirs(inputs)[0].flatten(0, 1), atol=1e-6)
    layers = (Layer(each.weight.detach().numpy(), each.bias.detach().numpy()) for each in cell.children())
    bots = Cell(kind, *layers)
    for step in inputs.numpy():
        states = bots(step, states)
    assert states == pytest.approx(last.detach().numpy(), abs=1e-6)


def test_a_waiting_seat_is_valued_in_its_own_state():
    model, _ = played("gru", 3)
    rollout, before = model.rollout, model.rollout.memory.current.copy()
    model.collect(model.fraction_done)
    games = np.arange(len(before))
    for row in (0, rollout.steps, rollout.steps + 1):
        assert (rollout.memory.at_rows[row] == before[games, rollout.seats[row]]).all()
    assert before.any()


def test_a_table_that_is_drawn_anew_begins_with_empty_states():
    league = {"tables": [{"ranges": {"players": [2, 3]}, "draws": 1}], "redraw": 1}
    model = build_model(recipe(NETWORKS["gru"], league=league, ppo={"games": 8, "rollout": 3}))
    model.collect(model.fraction_done)
    assert model.rollout.memory.current.any()
    model.finish_update(0)
    model.collect(model.fraction_done)
    assert not model.rollout.memory.at_rows[0].any()


def moves_of(choose, game="machbox", moves=120):
    game = rally_env.new_game(game, seed=3)
    while not game.is_over and len(game.moves) < moves:
        game.play(choose(game))
    return game.moves


@pytest.mark.slow_after_first
@pytest.mark.parametrize("kind", ALL)
def test_a_league_resumes_and_its_model_bot_and_saved_bot_play_alike(kind, tmp_path):
    more = {"league": {"past": 1, "every": 1, "share": 0.5}, "ppo": {"games": 16, "minibatch": 128}}
    config = recipe(NETWORKS[kind], game="machbox", observation="relative", steps=1000, **more)
    train(config, run := tmp_path / "run", quiet=True)
    model, states = resume(run, steps=2500, quiet=True), {}
    assert [type(bot) for bot in model.league.pool.bots] == [RecurrentBot]

    def predicted(game):
        batch, seat = Batch.from_games([game], observation="relative", actions="relative"), game.to_move
        seen, masks = batch.observations.copy(), batch.masks.copy()
        actions, states[seat] = model.predict(seen, states.get(seat), deterministic=True, action_masks=masks)
        return int(batch.renumbering.to_numbered(actions)[0])

    expected = moves_of(predicted)
    for bot in load_bot(run), load_bot(save_bot(model, tmp_path / "saved.onnx")):
        assert moves_of(lambda game, bot=bot: bot.choose(game.position())) == expected
    with pytest.raises(RallyError, match="only `predict`"):
        model.policy.predict_values(torch.zeros(1, *model.observation_space.shape))

    started = build_model(Config.read({"game": "machbox", "start_from": str(run)}))
    for name, weights in model.policy.state_dict().items():
        if kind == "module" or not name.startswith(("value_net", "forecast_net")):
            assert torch.equal(started.policy.state_dict()[name], weights)
    if kind != "module":  # a bot file keeps one value: the forecast of the outcome
        np.testing.assert_equal(started.policy.frozen().value, model.policy.frozen().value)


@pytest.mark.slow_after_first
@pytest.mark.parametrize("kind", ALL)
def test_it_trains_in_bfloat16_with_states_of_float32(kind, tmp_path):
    model = train(recipe(NETWORKS[kind], precision="bfloat16", steps=3000), tmp_path, quiet=True)
    assert model.policy.uses_bfloat16
    assert np.abs(model.rollout.memory.at_rows).max() > 0.01


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"network": {"memory": "rnn"}}, "network.memory"),
        ({"network": {"memory": "gru", "module": "tests.nets:Small"}}, "memory: is not for a module"),
        ({"network": {"memory": "gru"}, "start_from": "ppo"}, "not hidden=.* memory='gru'"),
    ],
)
def test_settings_that_do_not_go_with_memory_are_refused(changes, complaint):
    with pytest.raises(RallyError, match=complaint):
        build_model(Config.read({"game": "machbox", **changes}))


@pytest.mark.slow
def test_a_users_module_with_a_state_is_saved_as_a_bot(tmp_path):
    from tests.nets import Remembering

    variant = rally_env.variant("rabbit")
    module = Remembering(variant.layout.shape, len(variant.action_names))
    bot, states = load_bot(save_bot(module, tmp_path / "a.onnx", "rabbit")), torch.zeros(2, 1, 32)

    def chosen(game):
        logits, _, state = module(torch.tensor(game.observation()[None]), states[game.to_move].clone())
        if game.action_mask().sum() > 1:
            states[game.to_move] = state.detach()
        return int(logits[0].masked_fill(torch.tensor(game.action_mask() == 0), -1e9).argmax())

    assert moves_of(lambda game: bot.choose(game.position()), "rabbit") == moves_of(chosen, "rabbit")
    del module.state_size
    with pytest.raises(RallyError, match="has no state_size"):
        save_bot(module, tmp_path / "b.onnx", "rabbit")
