"""sb3-contrib's stock MaskablePPO on a built-in game, saved as stock.zip. It is one of the reference cards.

python examples/stock_maskable_ppo.py GAME STEPS
"""

import sys

import torch
from sb3_contrib import MaskablePPO

from rally_agents.training import RallyVecEnv

OPPONENTS = {"machbox": "machbox_v1_easy", "rabbit": "rabbit_ppo_obstacles"}
"""The newest suites have neither, so the learner has never met the bots that score it."""


def main(game: str, steps: str) -> None:
    torch.set_num_threads(1)
    env = RallyVecEnv(
        game, 256, observation="local", actions="relative", opponents=[OPPONENTS[game]], progress_reward=1
    )
    model = MaskablePPO("MlpPolicy", env, 1e-3, n_steps=32, batch_size=512, n_epochs=4, seed=0, device="cpu")
    model.learn(int(float(steps))).save("stock.zip")
    print(f"Wrote stock.zip, after {model.num_timesteps:,} decisions.")


if __name__ == "__main__":
    main(*sys.argv[1:])
