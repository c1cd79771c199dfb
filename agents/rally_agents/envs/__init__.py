"""Environments for one learner against bots, and the text environments for language models."""

from rally_agents.envs.single import LearnerEnv
from rally_agents.envs.text import TextEnv
from rally_agents.envs.text_aec import TextAECEnv
from rally_agents.envs.vector import LearnerVectorEnv, make_vector_env

__all__ = ["LearnerEnv", "LearnerVectorEnv", "TextAECEnv", "TextEnv", "make_vector_env"]
