"""Finding the rules under which a finished run's bot may give a win chance."""

from collections.abc import Iterator
from typing import Any

from rally_agents.arena.calibration import trusted_scope
from rally_agents.bots.analysis import pays_for_wins
from rally_agents.bots.networks.botfile import BotFile
from rally_agents.bots.networks.interface import Interface, first_difference
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.bots.networks.scope import combinations
from rally_agents.config import Config, End, RuleSets
from rally_agents.training.panel import WATCH_SEED
from rally_agents.training.selfplay.tables import league_tables
from rally_env import RallyError, Variant

STEPS_TO_CALIBRATE = 1_000_000
"""A shorter run is measured only if it asks, since that would take much of its time."""

Span = list[Variant]
"""The corners of some ranges of rules, or a single table."""


def with_measured_scopes(file: BotFile, config: Config, steps: int) -> BotFile:
    """Give a run's bot the rules under which its win chances are true, among those that its config names."""
    is_wanted = steps >= STEPS_TO_CALIBRATE or config.report.win_chances
    if not (is_wanted and file.value_is_reward) or file.network.state_size:
        return file
    bot, scopes = NeuralBot.of_file(file), []
    for spans in spans_to_measure(config):
        tries = (trusted_scope(bot, span, WATCH_SEED) for span in spans if all(map(pays_for_wins, span)))
        scopes.append(next(filter(None, tries), None))
    return file._replace(scopes=list(filter(None, scopes)))


def spans_to_measure(config: Config) -> list[list[Span]]:
    """For each scope that is hoped for, the spans to try, from the widest. The network must fit them all."""
    tables, hopes = league_tables(config), list[list[Span]]()
    for number, entry in enumerate(config.report.win_chances):
        try:
            hopes += _spans(entry, config.rules, tables[0].first)
        except RallyError as error:
            raise RallyError(f"report.win_chances[{number}]: {error}") from None
    return hopes or [[[variant]] for variant in dict.fromkeys(table.first.variant for table in tables)]


def _spans(entry: RuleSets, usual: dict[str, Any], network: Interface) -> Iterator[list[Span]]:
    """For each combination of an entry's choices: its whole ranges, and then their middle halves."""
    if "players" in (ranges := entry.ranges):
        raise RallyError("players: should be among the choices, since each number of seats is another game")
    halves = {name: _middle_half(name, *ends) for name, ends in ranges.items()}
    for chosen in combinations(entry.choices):
        rules = usual | entry.rules | chosen
        yield [
            [_playable(rules | corner, network) for corner in combinations(ends)]
            for ends in ([ranges, halves] if halves != ranges else [ranges])
        ]


def _playable(rules: dict[str, Any], network: Interface) -> Variant:
    other = network.at(network.variant.engine.variant(rules))
    if difference := first_difference(other.layout.description, other.action_names, network):
        raise RallyError(f"the network cannot play it: {difference}")
    return other.variant


def _middle_half(name: str, least: End, most: End) -> tuple[End, End]:
    if isinstance(least, tuple) or isinstance(most, tuple):
        raise RallyError(f"{name}: should be among the choices, since it is a list")
    margin = (most - least) // 4 if isinstance(most - least, int) else (most - least) / 4
    return least + margin, most - margin
