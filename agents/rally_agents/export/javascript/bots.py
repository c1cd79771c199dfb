"""A bot as the module plays it: its entry in `rally.json`, and its part of `weights.bin`."""

from typing import Any

from rally_agents.bots.base import BotError, RandomBot
from rally_agents.bots.games.port import Port
from rally_agents.bots.networks.mlp import Network
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.bots.networks.relative import AnyNetwork, RelativeNetwork, bare
from rally_agents.bots.networks.shipped import Shipped
from rally_agents.bots.networks.sparse import WIDTH, tiled
from rally_agents.export.javascript.manifest import describe_observation
from rally_env import Variant


def describe_bot(bot: Any, variant: Variant, port: Port, weights: bytearray) -> dict[str, Any]:
    """A bot's entry in `rally.json`. Layers that `weights` does not hold yet are added to it."""
    if kind := {RandomBot: "random", port.greedy: "greedy"}.get(type(bot)):
        return {"kind": kind, "observation": bot.observation}
    if not isinstance(bot, NeuralBot):
        raise BotError("cannot be exported to JavaScript; ppo, the levels, greedy, random and networks can")
    if bot.network.state_size:
        raise BotError("has memory, which the JavaScript package cannot play: export it with --format onnx")
    members = bot.members if isinstance(bot, Shipped) and not port.tables else []
    networks = [member.network for member in members] or [bot.network_for(variant)]
    fits = describe_observation(variant.observing(bot.observation), port)["fits"]
    return {
        "kind": "shipped" if members else "network",
        "temperature": bot.temperature,
        "value_is_reward": bot.value_is_reward,
        "observation": bot.observation,
        "fits": {} if isinstance(bot.network, RelativeNetwork) else fits,
        "tables": [index for index, table in enumerate(port.tables) if bot.fits(table)] or None,
        "networks": [_add(network, weights) for network in networks],
    }


def _add(given: AnyNetwork, weights: bytearray) -> dict[str, Any]:
    if not isinstance(network := bare(given), Network):
        raise BotError(
            "is an ONNX model, which onnxruntime-web runs: export it with --format onnx, "
            "and the rules with `random --format js`"
        )
    layers = []
    for layer in network.layers:
        packed = tiled(*layer).astype("<f4")
        if (start := weights.find(packed.tobytes())) < 0:
            start = len(weights)
            weights += packed.tobytes()
        layers.append({"start": start, "rows": packed.size // WIDTH, "outputs": len(layer.bias)})
    return {
        "inputs": network.inputs,
        "activation": network.activation,
        "has_value": network.has_value,
        "is_relative": isinstance(given, RelativeNetwork),
        "tile": WIDTH,
        "layers": layers,
    }
