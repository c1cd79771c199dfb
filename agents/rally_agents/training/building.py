"""From a config to a new model: the checks, and the defaults that depend on the game or the machine."""

from pathlib import Path

from rally_agents.bots.loading import load_player
from rally_agents.bots.networks.botfile import Architecture
from rally_agents.bots.networks.mlp import Network
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.bots.networks.relative import AnyNetwork, Interface, bare
from rally_agents.bots.roster import default_opponent
from rally_agents.config import (
    DEFAULT_MINUTES,
    RUN_CONFIG,
    Config,
    NetworkConfig,
    PPOConfig,
    ReportConfig,
    TableConfig,
    read_run_config,
)
from rally_agents.training.algorithm.ppo import SelfPlayPPO
from rally_agents.training.game_checks import check_trainable, has_chance, has_progress
from rally_agents.training.hardware.devices import choose_device
from rally_agents.training.hardware.ranks import Ranks
from rally_agents.training.hardware.threads import default_threads
from rally_agents.training.imitation.dataset import variant_of_dataset
from rally_agents.training.limits import check_limits
from rally_agents.training.networks.symmetry import check_symmetric
from rally_agents.training.selfplay.tables import Table, league_tables, league_variants
from rally_env import RallyError, Variant
from rally_env.core.engine import FEATURES
from rally_env.core.registry import find_engine
from rally_env.core.relative import NUMBERED, RELATIVE

ENTROPY_WITHOUT_CHANCE = 0.4, 0.2
"""In a game with no chance, only the policy's own randomness keeps self-play from repeating a few games."""


def build_model(config: Config, ranks: Ranks | None = None, restoring: bool = False) -> SelfPlayPPO:
    """Check a config, fill in the defaults that depend on the game or the machine, and make a new model."""
    if config.game is None:
        raise RallyError("game: is required")
    variant = find_engine(config.game).variant(config.rules).observing(config.observation)
    start, interface = (None, None) if restoring else _starting_network(config)
    interface = interface or _chosen_interface(config, variant)
    config = config.overridden(observation=interface.variant.observation, actions=interface.actions)
    if start and interface.is_relative:
        config = config.overridden(symmetric=False)  # in 0.2, a run from `ppo` could ask for it
    variants = league_variants(config)
    for each in variants:
        check_trainable(each)
    config = config.overridden(
        game=variant.engine.id,
        rules=None if config.league.tables else variant.rules,  # some defaults depend on other rules
        minutes=None if config.steps else config.minutes or DEFAULT_MINUTES,
        threads=config.threads or default_threads(config.ranks or 1),
        report=_with_panel(config.report, variant),
        network=start and _architecture(start, config),
        ppo=None if restoring else _for_game(config.ppo, variants),
    )
    check_limits(config, league_tables(config))
    if config.symmetric:
        check_symmetric(config, interface.variant)
    choose_device(config.device)
    model = SelfPlayPPO(config, ranks or Ranks())
    if start:
        model.policy.take_weights(start)
        if model.magnet:
            model.magnet.catch_up()
        if model.symmetry and not model.symmetry.holds():
            raise RallyError(f"symmetric: {config.start_from} was not trained so, and would be spoilt by it")
    return model


def _for_game(ppo: PPOConfig, variants: list[Variant]) -> PPOConfig:
    """Change the defaults that do not suit this game. A value that the user has set stays."""
    changes: dict[str, object] = {}
    if "standstill_cost" not in ppo.model_fields_set and not any(map(has_progress, variants)):
        changes["standstill_cost"] = 0.0  # or every round would be charged
    if "entropy" not in ppo.model_fields_set and not any(map(has_chance, variants)):
        changes["entropy"] = ENTROPY_WITHOUT_CHANCE
    return ppo.model_copy(update=changes)


def _with_panel(report: ReportConfig, variant: Variant) -> ReportConfig:
    """Replace the default panel with the game's own default opponent, since not every game has `greedy`."""
    is_default = report.panel == ReportConfig().panel
    return report.model_copy(update={"panel": (default_opponent(variant),)}) if is_default else report


def _chosen_interface(config: Config, variant: Variant) -> Interface:
    """The relative encoding is the default, except for settings that were made for `features`.

    A dataset of any other observation than `features` cannot be translated, so the network takes that.
    """
    if (dataset := config.imitation.dataset) is not None and config.observation is None:
        theirs = variant_of_dataset(dataset)
        if theirs.observation != FEATURES and theirs.engine.name == variant.engine.name:
            return Interface.checked(variant.observing(theirs.observation), config.actions or NUMBERED)
    is_for_features = config.network.module or config.symmetric or config.actions == NUMBERED
    if config.observation is None and variant.engine.relative:
        variant = variant.observing(FEATURES if is_for_features and config.actions != RELATIVE else RELATIVE)
    return Interface.checked(variant, config.actions)


def _starting_network(config: Config) -> tuple[AnyNetwork | None, Interface | None]:
    """The network that `start_from` names, and what it takes and gives."""
    if config.start_from is None:
        return None, None
    first_plan = (*config.league.tables, TableConfig())[0]
    variant = Table(config.model_copy(update={"actions": None}), first_plan, 0).first.variant
    bot = load_player(config.start_from, variant).bot
    if not isinstance(bot, NeuralBot):
        raise RallyError(f"start_from: {config.start_from} is not a network")
    network = bot.network_for(variant)
    interface = Interface.of(network, variant.observing(bot.observation))
    if config.observation not in (None, bot.observation, its := interface.variant.observation):
        raise RallyError(f"observation: {config.start_from} has {its}, not {config.observation}")
    if config.actions not in (None, interface.actions):
        raise RallyError(f"actions: {config.start_from} has {interface.actions}, not {config.actions}")
    return bare(network), interface


def _architecture(start: AnyNetwork, config: Config) -> NetworkConfig:
    """The network settings that fit the starting network.

    A bot file names no module, since loading one must never run code. The config in a run's folder does.
    """
    if config.network.module:
        return config.network
    if not isinstance(start, Network):
        if (folder := Path(str(config.start_from))).joinpath(
            RUN_CONFIG
        ).exists() and config.network == NetworkConfig():
            return read_run_config(folder).network
        raise RallyError(
            f"network.module: is required, to say which module {config.start_from} was made from"
        )
    found = NetworkConfig.read(Architecture.of(start).model_dump())
    if config.network not in (found, NetworkConfig()):
        raise RallyError(
            f"network: {config.start_from} has {_in_words(found)}, not {_in_words(config.network)}"
        )
    return found


def _in_words(network: NetworkConfig) -> str:
    memory = f" memory={network.memory!r}" if network.memory else ""
    return f"hidden={network.hidden} activation={network.activation!r}{memory}"
