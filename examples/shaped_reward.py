"""A reward of one's own: the game's result, and a little for each hit given rather than taken.

python examples/shaped_reward.py [decisions]
"""

import sys

import numpy as np

from rally_agents.training import Step, train


def hits(step: Step) -> np.ndarray:
    """Games × players. The bonus fades, so that in the end only winning counts."""
    lead = step.counts["hits_given"] - step.counts["hits_taken"]
    return step.rewards + 0.05 * (1 - step.fraction_done) * lead


if __name__ == "__main__":
    config = {
        "game": "machbox",
        "steps": sys.argv[1] if sys.argv[1:] else 5e6,
        "ppo": {"reward": f"{__file__}:hits"},
    }
    print(train(config, "runs/shaped", overwrite=True).curve[-1])
