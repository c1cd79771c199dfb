"""What a ladder stores. docs/formats.md describes the JSON."""

import contextlib
import os
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import ConfigDict, Field, field_serializer, model_validator

from rally_agents.arena.matches.match import MAX_BOTS
from rally_agents.arena.matches.sealing import EXACT_IN_JSON
from rally_agents.arena.scoring.tally import GROUPS, Tally
from rally_agents.bots.identity import code_files, fingerprint
from rally_agents.bots.loading import load_player
from rally_agents.bots.naming import Spec, name_of, runs_code
from rally_env import RallyError, Variant
from rally_env.core.registry import find_engine
from rally_env.support.files import parse_json, read_text
from rally_env.support.schema import Model, require
from rally_env.support.stored import StoredFormat

FORMAT = StoredFormat("ladder", "version", "rally-ladder")
MAX_BYTES = 2**28
Count = Annotated[int, Field(ge=0, lt=2**64)]
Points = list[tuple[Annotated[float, Field(ge=0, lt=1e15)], Annotated[float, Field(ge=0, lt=1e15)]]]
"""For each group of deals, how often each of the two finished ahead of the other."""


class Member(Model):
    name: str
    source: str
    folder: str
    """The working directory in which the source was named, relative to the ladder's folder."""
    fingerprint: str
    run: str | None = None
    steps: Count | None = None

    def load(self, variant: Variant, ladder: Path) -> Any:
        """Load the bot, or raise RallyError if its source now gives another."""
        with contextlib.chdir(self._home(ladder)):
            bot = load_player(self.source, variant).bot
            if self.fingerprint != fingerprint(bot, variant):
                raise RallyError(f"{name_of(self.source)} has changed; add it again to rate it as it is now")
        return bot

    def is_same_bot(self, newcomer: Self, bot: Any, variant: Variant, ladder: Path) -> bool:
        """Whether a newcomer with this member's fingerprint, loaded as `bot`, really is this member.

        Equal code in two folders may read different data, so the member is loaded again and compared.
        """
        if (self.source, self.folder) == (newcomer.source, newcomer.folder):
            return True
        try:
            return code_files(self.load(variant, ladder)) == code_files(bot)
        except (RallyError, OSError):
            return True

    def has_changed(self, variant: Variant, ladder: Path) -> bool:
        """Whether the bot has changed or is gone. Showing a ladder runs no code, so code is not checked."""
        try:
            with contextlib.chdir(self._home(ladder)):
                spec = Spec.read(self.source)
                if runs_code(spec.bot) or runs_code(spec.options.get("against", "")):
                    return False
            self.load(variant, ladder)
        except RallyError:
            return True
        return False

    def _home(self, ladder: Path) -> Path:
        folder = ladder.resolve().parent / self.folder
        return folder if os.path.isdir(folder) else Path.cwd()  # noqa: PTH112 (this one never raises)


class Pairing(Model):
    model_config = ConfigDict(frozen=False)

    bots: tuple[Count, Count]
    """The places of the two on the ladder, the earlier one first."""
    deals: Count = 0
    points: Points = Field(default_factory=list, max_length=GROUPS)
    forfeited: Points = Field(default_factory=list, max_length=GROUPS)
    """The same for games that were forfeited; empty if none was."""
    forfeits: tuple[Count, Count] = (0, 0)

    def add(self, tally: Tally, sides: np.ndarray, groups: int) -> None:
        """Add a match's games. `sides` tells for each of its entrants which of the two bots that is."""

        def added(kept: Points, new: np.ndarray) -> Points:
            sums = np.column_stack(
                [new[:groups, sides == side][..., sides != side].sum(axis=(1, 2)) for side in (0, 1)]
            )
            sums[: len(kept)] += np.reshape(kept, (-1, 2))
            return list(map(tuple, sums.tolist())) if sums.any() else []

        self.deals += tally.games // len(sides)
        self.points = added(self.points, tally.points)
        self.forfeited = added(self.forfeited, tally.forfeited_points)
        first, second = np.bincount(sides, [each.total() for each in tally.forfeits]) + self.forfeits
        self.forfeits = int(first), int(second)


class LadderFile(Model):
    format: Literal["rally-ladder"] = "rally-ladder"
    version: Literal[1] = 1
    game: str
    rules: dict[str, Any]
    games: Annotated[Count, Field(ge=1)]
    seed: Count
    bots: list[Member] = Field(default_factory=list, max_length=MAX_BOTS)
    pairings: list[Pairing] = Field(default_factory=list)

    @model_validator(mode="after")
    def _check_pairings(self) -> Self:
        deals = self.deals
        for number, pair in enumerate(self.pairings):
            require(
                pair.bots[0] < pair.bots[1] < len(self.bots), f"pairings[{number}]: there are no such bots"
            )
            groups = max(len(pair.points), len(pair.forfeited), pair.deals)
            require(groups <= deals, f"pairings[{number}]: has more deals than `games` allows")
        return self

    @field_serializer("seed", when_used="json")
    def _exact_seed(self, seed: int) -> int | str:
        return seed if seed < EXACT_IN_JSON else str(seed)

    @classmethod
    def load(cls, path: Path) -> Self:
        text = read_text(path, MAX_BYTES)
        try:
            return cls.read(FORMAT.upgraded(parse_json(text)))
        except RallyError as error:
            raise RallyError(f"{path}: {error}") from None

    @cached_property
    def variant(self) -> Variant:
        return find_engine(self.game).variant(self.rules)

    @property
    def deals(self) -> int:
        """The number of deals that each pair plays."""
        return -(-self.games // self.variant.players)

    def met_by(self, bot: int) -> set[int]:
        """Return the earlier bots that this one has been paired with."""
        return {pair.bots[0] for pair in self.pairings if pair.bots[1] == bot}

    def points(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the points of played-out games and of forfeited ones, each as groups × bots × bots."""
        played_out, forfeited = np.zeros((2, min(self.deals, GROUPS), len(self.bots), len(self.bots)))
        for pair in self.pairings:
            for total, points in ((played_out, pair.points), (forfeited, pair.forfeited)):
                total[: len(points), pair.bots, pair.bots[::-1]] += np.reshape(points, (-1, 2))
        return played_out, forfeited
