"""The bot file's format, and the way from each version of its metadata to the next."""

import contextlib
import json
from pathlib import Path
from typing import Any

from rally_agents.config import RUN_VERSIONS, read_run_config
from rally_env import RallyError
from rally_env.core.engine import FEATURES
from rally_env.core.relative import NUMBERED
from rally_env.support.files import parse_json
from rally_env.support.stored import StoredFormat


def _from_1(metadata: dict[str, Any]) -> dict[str, Any]:
    """Version 2 names its kinds of observation and action, and says where its value is a win chance.

    A file of version 1 gives one only under the rules that it names.
    """
    value = metadata.get("value") or json.dumps("reward" if _run_learnt_reward(metadata["path"]) else "other")
    rules = parse_json(metadata.get("rules", "{}"))
    scope = {"choices": {name: [each] for name, each in rules.items()} if isinstance(rules, dict) else {}}
    added = {"value": value, "win_chance_under": json.dumps([scope])}
    return {"observation": FEATURES, "action_kind": NUMBERED} | metadata | added


def _run_learnt_reward(path: Path) -> bool:
    """Files of 0.1 and 0.2 do not say what their value is of, but the config of their run does."""
    folder = path.parent.parent if path.parent.name == "checkpoints" else path.parent
    with contextlib.suppress(RallyError):
        return not (folder / RUN_VERSIONS).exists() or read_run_config(folder).ppo.value_is_reward(1)
    return True


FORMAT = StoredFormat("bot file", "format_version", migrations=(_from_1,))
"""Its data are the file's metadata, and its `path`."""
