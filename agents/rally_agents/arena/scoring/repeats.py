"""Telling which games of a match are new evidence, once a game with no chance has run out of openings."""

import numpy as np

from rally_agents.arena.matches.match import Block, Match


class Repeats:
    """A lineup's second game on an opening counts only once its bots are seen to vary their play."""

    def __init__(self, match: Match) -> None:
        self._openings, self._players = len(match.openings), match.variant.players
        self._first_plays: dict[tuple[int, ...], int] = {}
        self._varies = [False] * len(match.lineups)

    def are_new(self, block: Block) -> np.ndarray:
        """Note a block's games, and return deals × games a deal: whether each counts."""
        are_new = np.ones(block.seatings.shape[:2], bool)
        for number, play in enumerate(block.plays):
            row, game = divmod(number, block.seatings.shape[1])
            cycle, opening = divmod(block.deals[row], self._openings)
            first = self._first_plays.setdefault((opening, *block.seatings[row, game].tolist()), play)
            self._varies[game // self._players] |= play != first
            are_new[row, game] = cycle == 0 or self._varies[game // self._players]
        return are_new
