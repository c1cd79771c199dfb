"""PPO by self-play. The only part of the package that needs torch."""

from rally_env.extras import require_extra

require_extra("train", "torch", "stable_baselines3", "sb3_contrib", "tensorboard", "tomli_w")

from rally_agents.training.trainer import resume, train  # noqa: E402 (after the check for the extra)
from rally_agents.training.vec_env import RallyVecEnv  # noqa: E402

__all__ = ["RallyVecEnv", "resume", "train"]
