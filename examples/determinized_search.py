"""A search of one's own: try each legal action on many determinizations, and let `greedy` play them out.

python examples/determinized_search.py [games]
"""

import sys

import numpy as np

import rally_env
from rally_agents import load_bot
from rally_agents.arena import run_arena
from rally_env.core.state import Position


class MonteCarlo:
    def __init__(self, deals: int = 32) -> None:
        self.deals = deals
        self.reset(0)

    def reset(self, seed: int) -> None:
        self.chance = np.random.default_rng(seed)

    def choose(self, position: Position) -> str:
        view = rally_env.read_view(position)
        guesses = [view.determinize(seed) for seed in self.chance.integers(2**32, size=self.deals)]
        seat, legal = guesses[0].to_move, guesses[0].action_mask().nonzero()[0]
        # Every action meets the same guesses, so that luck does not pick among them.
        batch = rally_env.Batch.from_games(guesses, autoreset=False).take(
            np.tile(range(self.deals), len(legal))
        )
        rewards, greedy = batch.step(legal.repeat(self.deals))[0], load_bot("greedy", view.variant)
        while not batch.is_over.all():
            rewards += batch.step(
                greedy.act(batch.observations, batch.masks, np.zeros(len(batch), np.uint64))
            )[0]
        return view.variant.action_names[
            legal[rewards[:, seat].reshape(len(legal), -1).mean(axis=1).argmax()]
        ]


if __name__ == "__main__":
    report = run_arena("machbox", [MonteCarlo(), "greedy"], games=int(sys.argv[1]) if sys.argv[1:] else 20)
    print(f"It beats greedy in {report['bots'][0]['win_rate']:.0%} of games.")
