"""Making a bot of a model that was trained elsewhere."""

import os
from pathlib import Path
from typing import Any

from rally_agents.bots.errors import BotError
from rally_agents.bots.networks.botfile import write_bot_file
from rally_agents.bots.networks.interface import Interface
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.bots.networks.onnx_network import OnnxNetwork
from rally_env import RallyError, Variant, variant
from rally_env.core.registry import DEFAULT_GAME, AnyGame
from rally_env.support.extras import require_extra
from rally_env.support.files import check_writable


def save_bot(
    model: Any,
    path: str | os.PathLike[str],
    game: AnyGame = DEFAULT_GAME,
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
        game: What it was trained on.
        observation: The kind that it was trained on; "features" by default.
        actions: "numbered" or "relative"; by default the latter if the observation is that.
        vec_normalize: The `VecNormalize` of an SB3 model, if that is not in the model's own env.
        **rules: The game's options.

    Returns:
        The path, which works wherever a bot is named.

    Raises:
        BotError: The model does not fit the game, cannot be exported, or disagrees with its export.
    """
    trained_for, path = Interface.checked(variant(game, observation, **rules), actions), Path(path)
    is_sb3 = hasattr(model, "get_vec_normalize_env")
    if path.suffix.lower() != ".onnx":
        raise BotError(f"{path}: the name should end in .onnx")
    check_writable(path)
    value_is_reward, temperature = not is_sb3 or model.gamma == 1, 0.0
    try:
        if is_sb3 and hasattr(model, "league"):
            trained_for, network = _of_our_trainer(model, trained_for.variant)
            value_is_reward = model.config.ppo.value_is_reward(model.fraction_done)
            temperature = model.config.temperature
        else:
            trained_for, network = _exported(model, is_sb3, trained_for, vec_normalize)
    except RallyError as error:
        raise BotError(f"cannot save this {type(model).__name__}: {error}") from error
    write_bot_file(path, network, trained_for, value_is_reward, temperature)
    return path


def _exported(
    model: Any, is_sb3: bool, interface: Interface, normalize: Any
) -> tuple[Interface, OnnxNetwork]:
    from rally_agents.training.networks import exporting, heads
    from rally_agents.training.sb3.models import SB3Module

    module = SB3Module(model, interface, normalize) if is_sb3 else model
    heads.check_shapes(module, interface, needs_values=False)
    network = exporting.export(heads.Heads(module), interface)
    if isinstance(module, SB3Module):
        module.check_choices(network)
    return interface, network


def _of_our_trainer(model: Any, table: Variant) -> tuple[Interface, OnnxNetwork]:
    """For a model of our own trainer, which knows what it was trained on."""
    require_extra("export", "onnx")
    from rally_agents.bots.networks.onnx_graph import model_of

    NeuralBot(network := model.frozen(), model.league.interface).check(table)
    interface = model.league.interface.at(table)
    return interface, OnnxNetwork(model_of(network, interface.variant).SerializeToString())
