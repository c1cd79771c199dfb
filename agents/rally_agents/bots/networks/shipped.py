"""The networks that come with the package."""

import functools
import json
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from rally_agents.bots.base import BotError, plays
from rally_agents.bots.networks.botfile import AnyNetwork, BotFile, read_bot_file
from rally_agents.bots.networks.neural import NeuralBot
from rally_env import Game, Variant
from rally_env.core.state import Mask, Observation

FOLDER = Path(__file__).parent.parent / "weights"


@dataclass(frozen=True)
class Weights:
    """A game's shipped networks, each named after its recipe in configs/."""

    names: tuple[str, ...]
    levels: dict[str, float]
    """The temperatures of `easy`, `medium` and `hard`."""
    pick: Callable[[Observation], np.ndarray] | None = None
    """For each observation, the index of the network for the rules that it shows."""


class Shipped(NeuralBot):
    def __init__(self, weights: Weights, temperature: float = 0.0) -> None:
        self.weights, self.members = weights, [NeuralBot.of_file(_read(name)) for name in weights.names]
        network, trained_for, self.value_is_reward, _ = _read(weights.names[0])
        super().__init__(network, trained_for, temperature)

    def __reduce__(self) -> tuple[object, ...]:
        """A pickle holds no weights, since another process has the files too."""
        return Shipped, (self.weights, self.temperature), {"_seed": self._seed, "_decisions": self._decisions}

    def check(self, variant: Variant) -> None:
        if self._fits and variant.has_rules_of(self._fits):
            return
        if not plays(self, variant.engine):
            super().check(variant)
        try:
            super().check(variant)
        except BotError as error:
            cause = str(error).partition(": ")[0]
            raise BotError(f"no shipped network fits: {cause}. To train one: {_command(variant)}") from None

    def at(self, variant: Variant) -> Self:
        if (twin := super().at(variant)) is not self:
            twin.members = [member.at(variant) for member in self.members]
        return twin

    def network_for(self, variant: Variant) -> AnyNetwork:
        self.check(variant)
        first_look = Game.deal(variant, 0).observation(None, self.observation)
        return self.members[self._pick(first_look[None])[0]].network_for(variant)

    def heads(self, observations: Observation) -> tuple[np.ndarray, np.ndarray]:
        outputs = self._gather(observations, lambda member: np.column_stack(member.heads(observations)))
        return outputs[:, :-1], outputs[:, -1]

    def _logits(self, observations: Observation, masks: Mask) -> np.ndarray:
        return self._gather(observations, lambda member: member._logits(observations, masks))

    def _pick(self, observations: Observation) -> np.ndarray:
        fits = observations.shape[1:] == (self.network.inputs,)
        return self.weights.pick(observations) if self.weights.pick and fits else np.zeros(1, int)

    def _gather(self, observations: Observation, ask: Callable[[NeuralBot], np.ndarray]) -> np.ndarray:
        """Ask each network that some row needs, and merge the answers row by row."""
        if len(self.members) == 1:
            return ask(self.members[0])
        picks = self._pick(observations)
        answers = {pick: ask(self.members[pick]) for pick in set(picks.tolist()) or {0}}
        merged = answers.popitem()[1]
        for pick, answer in answers.items():
            merged[picks == pick] = answer[picks == pick]
        return merged


def shipped_names() -> list[str]:
    """The names of all the files, of this release and of earlier ones."""
    return sorted(file.stem for file in FOLDER.glob("*.safetensors"))


@functools.cache
def _read(name: str) -> BotFile:
    return read_bot_file(FOLDER / f"{name}.safetensors")


def _command(variant: Variant) -> str:
    words = ["rally", "train", variant.engine.id, "--players", str(variant.players)]
    usual = variant.engine.variant({"players": variant.players}).rules
    for name, value in variant.rules.items():
        if value != usual[name]:
            words += ["--rule", f"{name}={json.dumps(value, separators=(',', ':'))}"]
    return shlex.join(words)
