"""A bot as the module plays it: its entry in `rally.json`, and its part of `weights.bin`."""

from typing import Any

from rally_agents.bots.base import RandomBot
from rally_agents.bots.errors import BotError
from rally_agents.bots.games.port import Port
from rally_agents.bots.networks.mlp import Network
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.bots.networks.sparse import tiled
from rally_agents.bots.networks.tiles import WIDTH
from rally_agents.export.javascript.manifest import fitting_options
from rally_env import Variant


def describe_bot(bot: Any, variant: Variant, port: Port, weights: bytearray) -> dict[str, Any]:
    """A bot's entry in `rally.json`. Layers that `weights` does not hold yet are added to it."""
    if kind := {RandomBot: "random", port.greedy: "greedy"}.get(type(bot)):
        return {"kind": kind, "observation": bot.observation}
    if not isinstance(bot, NeuralBot):
        raise BotError("cannot be exported to JavaScript; ppo, the levels, greedy, random and networks can")
    if bot.has_memory:
        raise BotError("has memory, which the JavaScript package cannot play: export it with --format onnx")
    if not isinstance(bot.network, Network):
        raise BotError(
            "is an ONNX model, which onnxruntime-web runs: export it with --format onnx, "
            "and the rules with `random --format js`"
        )
    return {
        "kind": "network",
        "temperature": bot.temperature,
        "value_is_reward": bot.value_is_reward,
        "usual_temperature": bot.usual_temperature,
        "win_chance_under": [scope.for_game(variant.engine).model_dump(mode="json") for scope in bot.scopes],
        "observation": bot.observation,
        "actions": bot.actions,
        "fits": fitting_options(bot.interface.at(variant), port),
        "tables": [index for index, table in enumerate(port.tables) if bot.fits(table)] or None,
        "network": _add(bot.network, weights),
    }


def _add(network: Network, weights: bytearray) -> dict[str, Any]:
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
        "tile": WIDTH,
        "layers": layers,
    }
