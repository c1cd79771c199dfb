"""OpenSpiel's information-set MCTS as an entrant in our arena. It needs the `openspiel` extra.

python examples/openspiel_ismcts.py [games simulations]

Its playouts are random and in Python, so the road is kept short.
"""

import sys

import numpy as np
from open_spiel.python.algorithms import ismcts, mcts

from rally_agents.arena import run_arena
from rally_env.core.state import Position
from rally_env.openspiel import state_from


class ISMCTS:
    def __init__(self, simulations: int = 50) -> None:
        self.simulations = simulations
        self.reset(0)

    def reset(self, seed: int) -> None:
        self.chance = np.random.RandomState(seed)

    def choose(self, position: Position) -> str:
        state, chance = state_from(position, self.chance.randint(2**31)), self.chance
        evaluator = mcts.RandomRolloutEvaluator(random_state=chance)
        bot = ismcts.ISMCTSBot(state.get_game(), evaluator, 1.4, self.simulations, random_state=chance)
        bot.set_resampler(lambda state, player: state.resample_from_infostate(player, chance.uniform))
        return state.action_to_string(bot.step(state))


if __name__ == "__main__":
    games, simulations = (int(sys.argv[1]), int(sys.argv[2])) if sys.argv[2:] else (40, 50)
    for rival in ("random", "greedy"):
        bot = run_arena("machbox", [ISMCTS(simulations), rival], games, seed=2026, length=15)["bots"][0]
        assert bot["first_foul"] is None, bot["first_foul"]
        print(f"It beats {rival} in {bot['win_rate']:.0%} of games ({bot['low']:.0%} to {bot['high']:.0%}).")
