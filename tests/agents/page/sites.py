"""The page on its two back ends: a server in this process, and a static export on a plain host."""

import functools
import itertools
import json

import numpy as np

import rally_env
from rally_agents.bots.networks.botfile import BotFile, write_bot_file
from rally_agents.bots.networks.interface import Interface
from rally_agents.bots.networks.mlp import Layer, Network
from rally_agents.export.web import USUAL_BOTS, export_web
from rally_agents.serving.hosting import HostedGame
from rally_env import Replay


def write_stubborn_bot(file, game, favourite):
    """A network that plays its favourite action if it can, and else the first legal one."""
    variant = rally_env.variant(game)
    bias = np.array([name == favourite for name in variant.action_names], np.float32)
    policy = Layer(np.zeros((len(bias), variant.layout.size), np.float32), bias)
    write_bot_file(file, BotFile(Network([], "relu", policy), Interface(variant), True))


class Server:
    def __init__(self, address, store):
        self.address, self.store = address, store

    def url(self, game):
        return f"{self.address}/"

    def host(self, page, game, seats):
        return self.store.add(HostedGame(game, seats)).id

    def moves(self, page, table):
        return self.store.find(table).game.moves

    def forget(self, page, table):
        self.store.remove(table)


class Static:
    def __init__(self, address, folder, guests):
        self.address, self.folder, self.guests = address, folder, guests
        self.url, self.numbers = functools.cache(self._export), itertools.count()

    def _export(self, game):
        guests = [f"{name}={file}" for name, (own, file) in self.guests.items() if own == game]
        index = export_web(game, self.folder / "my games" / game, [*USUAL_BOTS, *guests])
        index.with_name("page.txt").write_text("A cheap page from which to reach the storage.")
        return f"{self.address}my%20games/{game}/"

    def host(self, page, game, seats):
        saved = json.loads(Replay.of(game).model_dump_json())
        if not page.url.startswith(url := self.url(game.variant.engine.name)):
            page.goto(f"{url}page.txt")
        record = {"id": f"t{next(self.numbers)}", "seats": seats, "luck": 0, "saved": saved}
        self._in_memory(page, "remember('games', [given])", record)
        return record["id"]

    def moves(self, page, table):
        return self._in_memory(page, "recall('games').find(({ id }) => id === given).saved.moves", table)

    def forget(self, page, table):
        self._in_memory(page, "remember('games', [])")

    def _in_memory(self, page, call, given=None):
        return page.evaluate(f"async (given) => (await import('./page/memory.js')).{call}", given)
