"""Feeds the readers damaged input. test_fuzz.py runs this in a process with Numba's bounds checks on.

Whatever comes in, a reader refuses it with a RallyError or gives something that plays.
"""

import contextlib
import copy
import json
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

import rally_env
from rally_agents import load_bot
from rally_env import RallyError, Replay
from tests.helpers import DATA, played, random_walk

NUMBERS = [
    -1,
    0,
    1,
    2,
    3,
    4,
    5,
    7,
    11,
    12,
    49,
    50,
    99,
    127,
    128,
    255,
    -129,
    2**31,
    2**64,
    10**400,
    0.5,
    1e-300,
    1e300,
]
OTHERS = [
    float("nan"),
    float("inf"),
    None,
    True,
    "",
    "A",
    "police",
    "carrots",
    "\ud800",
    [],
    {},
    [[]],
    [0, 0],
    ["turn"] * 6,
]
EXTRA_KEYS = [
    "nitro",
    "driving",
    "placing",
    "sand_owed",
    "discarding",
    "seat",
    "heading",
    "boosted",
    "place",
    "lane",
]
RULES = {
    "machbox": [{}, {"players": 8, "lanes": 12, "length": 100, "car_lengths": 6}, {"lanes": 2, "length": 10}],
    "rabbit": [
        {},
        {"players": 4, "risk": True, "random_obstacles": 8, "obstacles": [{"circle": [30, 9, 3]}]},
    ],
}


def places(data):
    """Every container in `data`, with each of its keys."""
    keys = list(data) if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else []
    for key in keys:
        yield data, key
        if key not in ("deck", "discards", "moves", "ways"):
            yield from places(data[key])


def mutated(data, chance):
    data = copy.deepcopy(data)
    for _ in range(chance.choice([1, 1, 2, 4])):
        holder, key = chance.choice(list(places(data)) or [([0], 0)])
        value, way = holder[key], chance.random()
        if way < 0.15:
            del holder[key]
        elif way < 0.3 and isinstance(value, dict):
            value[chance.choice(EXTRA_KEYS)] = chance.choice(NUMBERS[:8])
        elif way < 0.5 and isinstance(value, list) and value:
            value.append(copy.deepcopy(chance.choice(value)))
        elif way < 0.6 and isinstance(value, int | float) and abs(value) < 1e9:
            holder[key] += chance.choice([-3, -1, 1, 3])
        else:
            holder[key] = copy.deepcopy(chance.choice(NUMBERS if way < 0.85 else OTHERS))
    return data


def scrambled(content, chance):
    content = bytearray(content[: chance.choice([len(content), chance.randrange(len(content))]) or 1])
    for _ in range(chance.randrange(4)):
        content[chance.randrange(min(len(content), 6000))] = chance.randrange(256)
    return bytes(content)


def use_position(position):
    with contextlib.suppress(RallyError):
        assert np.isfinite(rally_env.observe(position)[0]).all()
        rally_env.observe(rally_env.read_view(position).position())
    for game in random_walk(rally_env.from_position(position), limit=25):
        game.observation(), game.observation(0)


def cases(chance, file):
    """Pairs of a reader's name and a call of it."""
    name = chance.choice(list(RULES))
    game = played(
        rally_env.new_game(name, chance.randrange(99), **chance.choice(RULES[name])),
        limit=chance.randrange(200),
    )
    whole = game.position()
    for position in [
        whole,
        {key: whole[key] for key in whole if key != "deck"},
        game.position(game.to_move),
    ] * 8:
        yield "position", lambda position=position: use_position(mutated(position, chance))

    replay = Replay.of(game).model_dump() | {"checks": None}
    for content in (
        json.dumps(mutated(replay, chance)).encode(),
        scrambled(json.dumps(replay).encode(), chance),
    ):
        file.write_bytes(content)
        yield "replay", lambda: list(Replay.load(file).narrate())

    source = DATA / "formats/run_1/bot.safetensors"
    with safetensors.safe_open(source, "numpy") as bot:
        metadata, key = bot.metadata(), chance.choice(["rules", "architecture", "layout", "actions"])
    metadata[key] = json.dumps(mutated(json.loads(metadata[key]), chance))
    for content in (
        safetensors.numpy.save(safetensors.numpy.load_file(source), metadata),
        scrambled(source.read_bytes(), chance),
    ):
        file.write_bytes(content)
        yield "bot file", lambda: load_bot(file).choose(rally_env.new_game("rabbit").position())


def main(rounds):
    chance, outcomes = random.Random(0), Counter()
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(rounds):
            for reader, call in cases(chance, Path(folder, "file")):
                try:
                    call()
                    outcomes[f"{reader} accepted"] += 1
                except RallyError:
                    outcomes[f"{reader} refused"] += 1
    print(json.dumps(outcomes))


if __name__ == "__main__":
    main(int(sys.argv[1]))
