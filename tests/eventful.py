"""Seeded games in which much happens: cards are played rather than discarded, on crowded roads and lakes."""

import functools
import random

import rally_env

RULES = {
    "machbox": [
        {"recovery": True, "length": 25, "max_rounds": 15},
        {"players": 4, "lanes": 4, "max_rounds": 8, "recovery": True},
        {"players": 3, "lanes": 3, "length": 14, "car_lengths": [1, 6, 3], "max_rounds": 12},
    ],
    "rabbit": [
        {"distance": 20, "max_rounds": 30},
        {"players": 4, "risk": True, "random_obstacles": 6, "width": 40, "max_rounds": 10},
    ],
}


def _some_move(game, chance):
    legal = game.legal_actions()
    if "call" in legal and chance.random() < 0.6:
        by_eye = f"place:{chance.randint(-90, 90) / 2}:{chance.randint(40, 230) / 2}"
        by_hand = f"stone:{chance.randint(-20, 40)}:{chance.randint(-20, 20)}"
        return by_eye if game.why_not(by_hand) else chance.choice([by_eye, by_hand, "call"])
    return chance.choices(legal, [0.05 if name.startswith(("discard", "end")) else 1 for name in legal])[0]


@functools.cache
def eventful_games(name):
    """Finished games, which callers must not change."""
    games = []
    for seed, rules in enumerate(RULES[name] * 2):
        games.append(game := rally_env.new_game(name, seed, **rules))
        chance = random.Random(seed)
        while not game.is_over:
            game.play(_some_move(game, chance))
    return games
