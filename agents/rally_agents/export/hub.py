"""A network as a folder that is ready to upload to the Hugging Face Hub."""

import hashlib
import json
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rally_agents.bots.errors import BotError
from rally_agents.bots.loading import load_bot, load_player
from rally_agents.bots.naming import Spec, name_of
from rally_agents.bots.networks.botfile import RUN_BOT, RUN_ONNX_BOT, BotFile, suffix_for, write_bot_file
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.config import RUN_CONFIG, RUN_STAGES, note_input_or_run, read_run_config
from rally_agents.export.folder import claim_folder, fill_folder
from rally_env import RallyError, Variant
from rally_env.support.extras import require_extra
from rally_env.support.files import parse_json, read_text
from rally_env.support.text import in_markdown

Card = dict[str, Any]
"""As `run_suite` gives one."""
CARD, RECIPE, STAGE, MODEL_CARD = "card.json", "recipe.toml", "stage_{}.toml", "README.md"


def export_hub(bot: str, variant: Variant, folder: Path, measure: Callable[[Any], Card]) -> None:
    """Write the bot file, any recipes of its run, the card that `measure` makes, and a model card."""
    require_extra("hub", "huggingface_hub", "tomli_w")
    network = load_player(bot, variant).bot
    if not isinstance(network, NeuralBot):
        raise BotError(f"{name_of(bot)} is not a network, and the Hub is for weights alone")
    is_usual = network.temperature == network.usual_temperature
    scopes = network.scopes if is_usual else ()
    file = BotFile(network.network, network.interface, network.value_is_reward, network.temperature, scopes)
    with tempfile.TemporaryDirectory() as scratch:
        write_bot_file(path := Path(scratch, f"bot{suffix_for(file.network)}"), file)
        files, exported = {path.name: path.read_bytes()}, load_bot(path, variant)
    if ((run := Path(Spec.read(bot).bot).expanduser()) / RUN_CONFIG).is_file():
        note_input_or_run(run / RUN_CONFIG)
        files |= _recipes(run)
    earlier = claim_folder(folder, [CARD, MODEL_CARD, *files], dict, "trials", "files")
    if MODEL_CARD in earlier and _is_edited(folder):
        raise RallyError(f"{folder / MODEL_CARD} has been edited: move it away, or export to another folder")
    card = measure(exported) | dict.fromkeys(("bot", "source"), folder.resolve().name)
    if card["interrupted"]:
        raise KeyboardInterrupt
    files[MODEL_CARD] = _model_card(card, variant, RECIPE in files).encode()
    card["model_card"] = _digest(files[MODEL_CARD].decode())
    stages = (file.name for file in folder.glob(STAGE.format("*")))
    stale = {RUN_BOT, RUN_ONNX_BOT, RECIPE, *stages}.intersection(earlier) - files.keys()  # another bot's
    fill_folder(folder, {CARD: json.dumps(card).encode(), **files}, sorted({*earlier} - stale))
    for name in stale:
        (folder / name).unlink(missing_ok=True)


def _recipes(run: Path) -> dict[str, bytes]:
    """The configs of a run and its stages. They name each other by relative paths, so they work anywhere."""
    stages = sorted(file.parent for file in run.glob(f"{RUN_STAGES}/*/{RUN_CONFIG}"))
    files = {RECIPE: run} | {STAGE.format(stage.name): stage for stage in stages}

    def local(name: str) -> str:
        for stage in stages:
            its_run_or_recipe = rf"^.*[/\\]{re.escape(stage.name)}(\.toml)?(?=,|$)"
            name = re.sub(its_run_or_recipe, STAGE.format(stage.name), name)
        return name

    def written(folder: Path) -> bytes:
        config = read_run_config(folder).with_bots(local)
        return config.overridden(start_from=config.start_from and local(config.start_from)).as_toml().encode()

    return {name: written(folder) for name, folder in files.items()}


def _is_edited(folder: Path) -> bool:
    file, card = folder / MODEL_CARD, parse_json(read_text(folder / CARD))
    return file.exists() and _digest(read_text(file)) != card.get("model_card")


def _digest(text: str) -> str:
    """Line ends do not count, since git may change them."""
    return hashlib.sha256("\n".join(text.splitlines()).encode()).hexdigest()[:16]


def _model_card(card: Card, variant: Variant, has_recipe: bool) -> str:
    game, figures = variant.engine.id, _figures(card)
    score, low, high = (format(card[key], ".1%") for key in ("score", "score_low", "score_high"))
    rows = (
        f"| {row['trial']} | {metric} | {row[metric]:.3f} | {row['low']:.3f} to {row['high']:.3f} "
        f"| {row['games']:,} |"
        for row, metric in figures
    )
    refused = (
        f"| {row['trial']} | it cannot play this | | | |" for row in card["trials"] if "refused" in row
    )
    lines = [
        f"---\n{_metadata(card, variant)}\n---\n",
        f"# {in_markdown(card['bot'])}\n",
        f"A network that plays `{game}`, for rally-env {card['version']} or later:\n",
        '```python\nfrom rally_agents import load_bot\n\nbot = load_bot("hf://USER/REPO")\n```\n',
        f"## Results\n\n**Score: {score}** (95% interval {low} to {high}) on {in_markdown(_suite(card))}.\n",
        *[f"Rules: {in_markdown(json.dumps(card.get('rules')))}\n"] * ("rules" in card),
        f"Its fingerprint is `{card['fingerprint']}`. rally-env {card['version']} played the games, with the "
        f"seats rotated. `{CARD}` has the details.\n",
        "| trial | measure | result | 95% interval | games |\n|---|---|---|---|---|",
        *rows,
        *refused,
        *[f"\n## Training\n\n`rally train {game} --config {RECIPE}`"] * has_recipe,
    ]
    return "\n".join(lines) + "\n"


def _metadata(card: Card, variant: Variant) -> str:
    """The YAML that the Hub reads. The score is the first of its results."""
    from huggingface_hub import EvalResult, ModelCardData

    results = [("score", "score", card["score"])]
    results += [(metric, f"{row['trial']}: {metric}", row[metric]) for row, metric in _figures(card)]
    return ModelCardData(
        model_name=card["bot"],
        library_name="rally-env",
        pipeline_tag="reinforcement-learning",
        tags=["reinforcement-learning", variant.engine.short_name],
        eval_results=[
            EvalResult(
                task_type="reinforcement-learning",
                dataset_type=variant.engine.id,
                dataset_name=_suite(card),
                metric_type=metric,
                metric_name=name,
                metric_value=round(value, 4),
            )
            for metric, name, value in results
        ],
        fingerprint=card["fingerprint"],
        library_version=card["version"],
    ).to_yaml()


def _suite(card: Card) -> str:
    return card["suite"] + " (not the standard run)" * (not card["standard"])


def _figures(card: Card) -> list[tuple[dict[str, Any], str]]:
    """Each trial that has a result, and the key of that result."""
    return [
        (row, key) for row in card["trials"] for key in ("mean_reward", "turns", "win_rate") if key in row
    ]
