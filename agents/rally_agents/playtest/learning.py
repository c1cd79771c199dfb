"""Training one of a variant's bots, in whichever process has that part of the study."""

from typing import NamedTuple

from rally_agents.bots.networks.botfile import BotFile
from rally_agents.config import Config
from rally_env import RallyError

MINUTES = 0.6
EARLY = 0.25
"""A bot's earlier self is the one that has had this share of its training."""
SHORT_STEPS, SHORT_MINUTES = 1_000_000, 0.25
SMALL_UPDATES = {"games": 128, "rollout": 16, "minibatch": 256}
"""The PPO defaults for a shorter budget than those, of which the trainer's own would make too few updates."""


class Trained(NamedTuple):
    bot: BotFile
    earlier: BotFile
    decisions: int


def recipe_from(config: Config) -> Config:
    """Check a user's config, and fill in a playtest's defaults."""
    if config.league.tables or config.recipes:
        raise RallyError(
            "a playtest trains in one stage, under each variant's rules: drop the config's others"
        )
    minutes = None if config.steps else config.minutes or MINUTES
    if (config.steps or SHORT_STEPS) < SHORT_STEPS or (minutes or SHORT_MINUTES) < SHORT_MINUTES:
        config = config.with_defaults({"ppo": SMALL_UPDATES})
    report = {"panel": ["random"]}  # it is never played, but a worker may lack the game's own bots
    return config.overridden(minutes=minutes, report=report)


def trained(config: Config) -> Trained:
    """No file is written, since a cluster's workers may share no folder. No win chance has been measured."""
    from rally_agents.training.trainer import build_model

    model = build_model(config)
    selves = [model.bot_file()]  # the untrained one stands in, should one update spend the budget

    def after_update() -> None:
        if len(selves) == 1 and EARLY <= model.fraction_done < 1:
            selves.append(model.bot_file())

    model.spend_budget(after_update)
    return Trained(model.bot_file()._replace(scopes=()), selves[-1], model.num_timesteps)
