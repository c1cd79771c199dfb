"""A network as a folder that is ready to upload to the Hugging Face Hub."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rally_agents.bots.errors import BotError
from rally_agents.bots.loading import load_player
from rally_agents.bots.naming import Spec, name_of
from rally_agents.bots.networks.botfile import RUN_BOT, RUN_ONNX_BOT, BotFile, suffix_for, write_bot_file
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.config import RUN_CONFIG, note_input_or_run
from rally_agents.export.folder import claim_folder, fill_folder
from rally_env import Variant, __version__
from rally_env.support.extras import require_extra
from rally_env.support.files import read_text

Card = dict[str, Any]
"""As `run_suite` gives one."""
CARD, RECIPE, MODEL_CARD = "card.json", "recipe.toml", "README.md"


def export_hub(bot: str, variant: Variant, folder: Path, measure: Callable[[Any], Card]) -> None:
    """Write the bot file, the recipe if the bot is a run, the card that `measure` makes, and a model card."""
    require_extra("hub", "huggingface_hub")
    network = load_player(bot, variant).bot
    if not isinstance(network, NeuralBot):
        raise BotError(f"{name_of(bot)} is not a network, and the Hub is for weights alone")
    is_usual = network.temperature == network.usual_temperature
    scopes = network.scopes if is_usual else ()
    file = BotFile(network.network, network.interface, network.value_is_reward, network.temperature, scopes)
    with tempfile.TemporaryDirectory() as scratch:
        write_bot_file(path := Path(scratch, f"bot{suffix_for(file.network)}"), file)
        files = {path.name: path.read_bytes()}
    if (recipe := Path(Spec.read(bot).bot).expanduser() / RUN_CONFIG).is_file():
        note_input_or_run(recipe)
        files[RECIPE] = read_text(recipe).encode()
    earlier = claim_folder(folder, [CARD, MODEL_CARD, *files], dict, "trials", "files")
    card = measure(network) | {"bot": folder.resolve().name}
    if card["interrupted"]:
        raise KeyboardInterrupt
    files[MODEL_CARD] = _model_card(card, variant, RECIPE in files).encode()
    fill_folder(folder, {CARD: json.dumps(card).encode(), **files}, earlier)
    for name in {RUN_BOT, RUN_ONNX_BOT, RECIPE}.intersection(earlier) - files.keys():  # another bot's
        (folder / name).unlink(missing_ok=True)


def _model_card(card: Card, variant: Variant, has_recipe: bool) -> str:
    from huggingface_hub import EvalResult, ModelCardData

    game, trials = variant.engine.id, [row for row in card["trials"] if "refused" not in row]
    metrics = [next(key for key in ("mean_reward", "turns", "win_rate") if key in row) for row in trials]
    results = [
        EvalResult(
            task_type="reinforcement-learning",
            dataset_type=game,
            dataset_name=game,
            metric_type=metric,
            metric_name=f"{row['trial']}: {metric}",
            metric_value=round(row[metric], 4),
        )
        for row, metric in zip(trials, metrics, strict=True)
    ]
    metadata = ModelCardData(
        model_name=card["bot"],
        library_name="rally-env",
        pipeline_tag="reinforcement-learning",
        tags=["reinforcement-learning", "self-play", variant.engine.short_name],
        eval_results=results,
    )
    rows = (
        f"| {row['trial']} | {metric} | {row[metric]:.3f} | {row['low']:.3f} to {row['high']:.3f} "
        f"| {row['games']:,} |"
        for row, metric in zip(trials, metrics, strict=True)
    )
    lines = [
        f"---\n{metadata.to_yaml()}\n---\n",
        f"# {card['bot']}\n",
        f"A network that plays `{game}`, for rally-env {__version__} or later:\n",
        '```python\nfrom rally_agents import load_bot\n\nbot = load_bot("hf://USER/REPO")\n```\n',
        f"## Results\n\n{card['suite']}, with the seats rotated. `{CARD}` has the details.\n",
        "| trial | measure | result | 95% interval | games |\n|---|---|---|---|---|",
        *rows,
        *[f"\n## Training\n\n`rally train {game} --config {RECIPE}`"] * has_recipe,
    ]
    return "\n".join(lines) + "\n"
