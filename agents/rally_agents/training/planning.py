"""From a config to a run's plan: the checks, and the defaults that depend on the game or the machine."""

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
from rally_agents.bots.roster import default_opponent
from rally_agents.config import (
    DEFAULT_MINUTES,
    RUN_CONFIG,
    Config,
    LeagueConfig,
    NetworkConfig,
    PPOConfig,
    ReportConfig,
    TableConfig,
    leaves,
    read_run_config,
)
from rally_agents.imports import import_named
from rally_agents.training.game_checks import check_trainable, has_chance, has_progress, pace_of
from rally_agents.training.hardware.devices import check_device, usable_cores
from rally_agents.training.hardware.launching import LARGEST_TEAM, can_start_ranks
from rally_agents.training.imitation.dataset import teaches_any_kind, variant_of_dataset
from rally_agents.training.limits import check_limits
from rally_agents.training.selfplay.tables import Table, league_tables, league_variants
from rally_agents.training.win_chances import spans_to_measure
from rally_agents.values import read_value
from rally_agents.zoo import load_engine
from rally_env import Batch, RallyError, Variant
from rally_env.core.engine import FEATURES
from rally_env.core.registry import find_engine
from rally_env.core.relative import LOCAL, NUMBERED, RELATIVE

ENTROPY_WITHOUT_CHANCE = 0.4, 0.2
"""In a game with no chance, only the policy's own randomness keeps self-play from repeating a few games."""
GENTLE_LEARNING_RATE = 5e-4, 0.0
"""For a network that has been trained already, which the usual rate and entropy would set back."""
EARLY_SELVES = 2
STEPS_TO_RACE, MINUTES_TO_RACE = 1_000_000, 0.25
"""A shorter run barely learns to race, and its early selves would be too young to."""
NEW_RACER = {
    "learning_rate": (0.018, 0.0),
    "weight_decay": 0.2,
    "entropy": (0.08, 0.015),
    "progress_reward": 10.0,
    "progress_until": 1.0,
}
"""For a new network on `local`. Ground gained on a rival shows which moves were good far sooner than the win
does. It is paid to the end, or self-play would learn to wait. Weight decay keeps the weights small, so that
they go on learning."""
SMALL_NETWORK, STEPS_TO_OUTGROW, MINUTES_TO_OUTGROW = (128, 64), 40_000_000, 10
"""In a shorter run these layers gain more by their speed than they lose by their size."""
SLOW_GAME = {"games": 128, "minibatch": 512, "keep": 1}
MOVES_AN_EVALUATION = 4000
LONG_GAME, LONG_GAME_DISCOUNT = 50, 0.98
"""Where a seat has more decisions than that and is paid on the way, far rewards would only add noise."""
SHORT_RUN, SHORT_SLOW_RUN, SHORT_MINUTES = 5_000_000, 500_000, 0.1
"""Budgets under which more processes cost more to start than they save. Modules and teachers are slow."""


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
        config = _for_slow_game(config, variant)
    start, interface = _starting_network(config)
    interface = interface or _chosen_interface(config, variant)
    config = config.overridden(observation=interface.variant.observation, actions=interface.actions)
    variants = league_variants(config)
    for each in variants:
        check_trainable(each)
    _check_quoted_options(config.network)
    spans_to_measure(config)
    is_race = any(map(has_progress, variants))
    learns_to_race = is_race and start is None and not _is_shorter(config, STEPS_TO_RACE, MINUTES_TO_RACE)
    if learns_to_race:
        config = _for_new_racer(config)
    config = config.overridden(
        game=variant.engine.id,
        rules=None if config.league.tables else variant.rules,  # some defaults depend on other rules
        minutes=None if config.steps else config.minutes or DEFAULT_MINUTES,
        threads=config.threads or _default_threads(config),
        temperature=float(config.imitation.magnet is not None) if config.temperature is None else None,
        report=_with_panel(config.report, variant),
        network=start and _architecture(start, config),
        ppo=_with_defaults(config, variants, is_race, is_trained=start is not None),
        league=_with_early_selves(config, learns_to_race),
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


def _is_shorter(config: Config, steps: int, minutes: float) -> bool:
    """Whether the run's budget is under the one of these two that is in the same unit."""
    return config.steps < steps if config.steps else (config.minutes or DEFAULT_MINUTES) < minutes


def _default_threads(config: Config) -> int:
    """One for each core of a rank's share, unless the run is too short to gain by them."""
    is_slow = config.network.module or config.imitation.teacher or find_engine(config.game).slowness > 1
    few_steps = SHORT_SLOW_RUN if is_slow else SHORT_RUN
    if _is_shorter(config, few_steps, SHORT_MINUTES) or not can_start_ranks():
        return 1
    return max(1, min(usable_cores(config.device) // (config.ranks or 1), LARGEST_TEAM))


def _for_slow_game(config: Config, variant: Variant) -> Config:
    """The defaults where a move costs far more than learning from it, and evaluations must be brief."""
    moves, pays_on_the_way = pace_of(variant)
    is_long = pays_on_the_way and moves > LONG_GAME * variant.players
    games, usual = int(MOVES_AN_EVALUATION / moves), ReportConfig()
    sizes = {
        key: min(size, getattr(usual, key))
        for key, size in (("games", max(8, games)), ("final_games", max(50, 10 * games)))
        if getattr(config.report, key) == getattr(usual, key)
    }
    config = config.with_defaults({"ppo": SLOW_GAME | ({"gamma": LONG_GAME_DISCOUNT} if is_long else {})})
    return config.overridden(report=config.report.model_copy(update=sizes))


def _for_new_racer(config: Config) -> Config:
    """The defaults that learn a race soonest. They are only for the usual network, reward and optimiser."""
    network, ppo = config.network, config.ppo
    is_usual = network == NetworkConfig(hidden=network.hidden) and ppo.optimizer == "soap" and not ppo.reward
    if not is_usual or config.observation != LOCAL or config.imitation.is_on:
        return config
    is_short = _is_shorter(config, STEPS_TO_OUTGROW, MINUTES_TO_OUTGROW)
    return config.with_defaults({"ppo": NEW_RACER, "network": {"hidden": SMALL_NETWORK} if is_short else {}})


def _with_defaults(config: Config, variants: list[Variant], is_race: bool, is_trained: bool) -> PPOConfig:
    """Change the defaults that do not suit this game or this start. A value that the user has set stays."""
    ppo, usual, defaults = config.ppo, PPOConfig(), dict[str, object]()
    if not is_race:  # or every round would be charged
        defaults |= {"standstill_cost": 0.0, "haste": 0.0}
    if not (is_race or Batch(variants[0], 1).counts()):
        defaults["auxiliary_weight"] = 0.0
        if ppo.reward is None and ppo.gamma == 1:  # PPO's own value is the outcome
            defaults["outcome_weight"] = 0.0
    if config.network.module:
        for key in {"outcome_weight", "auxiliary_weight"} & ppo.model_fields_set:
            if getattr(ppo, key):
                raise RallyError(f"ppo.{key}: a module has no output for it, only logits and a value")
        defaults |= {"haste": 0.0, "outcome_weight": 0.0, "auxiliary_weight": 0.0}
    if "entropy" not in ppo.model_fields_set:
        first, last = usual.entropy if any(map(has_chance, variants)) else ENTROPY_WITHOUT_CHANCE
        defaults["entropy"] = last if is_trained else first, last
    if is_trained:
        defaults["learning_rate"] = GENTLE_LEARNING_RATE
    return ppo.model_copy(update={key: defaults[key] for key in defaults.keys() - ppo.model_fields_set})


def _with_early_selves(config: Config, learns_to_race: bool) -> LeagueConfig:
    """Self-play alone forgets how to beat a plain racer, which is what a young network is."""
    league = config.league
    wants_them = learns_to_race and not (league.opponents or config.imitation.is_on or config.network.module)
    return league.model_copy(update={"early": EARLY_SELVES * wants_them}) if league.early is None else league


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


def _with_panel(report: ReportConfig, variant: Variant) -> ReportConfig:
    """Replace the default panel with the game's own default opponent, since not every game has `greedy`."""
    is_default = report.panel == ReportConfig().panel
    return report.model_copy(update={"panel": (default_opponent(variant),)}) if is_default else report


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
