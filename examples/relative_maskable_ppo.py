"""sb3-contrib's stock MaskablePPO, once on the usual observations and actions and once on the relative ones.

python examples/relative_maskable_ppo.py [STEPS] [SEED]
"""

import sys
from typing import Any

import torch
from sb3_contrib import MaskablePPO

from rally_agents.arena import run_arena
from rally_agents.training import RallyVecEnv

ENCODINGS = {"features": "numbered", "relative": "relative"}


def win_rate(bot: str, **rules: Any) -> str:
    report = run_arena("machbox", [bot, "greedy"], 2000, 2026, recovery=True, **rules)
    return f"{report['bots'][0]['win_rate']:.1%}"


def main(steps: int = 1_000_000, seed: int = 0) -> None:
    torch.set_num_threads(1)
    for observation, actions in ENCODINGS.items():
        env = RallyVecEnv(
            "machbox",
            256,
            observation=observation,
            actions=actions,
            opponents=["easy"],
            progress_reward=1,
            recovery=True,
        )
        model = MaskablePPO(
            "MlpPolicy", env, 1e-3, n_steps=32, batch_size=512, n_epochs=4, seed=seed, device="cpu"
        )
        model.learn(steps).save(f"{observation}.zip")
        print(f"On {observation}, it beats greedy in {win_rate(f'{observation}.zip')} of games.")
    print(
        f"On a road that it has never seen, the latter wins {win_rate('relative.zip', length=80, lanes=9)}."
    )


if __name__ == "__main__":
    main(*(int(float(word)) for word in sys.argv[1:]))
