"""The formats of a run's folder, and their migrations.

Releases 0.1 to 0.3 all wrote version 1, and each added keys to it.
"""

import re
from typing import Any

from rally_env.core.engine import FEATURES
from rally_env.core.relative import NUMBERED
from rally_env.support.ids import game_id, split_id
from rally_env.support.stored import StoredFormat

_OLD_REWARD_MODULES = "rally_agents.training.levels", "rally_agents.training.games.machbox"
_LATER_TERMS = "standstill_cost", "haste", "outcome_weight", "auxiliary_weight"
_OLD_WEIGHTS_FILE = re.compile(r"[^=,]*rally_agents[/\\]bots[/\\]weights[/\\](\w+)\.safetensors")


def _config_to_2(run: dict[str, Any]) -> dict[str, Any]:
    """Spell out missing keys, follow the rewards and weights that moved, and drop `symmetric`.

    A symmetric run's network is a plain MLP, which goes on with its weights untied. This changes nothing in a
    config of version 2, which a run that is killed as it is upgraded may hold beside its old versions.json.
    """
    config = {
        "observation": FEATURES,
        "actions": NUMBERED,
        "temperature": 0.0,
        **_with_weights_named(run["config"]),
    }
    config.pop("symmetric", None)
    if isinstance(config.get("game"), str):
        name, version = split_id(config["game"])
        config["game"] = game_id(name, version or 0)
    if isinstance(config.setdefault("ppo", {}), dict):
        config["ppo"] = ppo = dict.fromkeys(_LATER_TERMS, 0.0) | config["ppo"]
        module, _, function = str(ppo.get("reward")).partition(":")
        if module in _OLD_REWARD_MODULES:
            ppo["reward"] = f"rally_agents.bots.games.machbox.rewards:{function}"
    return run | {"config": config}


def _with_weights_named(value: Any) -> Any:
    """Replace each path of a shipped network in a config with the network's name."""
    if isinstance(value, dict):
        return {key: _with_weights_named(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_with_weights_named, value))
    return _OLD_WEIGHTS_FILE.sub(r"\1", value) if isinstance(value, str) else value


def _checkpoint_to_2(saved: dict[str, Any]) -> dict[str, Any]:
    """Add the keys that came late, and let torch choose Adam's kernels, since not every device has all."""
    for group in saved["optimizer"]["param_groups"]:
        if "foreach" in group:
            group["foreach"] = None
    return {"optimizer_name": "soap", "magnet": None, "measure": "place", "forecast_scales": None, **saved}


RUN = StoredFormat("run", "format_version", migrations=(_config_to_2,))
"""The keys of versions.json, with those of config.toml under `config`."""
CHECKPOINT = StoredFormat("run", "format_version", migrations=(_checkpoint_to_2,))
"""trainer.pt."""
