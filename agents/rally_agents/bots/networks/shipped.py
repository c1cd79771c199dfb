"""The networks that come with the package, in the `weights` folder of each game."""

import functools
import json
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from rally_agents.bots.base import plays
from rally_agents.bots.errors import BotError
from rally_agents.bots.networks.botfile import BotFile, read_bot_file
from rally_agents.bots.networks.neural import NeuralBot
from rally_env import Variant


class Pick(NamedTuple):
    """A shipped network, named after its file and its recipe in configs/, and how it samples."""

    name: str
    temperature: float = 0.0


class Shipped(NeuralBot):
    """A shipped network by its name."""

    def __init__(self, name: str, temperature: float = 0.0) -> None:
        file, self.name = _read(name), name
        super().__init__(file.network, file.interface, temperature)
        self._take_values_as_in(file)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no weights, since another process has the files too."""
        return {name: value for name, value in vars(self).items() if name != "network"}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes, network=_read(attributes["name"]).network)

    def check(self, variant: Variant) -> None:
        try:
            super().check(variant)
        except BotError as error:
            if not plays(self, variant.engine):
                raise
            cause = str(error).removeprefix("this network").partition(": ")[0]
            raise BotError(f"{self.name}{cause}. Use ppo, or train one: {_command(variant)}") from None


class Level(Shipped):
    """`easy`, `medium` or `hard`: under any rules, the network that `pick` names for them."""

    def __init__(self, level: str, variant: Variant, pick: Callable[[str, Variant], Pick]) -> None:
        self.level, self._pick, self._picked = level, pick, pick(level, variant)
        super().__init__(*self._picked)

    def at(self, variant: Variant) -> "Level":
        if not plays(self, variant.engine) or self._pick(self.level, variant) == self._picked:
            return self
        other = Level(self.level, variant, self._pick)
        if self.temperature != self._picked.temperature:  # the user has set it
            other.temperature = self.temperature
        return other

    def check(self, variant: Variant) -> None:
        Shipped.check(self.at(variant), variant)


@functools.cache
def shipped_files() -> dict[str, Path]:
    """Each shipped network's file, by its name."""
    return {
        file.stem: file for file in sorted(Path(__file__).parents[1].glob("games/*/weights/*.safetensors"))
    }


@functools.cache
def _read(name: str) -> BotFile:
    return read_bot_file(shipped_files()[name])


def _command(variant: Variant) -> str:
    words = ["rally", "train", variant.engine.id, "--players", str(variant.players)]
    usual = variant.engine.variant({"players": variant.players}).rules
    for name, value in variant.rules.items():
        if value != usual.get(name):
            words += ["--rule", f"{name}={json.dumps(value, separators=(',', ':'))}"]
    return shlex.join(words)
