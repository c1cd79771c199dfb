"""Gymnasium environments: one learner, and bots in the other seats."""

from rally_agents.envs.single import LearnerEnv
from rally_agents.envs.vector import LearnerVectorEnv, make_vector_env

__all__ = ["LearnerEnv", "LearnerVectorEnv", "make_vector_env"]
