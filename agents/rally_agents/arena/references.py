"""The shipped cards that others are compared with. scripts/reference_cards.py plays them."""

import json
from pathlib import Path

from rally_agents.arena.migrations import upgraded_card
from rally_agents.arena.scoring.tally import Report
from rally_agents.arena.trials import find_suite
from rally_env.core.registry import AnyGame

FOLDER = Path(__file__).with_name("shipped_cards")


def reference_cards(game: AnyGame, suite_version: int | None = None) -> list[Report]:
    """The shipped cards of a game's suite.

    Args:
        game: A bare name means the newest version that has a suite.
        suite_version: That of the game's suite; by default the newest.

    Returns:
        The cards, the best first. Each also has the `command` that repeats it. An earlier suite has none.

    Raises:
        RallyError: The game has no such suite.
    """
    return cards_of_suite(find_suite(game, suite_version).title)


def cards_of_suite(title: str) -> list[Report]:
    cards = (upgraded_card(json.loads(file.read_bytes())) for file in sorted(FOLDER.glob("*/*.json")))
    return sorted((card for card in cards if card["suite"] == title), key=lambda card: -card["score"])
