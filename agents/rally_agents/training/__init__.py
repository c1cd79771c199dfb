"""PPO by self-play. The only part of the package that needs torch."""

# ruff: noqa: E402 (the imports follow the check for the extra)
from rally_env.support.extras import require_extra

require_extra("train", "torch", "stable_baselines3", "sb3_contrib", "tensorboard", "tomli_w")

from rally_agents.rewards import Step
from rally_agents.training.panel import Evaluation
from rally_agents.training.sb3.vec_env import RallyVecEnv
from rally_agents.training.trainer import resume, train

__all__ = ["Evaluation", "RallyVecEnv", "Step", "resume", "train"]
