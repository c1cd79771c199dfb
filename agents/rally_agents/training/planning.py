"""From a config to a run's plan: the checks, the starting network, and what the network takes and gives."""

import contextlib
import inspect
import operator
from pathlib import Path
from typing import Any, NamedTuple

from rally_agents.bots.loading import load_player
from rally_agents.bots.naming import name_of, with_commits
from rally_agents.bots.networks.botfile import AnyNetwork, Architecture
from rally_agents.bots.networks.interface import Interface
from rally_agents.bots.networks.mlp import Network
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.config import (
    RUN_CONFIG,
    Config,
    NetworkConfig,
    TableConfig,
    leaves,
    read_run_config,
)
from rally_agents.imports import import_named
from rally_agents.training.defaults import fill_in_defaults, for_slow_game
from rally_agents.training.game_checks import check_trainable
from rally_agents.training.hardware.devices import check_device
from rally_agents.training.imitation.dataset import teaches_any_kind, variant_of_dataset
from rally_agents.training.limits import check_limits
from rally_agents.training.selfplay.tables import Table, league_tables, league_variants
from rally_agents.training.win_chances import spans_to_measure
from rally_agents.values import read_value
from rally_agents.zoo import load_engine
from rally_env import RallyError, Variant
from rally_env.core.engine import FEATURES
from rally_env.core.relative import LOCAL, NUMBERED, RELATIVE


class Plan(NamedTuple):
    """All that a rank needs to begin: a config with its defaults filled in, and any weights to load."""

    config: Config
    start: AnyNetwork | None = None
    checkpoint: dict[str, Any] | None = None


def plan_run(config: Config) -> Plan:
    """Check the config of a new run, and fill in the defaults that depend on the game or the machine."""
    if config.game is None:
        raise RallyError("game: is required")
    config = with_commits(config)
    variant = load_engine(config.game).variant(config.rules).observing(config.observation)
    if variant.engine.slowness > 1:
        config = for_slow_game(config, variant)
    start, interface = _starting_network(config)
    interface = interface or _chosen_interface(config, variant)
    config = config.overridden(observation=interface.variant.observation, actions=interface.actions)
    variants = league_variants(config)
    for each in variants:
        check_trainable(each)
    _check_quoted_options(config.network)
    spans_to_measure(config)
    config = fill_in_defaults(config, variants, variant).overridden(
        game=variant.engine.id,
        rules=None if config.league.tables else variant.rules,  # some defaults depend on other rules
        network=start and _architecture(start, config),
    )
    return Plan(_fitting_machine(config), start)


def plan_resumption(config: Config, checkpoint: dict[str, Any]) -> Plan:
    """Check that a run can go on here. Its config was filled in when it began."""
    load_engine(config.game)
    return Plan(_fitting_machine(config), checkpoint=checkpoint)


def _fitting_machine(config: Config) -> Config:
    check_limits(config, league_tables(config))
    check_device(config.device)
    return config


def _check_quoted_options(network: NetworkConfig) -> None:
    """Refuse a number or a boolean in quotes, unless the module wants text: the text "false" is true."""
    for name, value in network.options.items():
        texts = (text for _, text in leaves(name, value) if isinstance(text, str))
        quoted = next((text for text in texts if isinstance(read_value(text), int | float)), None)
        if quoted is not None and not _takes_text(import_named(str(network.module), "network.module"), name):
            raise RallyError(
                f"network.options.{name}: {quoted!r:.60} is in quotes. Leave them out or, if the module is "
                f"to get that text, annotate its parameter {name} with str"
            )


def _takes_text(make: Any, name: str) -> bool:
    with contextlib.suppress(KeyError, TypeError, ValueError):
        parameter = inspect.signature(make).parameters[name]
        defaults = (each for _, each in leaves(name, parameter.default))
        return "str" in str(parameter.annotation) or any(isinstance(each, str) for each in defaults)
    return False


def _chosen_interface(config: Config, variant: Variant) -> Interface:
    """`local`, or else `relative`, is the default, except for settings that were made for `features`.

    A dataset of another observation than `features`, or without its games' moves, teaches only its own kind.
    """
    if (dataset := config.imitation.dataset) is not None and config.observation is None:
        theirs = variant_of_dataset(dataset)
        if not teaches_any_kind(dataset) and theirs.engine.name == variant.engine.name:
            return Interface.checked(variant.observing(theirs.observation), config.actions or NUMBERED)
    is_for_features = config.network.module or config.actions == NUMBERED
    if config.observation is None and variant.engine.relative:
        richest = LOCAL if LOCAL in variant.engine.observations else RELATIVE
        variant = variant.observing(FEATURES if is_for_features and config.actions != RELATIVE else richest)
    return Interface.checked(variant, config.actions)


def _starting_network(config: Config) -> tuple[AnyNetwork | None, Interface | None]:
    """The network that `start_from` names, and what it takes and gives."""
    if config.start_from is None:
        return None, None
    first_plan = (*config.league.tables, TableConfig())[0]
    variant = Table(config.model_copy(update={"actions": None}), first_plan, 0).first.variant
    bot = load_player(config.start_from, variant).bot
    if not isinstance(bot, NeuralBot):
        raise RallyError(f"start_from: {name_of(config.start_from)} is not a network")
    interface = bot.interface.at(variant)
    if config.observation not in (None, its := interface.variant.observation):
        raise RallyError(f"observation: {config.start_from} has {its}, not {config.observation}")
    if config.actions not in (None, interface.actions):
        raise RallyError(f"actions: {config.start_from} has {interface.actions}, not {config.actions}")
    return bot.network, interface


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
    wanted = found.model_copy(update=config.network.model_dump(exclude_unset=True))
    if not _can_grow(found, wanted):
        raise RallyError(f"network: {config.start_from} has {_in_words(found)}, not {_in_words(wanted)}")
    return wanted


def _can_grow(old: NetworkConfig, new: NetworkConfig) -> bool:
    """Whether the two are alike, but for wider layers in the new. A layer that memory reads must stay."""
    if (len(old.hidden), old.activation, old.memory) != (len(new.hidden), new.activation, new.memory):
        return False
    return all(map(operator.le, old.hidden, new.hidden)) and not (
        old.memory and old.hidden[-1] != new.hidden[-1]
    )


def _in_words(network: NetworkConfig) -> str:
    memory = f" memory={network.memory!r}" if network.memory else ""
    return f"hidden={network.hidden} activation={network.activation!r}{memory}"
