"""Rabbit Rally as a PettingZoo AEC environment."""

from rally_env.adapters.aec import RallyEnv


class raw_env(RallyEnv):
    metadata = RallyEnv.metadata | {"name": "rabbit_v0"}


env = raw_env
parallel_env = raw_env.parallel
