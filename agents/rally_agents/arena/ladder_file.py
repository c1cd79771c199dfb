"""What a ladder stores. docs/formats.md describes the JSON."""

import contextlib
import hashlib
import os
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import ConfigDict, Field, field_serializer, model_validator

from rally_agents.arena.matches.match import MAX_BOTS
from rally_agents.arena.matches.openings import openings_for
from rally_agents.arena.matches.sealing import EXACT_IN_JSON, signature_of
from rally_agents.arena.migrations import LADDER
from rally_agents.arena.probing import Probe
from rally_agents.arena.scoring.measure import measure_of
from rally_agents.arena.scoring.tally import GROUPS, Tally
from rally_agents.bots.data_files import first_changed
from rally_agents.bots.identity import fingerprint
from rally_agents.bots.loading import load_player
from rally_agents.bots.naming import Spec, name_of, runs_code
from rally_agents.zoo import stored_engine
from rally_env import RallyError, Variant
from rally_env.support.files import parse_json, read_text
from rally_env.support.schema import Model, require

MAX_BYTES = 2**28
Count = Annotated[int, Field(ge=0, lt=2**64)]
Points = list[tuple[Annotated[float, Field(ge=0, lt=1e15)], Annotated[float, Field(ge=0, lt=1e15)]]]
"""For each group of deals, the points that each of the two took from the other."""


def signature_for(source: str) -> str | None:
    """Sign a bot that runs code, as named in the working directory. Without a key, it must be named anew."""
    with contextlib.suppress(RallyError):
        return signature_of(f"{source!r} in {os.fspath(Path.cwd())!r}") if _runs_code(source) else None
    return None


def _runs_code(source: str) -> bool:
    spec = Spec.read(source)
    return any(map(runs_code, (spec.bot, *spec.options.values())))


class Member(Model):
    name: str
    source: str
    folder: str
    """The working directory in which the source was named, relative to the ladder's folder."""
    fingerprint: str
    files: dict[str, str]
    """The digest of each file that its code or its command names."""
    probe: Probe | None
    signature: str | None = None
    """If it runs code or reaches a host: the proof that this user has named it, in its folder."""
    run: str | None = None
    steps: Count | None = None

    @property
    def digest(self) -> str:
        """A few hex digits that tell it from other bots of the same name."""
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:6]

    def load(self, variant: Variant, ladder: Path) -> Any:
        """Load the bot. Raise RallyError if its source now gives another, or is not this user's to run."""
        with contextlib.chdir(self._home(ladder)):
            if _runs_code(self.source) and not (
                self.signature and self.signature == signature_for(self.source)
            ):
                raise RallyError(f"you have not named {self.source} here; if you trust it, add it again")
            if self.files_have_changed(ladder):
                raise self._changed()
            bot = load_player(self.source, variant).bot
            if self.fingerprint != fingerprint(bot, variant) or not self.plays_like(self.source, variant):
                raise self._changed()
        return bot

    def is_same_bot(self, newcomer: Self, ladder: Path) -> bool:
        """Whether a newcomer has this member's content. Equal code in two folders may read different data."""
        if self.fingerprint != newcomer.fingerprint or self.files_have_changed(ladder):
            return False
        if runs_code(self.source) and not self.files:
            return self.source == newcomer.source
        return self.paths(ladder) <= newcomer.paths(ladder)

    def found_as(self, newcomer: Self, ladder: Path) -> Self:
        """Return this member, to be loaded as the newcomer was. Files that it was seen to write stay out."""
        known, home = self.paths(ladder), newcomer._home(ladder)
        files = {name: sha for name, sha in newcomer.files.items() if (home / name).resolve() in known}
        whereabouts = newcomer.model_dump(include={"source", "folder", "signature"})
        return self.model_copy(update=whereabouts | {"files": files or newcomer.files})

    def plays_like(self, bot: str, variant: Variant) -> bool:
        return self.probe is None or self.probe.fits(bot, variant)

    def has_changed(self, variant: Variant, ladder: Path) -> bool:
        """Whether the bot has changed or is gone, as far as can be told without running its code."""
        try:
            with contextlib.chdir(self._home(ladder)):
                if _runs_code(self.source):
                    return self.files_have_changed(ladder)
            self.load(variant, ladder)
        except RallyError:
            return True
        return False

    def files_have_changed(self, ladder: Path) -> bool:
        return first_changed(self.files, self._home(ladder)) is not None

    def paths(self, ladder: Path) -> set[Path]:
        return {(self._home(ladder) / name).resolve() for name in self.files}

    def _changed(self) -> RallyError:
        return RallyError(f"{name_of(self.source)} has changed; add it again to rate it as it is now")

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
    sealed: bool = False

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
    version: Literal[2] = 2
    game: str
    rules: dict[str, Any]
    games: Annotated[Count, Field(ge=1)]
    seed: Count
    is_seeded: bool
    """Whether the seed was given. If not, a command or a URL plays on secret deals."""
    measure: Literal["place", "reward"]
    openings: Count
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
            return cls.read(LADDER.upgraded(parse_json(text)))
        except RallyError as error:
            raise RallyError(f"{path}: {error}") from None

    @cached_property
    def variant(self) -> Variant:
        return stored_engine(self.game).variant(self.rules)

    @property
    def deals(self) -> int:
        """The number of deals that each pair plays."""
        return -(-self.games // self.variant.players)

    @property
    def outdated(self) -> str | None:
        """Why the games so far are not evidence of the kind that new ones would be, if they are not."""
        if self.measure != (measure := measure_of(self.variant).name):
            return f"its ratings are by {self.measure}, but {self.game} is judged by {measure}"
        if not self.openings and openings_for(self.variant, self.seed):
            return f"{self.game} has no chance, and its games so far all had the same opening"
        return None

    def met_by(self, bot: int) -> set[int]:
        """Return the earlier bots that this one has been paired with."""
        return {pair.bots[0] for pair in self.pairings if pair.bots[1] == bot}

    def record_of(self, bot: int) -> dict[str, int]:
        pairs = [pair for pair in self.pairings if bot in pair.bots]
        forfeits = sum(pair.forfeits[pair.bots.index(bot)] for pair in pairs)
        return {"games": sum(pair.deals for pair in pairs) * self.variant.players, "forfeits": forfeits}

    def points(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the points of played-out games and of forfeited ones, each as groups × bots × bots."""
        played_out, forfeited = np.zeros((2, min(self.deals, GROUPS), len(self.bots), len(self.bots)))
        for pair in self.pairings:
            for total, points in ((played_out, pair.points), (forfeited, pair.forfeited)):
                total[: len(points), pair.bots, pair.bots[::-1]] += np.reshape(points, (-1, 2))
        return played_out, forfeited
