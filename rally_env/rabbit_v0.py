"""Rabbit Rally as a PettingZoo AEC environment."""

from typing import Any, ClassVar

from rally_env.aec import RallyEnv


class raw_env(RallyEnv):
    metadata: ClassVar[dict[str, Any]] = {**RallyEnv.metadata, "name": "rabbit_v0"}


env = raw_env
