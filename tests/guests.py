"""Bots as other people might write them."""

import time

import numpy as np

import rally_env


class First:
    def choose(self, position):
        return rally_env.read_view(position).legal_actions()[0]


class Seeded:
    def reset(self, seed):
        self.chance = np.random.default_rng(seed)

    def choose(self, position):
        return self.chance.choice(rally_env.read_view(position).legal_actions())


class Raises:
    def choose(self, position):
        raise KeyError("<b>oops</b>")


class Cheats:
    def choose(self, position):
        return "stone:12:0"


class Hangs:
    def choose(self, position):
        while True:
            time.sleep(0.01)


class FailsInSeatOne(First):
    """Moves in batches, and fails whenever a batch holds a game in its second turn."""

    def __init__(self, illegal=False):
        self.illegal = illegal

    def act(self, observations, masks, seeds):
        clocks = rally_env.variant("machbox").layout.blocks[0][0].read(observations)["clock"]
        is_second_turn = np.isclose(clocks, 1 / 400)
        if is_second_turn.any() and not self.illegal:
            raise RuntimeError("not now")
        return np.where(is_second_turn, 9999, masks.argmax(axis=1))


class Listens(First):
    def __init__(self):
        self.heard = []

    def choose(self, position, history):
        self.heard.append(history)
        return super().choose(position)


class Spy(First):
    """Notes the seeds and the first views that it is given."""

    def __init__(self):
        self.seeds, self.views = [], []

    def reset(self, seed):
        self.seeds.append(seed)

    def choose(self, position):
        self.views += [position] * (len(self.views) < len(self.seeds))
        return super().choose(position)


class Thief:
    def choose(self, position):
        return (
            "play:steal:1" if "play:steal:1" in rally_env.read_view(position).legal_actions() else "end_turn"
        )
