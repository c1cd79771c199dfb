import itertools

import rally_env

PLANK = 17.5


def misjudged(gap):
    """A position at that gap from the carrots, in which the mover's look errs far beyond the plank's end."""

    def misleads(game):
        seen = game.position(0)["seen"]["island"]
        return seen > 1.15 * PLANK if gap < PLANK else seen < 0.85 * PLANK

    position = {"game": "rabbit", "plank": 5, "rabbits": [{"at": [86.28 - gap, 0]}, {"at": "start"}]}
    games = (rally_env.from_position(position, seed) for seed in itertools.count())
    return next(filter(misleads, games)).position()
