"""What a dataset says of itself: to Minari, and of its game."""

import json
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np

import rally_env
from rally_agents.collecting.migrations import FORMAT
from rally_agents.collecting.playing import Played, Source
from rally_agents.zoo import stored_engine
from rally_env import Game, RallyError, Variant, __version__, game_ids
from rally_env.adapters.spaces import observation_box
from rally_env.support.extras import require_extra
from rally_env.support.files import parse_json, read_text, write_atomically
from rally_env.support.schema import Model

DATA, METADATA = "data", "metadata.json"
RECORD = "rally_record"
"""The key of an episode's `Record` among its `options`, which is all that Minari keeps when it combines."""
_NAMESPACE_FILE = "namespace_metadata.json"
_NO_LIMIT = 2**31 - 1
"""d3rlpy needs a number for an environment's `max_episode_steps`. Our games end by their own rules."""


class Record(NamedTuple):
    """All that it takes to play an episode's game again."""

    seed: int
    number: int
    moves: list[int]
    opening: int
    seat: int

    def played(self) -> Played:
        return Played(
            self.number, (self.seed, self.number), np.array(self.moves), {self.seat: ""}, self.opening
        )


class Description(Model):
    """What a dataset's metadata say of its game."""

    game: str
    rules: dict[str, Any]
    observation: str
    layout: list[tuple[str, int]]
    actions: list[str]
    has_moves: bool
    """Whether each episode has a `Record`."""

    def variant(self) -> Variant:
        return stored_engine(self.game).variant(self.rules, self.observation)


def require_minari() -> None:
    require_extra("minari", "minari", "h5py", "pyarrow", "PIL")


def new_metadata(source: Source, folder: Path) -> dict[str, Any]:
    """Those of a dataset with no episodes yet. They tell no rule that the seats cannot see."""
    import minari
    from minari.serialization import serialize_space

    variant, rules = source.variant, Game.deal(source.variant, 0).position(0)["rules"]
    has_open_rules = variant.engine.variant(rules).has_rules_of(variant)
    has_secrets = source.has_secret_seed or variant.engine.has_secret_moves
    description = _described(variant, rules, has_open_rules and not has_secrets)
    return {
        "dataset_id": _dataset_id(folder.resolve()),
        "minari_version": minari.__version__,
        "data_format": "hdf5",
        "total_episodes": 0,
        "total_steps": 0,
        "dataset_size": 0.0,
        "observation_space": serialize_space(observation_box(variant)),
        "action_space": serialize_space(gymnasium.spaces.Discrete(len(variant.action_names))),
        "algorithm_name": ", ".join(dict.fromkeys(source.names)),
        "description": f"Games of {variant.engine.id}, with an episode for each seat.",
        **({"env_spec": _env_spec(variant)} if has_open_rules and variant.engine.id in game_ids() else {}),
        "rally": {"format_version": FORMAT.version, "rally-env": __version__, **description},
    }


def describe_dataset(path: str | os.PathLike[str]) -> Description:
    """Read a dataset's game, rules and kind of observation."""
    if not (file := Path(path, DATA, METADATA)).is_file():
        raise RallyError(f"there is no dataset in {path}: it lacks {DATA}/{METADATA}")
    try:
        if not isinstance(metadata := parse_json(read_text(file)), dict):
            raise RallyError(f"{DATA}/{METADATA} should hold an object")
        if "rally" not in metadata and metadata.get("combined_datasets"):
            return _of_combined(Path(path), metadata)
        ours = FORMAT.upgraded(metadata.get("rally"))
        return Description.read({key: ours.get(key) for key in Description.model_fields})
    except RallyError as error:
        raise RallyError(f"{path}: {error}") from None


def register_namespace(folder: Path, dataset_id: str) -> None:
    """Make each namespace in a dataset's id known to Minari, as its own writers do."""
    for parent in folder.resolve().parents[: dataset_id.count("/")]:
        if not (parent / _NAMESPACE_FILE).exists():
            write_atomically(parent / _NAMESPACE_FILE, "{}")


def _described(variant: Variant, rules: dict[str, Any], has_moves: bool) -> dict[str, Any]:
    return {
        "game": variant.engine.id,
        "rules": rules,
        "observation": variant.observation,
        "layout": variant.layout.description,
        "actions": variant.action_names,
        "has_moves": has_moves,
    }


def _of_combined(folder: Path, metadata: dict[str, Any]) -> Description:
    """Minari drops our metadata when it combines datasets. It keeps their environment, if they have one."""
    import minari

    if "env_spec" not in metadata:
        store = folder.resolve().parents[metadata["dataset_id"].count("/")]
        first, *others = (describe_dataset(store / name) for name in metadata["combined_datasets"])
        if any(other != first for other in others):
            raise RallyError("it combines datasets of different rules")
        return first
    spec = json.loads(metadata["env_spec"])
    if not spec["id"].startswith("rally/"):
        raise RallyError(f"it is of {spec['id']}, which is none of our environments")
    variant = rally_env.variant(spec["kwargs"].pop("game"), **spec["kwargs"])
    dataset = minari.MinariDataset(folder / DATA)
    episodes = dataset.storage.get_episode_metadata(dataset.episode_indices)
    has_moves = all(RECORD in episode.get("options", ()) for episode in episodes)
    return Description.read(_described(variant, variant.rules, has_moves))


def _dataset_id(folder: Path) -> str:
    """Minari lists a dataset only if its id is its path in the store, with the namespaces that lead to it."""
    from minari.dataset.minari_dataset import DATASET_ID_RE

    store = Path(os.environ.get("MINARI_DATASETS_PATH", Path.home() / ".minari/datasets")).resolve()
    if store in folder.parents:
        name = folder.relative_to(store).as_posix()
        if not ((match := DATASET_ID_RE.fullmatch(name)) and match["version"]):
            raise RallyError(
                f"{name} would keep Minari from listing the datasets in {store}: "
                "give it a name such as race-v0 or mine/race-v0"
            )
        return name
    names = [re.sub(r"[^-\w]", "_", folder.name)]
    while ((folder := folder.parent) / _NAMESPACE_FILE).exists() and folder.name:
        names.insert(0, folder.name)
    return "/".join(names) + ("" if re.fullmatch(r".+-v\d+", names[-1]) else "-v0")


def _env_spec(variant: Variant) -> str:
    """The Gymnasium environment that Minari's `recover_environment` makes."""
    usual = gymnasium.spec(f"rally/{variant.engine.name.capitalize()}-v{variant.engine.version}")
    options = usual.kwargs | variant.rules | {"observation": variant.observation}
    return gymnasium.envs.registration.EnvSpec(
        usual.id, usual.entry_point, max_episode_steps=_NO_LIMIT, kwargs=options
    ).to_json()
