"""Making a bot of a model that was trained elsewhere."""

import os
from pathlib import Path
from typing import Any

from rally_agents.bots.errors import BotError
from rally_agents.bots.networks.botfile import AnyNetwork, BotFile, write_bot_file
from rally_agents.bots.networks.interface import Interface
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.bots.networks.onnx_network import OnnxNetwork
from rally_agents.bots.networks.scope import Scope
from rally_agents.zoo import GameLike, load_game
from rally_env import RallyError
from rally_env.core.registry import DEFAULT_GAME
from rally_env.support.extras import require_extra
from rally_env.support.file_kinds import Kind
from rally_env.support.outputs import check_outputs, sparing_inputs


@sparing_inputs()
def save_bot(
    model: Any,
    path: str | os.PathLike[str],
    game: GameLike | None = None,
    observation: str | None = None,
    *,
    actions: str | None = None,
    vec_normalize: Any = None,
    **rules: Any,
) -> Path:
    """Write a model as a bot file that plays without torch, once the two agree on real positions.

    It needs the `train` and `export` extras.

    Args:
        model: A torch module from observations to logits, or to logits and expected rewards, with or
            without a state; or an SB3 model of PPO, MaskablePPO, A2C or DQN, with any features extractor.
        path: Its name ends in .onnx.
        game: What it was trained on; by default Machbox. A model from `train` knows that, and its kinds.
        observation: The kind that it was trained on; "features" by default.
        actions: "numbered" or "relative"; by default those that go with the observation.
        vec_normalize: The `VecNormalize` of an SB3 model, if that is not in the model's own env.
        **rules: The game's options.

    Returns:
        The path, which works wherever a bot is named.

    Raises:
        BotError: The model does not fit the game, cannot be exported, or disagrees with its export.
    """
    require_extra("train", "torch")
    require_extra("export", "onnx", "onnxruntime")
    from rally_agents.training.algorithm.ppo import Trainer
    from rally_agents.training.networks.policy import Policy
    from rally_agents.training.win_chances import with_measured_scopes

    if (path := Path(path)).suffix.lower() != ".onnx":
        raise BotError(f"{path}: the name should end in .onnx")
    check_outputs(path, kind=Kind.NETWORK)
    is_sb3 = hasattr(model, "get_vec_normalize_env")
    own = model.policy.interface if is_sb3 and isinstance(model.policy, Policy) else None
    table = load_game(game or (own.variant if own else DEFAULT_GAME), observation=observation, **rules)
    try:
        if own:
            bot = NeuralBot(model.frozen() if isinstance(model, Trainer) else model.policy.frozen(), own)
            bot.check(table)
            network = _in_onnx(bot.network, interface := own.at(table))
        else:
            network = _exported(model, is_sb3, interface := Interface.checked(table, actions), vec_normalize)
    except RallyError as error:
        raise BotError(f"cannot save this {type(model).__name__}: {error}") from error
    if isinstance(model, Trainer):
        file = with_measured_scopes(model.bot_file(), model.config, model.num_timesteps)
    else:
        value_is_reward = not is_sb3 or model.gamma == 1
        file = BotFile(network, interface, value_is_reward, 0.0, [Scope.around([interface.variant])])
    write_bot_file(path, file._replace(network=network, interface=interface))
    return path


def _exported(model: Any, is_sb3: bool, interface: Interface, normalize: Any) -> OnnxNetwork:
    from rally_agents.training.networks import exporting, heads
    from rally_agents.training.sb3.models import SB3Module

    module = SB3Module(model, interface, normalize) if is_sb3 else model
    heads.check_shapes(module, interface, needs_values=False)
    network = exporting.export(heads.Heads(module), interface)
    if isinstance(module, SB3Module):
        module.check_choices(network)
    return network


def _in_onnx(network: AnyNetwork, interface: Interface) -> OnnxNetwork:
    from rally_agents.bots.networks.onnx_graph import model_of

    return OnnxNetwork(model_of(network, interface.variant).SerializeToString())
