"""Refusing a config whose sizes are each allowed, but together need too much memory or time."""

from itertools import pairwise

from rally_agents.bots.networks.botfile import MAX_BYTES
from rally_agents.bots.networks.layers import GATES, state_size
from rally_agents.config import Config
from rally_agents.training.algorithm.soap import LONGEST_SIDE
from rally_agents.training.selfplay.tables import Table
from rally_env import RallyError
from rally_env.core.batch import bytes_a_game
from rally_env.support.checks import check_memory

MAX_STEPS_AN_UPDATE = 100_000
"""The most steps of the optimiser in one update. A run can save and stop only between updates."""


def check_limits(config: Config, tables: list[Table]) -> None:
    interfaces = [each for table in tables for each in table.extremes()]
    ppo, variant = config.ppo, max((each.variant for each in interfaces), key=bytes_a_game)
    hidden = () if config.network.module else config.network.hidden  # a module's size is not known here
    inputs, outputs = variant.layout.size, len(interfaces[0].action_names)
    layers = list(pairwise([inputs, *hidden, outputs]))
    memory, width = config.network.memory, config.network.hidden[-1]
    cell = [GATES[memory] * width] * 2 if memory else []
    layers += [(width, gates) for gates in cell]
    weights = 4 * sum((before + 1) * after for before, after in layers)
    if weights > MAX_BYTES:
        raise RallyError(
            f"network.hidden: makes a bot file of {weights >> 20} MB; the limit is {MAX_BYTES >> 20} MB"
        )
    samples = ppo.games * (ppo.rollout + variant.players - 1)
    if (steps := ppo.epochs * max(1, int(samples * ppo.keep) // ppo.minibatch)) > MAX_STEPS_AN_UPDATE:
        raise RallyError(
            f"ppo: games, rollout, epochs and minibatch make {steps:,} steps of the optimiser an update; "
            f"the limit is {MAX_STEPS_AN_UPDATE:,}"
        )
    rows = max(ppo.games, min(samples, 2 * ppo.minibatch))
    floats = inputs + state_size(memory, width) + outputs * (config.imitation.teacher is not None)
    needs = {
        "ppo.games × ppo.rollout": samples * (4 * floats + outputs + 64) + ppo.games * bytes_a_game(variant),
        "ppo.minibatch × network.hidden": rows * 12 * (inputs + sum(hidden) + sum(cell) + 2 * outputs),
        "network.hidden": weights * (8 + 3 * config.league.past)
        + 24 * sum(a * a + b * b for a, b in layers if max(a, b) <= LONGEST_SIDE),
    }
    check_memory(max(needs, key=needs.__getitem__), sum(needs.values()))
