"""A ladder: ratings that grow one bot at a time."""

import contextlib
import os
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rally_agents.arena.ladder_file import LadderFile, Member, Pairing, signature_for
from rally_agents.arena.matches.dispatch import play_blocks
from rally_agents.arena.matches.match import MAX_BOTS, Match, entrants
from rally_agents.arena.matches.openings import openings_for
from rally_agents.arena.matches.sealing import new_seed
from rally_agents.arena.probing import Probe, may_hide_weights
from rally_agents.arena.reporting.runs import checkpoints_of, place_in_run
from rally_agents.arena.scoring.measure import measure_of
from rally_agents.arena.scoring.ratings import choose_anchor, linked_groups, ratings
from rally_agents.arena.scoring.repeats import Repeats
from rally_agents.arena.scoring.tally import GROUPS, Report, Tally, pair_cells, rating_rows
from rally_agents.bots.data_files import DataFiles
from rally_agents.bots.identity import fingerprint, is_remote
from rally_agents.bots.loading import load_bot, load_player
from rally_agents.bots.naming import Spec, as_text, name_of
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.bots.networks.shipped import Shipped
from rally_agents.bots.roster import is_yardstick
from rally_agents.imports import finder
from rally_agents.zoo import GameLike, load_engine, load_game, loaded, stored_engine
from rally_env import RallyError
from rally_env.core.chance import checked_seed
from rally_env.core.registry import DEFAULT_GAME
from rally_env.support.checks import checked_count
from rally_env.support.file_kinds import Kind
from rally_env.support.files import write_atomically
from rally_env.support.outputs import check_outputs, sparing_inputs

GAMES, RIVALS, CHECKPOINTS = 400, 8, 20
_SECONDS_BETWEEN_SAVES = 2


class Ladder:
    """Bots and all their results, in one file. Its settings are fixed when it begins.

    Args:
        path: The file, which is made when the first bot is added.
        game: By default the game of the first bot if that is a file, and otherwise Machbox.
        games: How many each pair that meets will play; 400 by default.
        seed: Determines the deals, which all pairs share. Without one it is 0, but the games of a command
            or a URL are sealed.
        **rules: The game's options. With more than two seats, a pair takes them by turns.

    Raises:
        RallyError: The file is no ladder, or has other settings than those given.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        game: GameLike | None = None,
        games: int | None = None,
        seed: int | None = None,
        **rules: Any,
    ) -> None:
        self.path, self._game, self._rules = Path(path), None if game is None else loaded(game), rules
        self._location = self.path.absolute()  # loading a member changes the working directory for a time
        self._games = None if games is None else checked_count("games", games)
        self._seed = None if seed is None else checked_seed(seed)
        self._stamp = self._stamp_now()
        self._file = LadderFile.load(self.path) if self.path.exists() else None
        self._loaded: dict[int, Any] = {}
        self._watched: dict[int, DataFiles] = {}
        if self._file:
            self._check_settings(self._file)

    @sparing_inputs()
    def add(
        self,
        bots: Sequence[str | os.PathLike[str]],
        rivals: int = RIVALS,
        checkpoints: int = CHECKPOINTS,
        workers: int = 1,
        cluster: str | None = None,
        on_progress: Callable[[int, int], None] | None = None,
    ) -> int:
        """Rate newcomers. A bot that is there already plays only the games that it still lacks.

        Args:
            bots: Whatever `load_bot` takes. A run's folder stands for its checkpoints.
            rivals: How many earlier bots each meets: those nearest to its rating as that emerges.
            checkpoints: The most that are taken from a run, evenly spread.
            workers: Processes to play in.
            cluster: The address of a Dask scheduler to play on instead.
            on_progress: Called with the numbers of games played and planned.

        Returns:
            The number of games that were played.

        Raises:
            RallyError: A bot cannot play here, or the file cannot be written. Finished games are kept.
        """
        check_outputs(self._location, kind=Kind.LADDER)
        if self._stamp_now() != self._stamp:
            raise RallyError(f"{self.path} has been changed by another program meanwhile; open it again")
        rivals, workers = checked_count("rivals", rivals), checked_count("workers", workers)
        given = [bots] if isinstance(bots, str | os.PathLike) else bots
        most = checked_count("checkpoints", checkpoints)
        game = self._file.game if self._file else self._game or DEFAULT_GAME
        names = [name for bot in given for name in checkpoints_of(as_text(bot), most, game)]
        if not names:
            raise RallyError("name at least one bot to add")
        self._file = stored = self._file or self._begin(names[0])
        if stored.outdated:
            raise RallyError(f"{self.path} cannot go on, since {stored.outdated}: begin another")
        self._forget_changed_bots()
        loaded = [load_player(name, stored.variant).bot for name in names]
        newcomers = [self._enter(name, bot) for name, bot in zip(names, loaded, strict=True)]
        planned = sum(max(0, min(rivals, bot) - len(stored.met_by(bot))) for bot in newcomers) * stored.games
        played, saved = 0, time.monotonic()
        try:
            for games in (games for bot in newcomers for games in self._rate(bot, rivals, workers, cluster)):
                played += games
                if time.monotonic() > saved + _SECONDS_BETWEEN_SAVES:
                    self._save()
                    saved = time.monotonic()
                if on_progress:
                    on_progress(played, max(played, planned))
        finally:
            self._save()
        return played

    def report(self) -> Report:
        """Fit the ratings to all the games.

        Returns:
            A report that `as_html`, `as_csv` and `as_json` take.
        """
        stored = self._stored
        names, (points, forfeited) = [bot.name for bot in stored.bots], stored.points()
        sources = [member.source for member in stored.bots]
        yardsticks = [bot for bot, source in enumerate(sources) if is_yardstick(source, stored.variant)]
        anchor = choose_anchor([*reversed(yardsticks), *range(len(names))], points, forfeited) or 0
        groups = linked_groups(points + forfeited)
        alone = [dict.fromkeys(("rating", "rating_low", "rating_high"), 0.0)]
        rated = rating_rows(points, forfeited, anchor) if len(names) > 1 else alone
        rows = [
            member.model_dump(include={"name", "fingerprint", "run", "steps"})
            | rated[bot]
            | stored.record_of(bot)
            | {"changed": member.has_changed(stored.variant, self._location)}
            for bot, member in enumerate(stored.bots)
        ]
        return {
            "ladder": str(self.path),
            **stored.model_dump(include={"version", "game", "rules", "seed", "measure", "openings"}),
            "sealed": any(pair.sealed for pair in stored.pairings),
            "outdated": stored.outdated,
            "games": sum(pair.deals for pair in stored.pairings) * stored.variant.players,
            "bots": rows,
            "anchor": names[anchor],
            "unlinked": [name for name, group in zip(names, groups, strict=True) if group != groups[anchor]],
            "pairwise": pair_cells(points + forfeited),
        }

    @property
    def _stored(self) -> LadderFile:
        if self._file is None:
            raise RallyError(f"there is no ladder {self.path}: add a bot to begin one")
        return self._file

    def _begin(self, first: str) -> LadderFile:
        bot = None if self._game else load_bot(first)
        if isinstance(bot, NeuralBot) and not isinstance(bot, Shipped) and (own := bot.trained_for):
            variant = load_game(stored_engine(own.engine.id), **self._rules or own.rules)
        else:
            variant = load_game(self._game or DEFAULT_GAME, **self._rules)
        return LadderFile(
            game=variant.engine.id,
            rules=variant.rules,
            games=self._games or GAMES,
            seed=self._seed or 0,
            is_seeded=self._seed is not None,
            measure=measure_of(variant).name,
            openings=len(openings_for(variant, 0)),
        )

    def _check_settings(self, stored: LadderFile) -> None:
        engine = stored.variant.engine
        is_family = isinstance(self._game, str) and self._game.strip().lower() == engine.name
        asked = engine if self._game is None or is_family else load_engine(self._game)
        settings = [
            ("game", engine.id, asked.id),
            ("games", stored.games, self._games),
            ("seed", stored.seed, self._seed),
        ]
        if asked is engine:
            old, new = (
                stored.variant.options.in_full(),
                engine.variant(stored.rules | self._rules).options.in_full(),
            )
            settings += [(name, old.get(name), new.get(name)) for name in self._rules]
        for name, kept, given in settings:
            if given not in (None, kept):
                raise RallyError(
                    f"{self.path} is a ladder with {name}={kept}, not {given}: begin another for that"
                )

    def _forget_changed_bots(self) -> None:
        """Have members loaded anew. A module may have read its weights when it was imported."""
        self._loaded, self._watched = {}, {}
        for member in self._stored.bots:
            if member.files_have_changed(self._location):
                for file in member.paths(self._location):
                    finder.forget(file.parent)

    def _is_sealed(self, *bots: Any) -> bool:
        return not self._stored.is_seeded and self._seed is None and any(map(is_remote, bots))

    def _enter(self, name: str, bot: Any) -> int:
        """Put a bot on the ladder and return its place. One that is there under any name keeps its place."""
        members, (run, steps), variant = self._stored.bots, place_in_run(name), self._stored.variant
        files, source = DataFiles(bot), Spec.read(name).for_storing()
        newcomer = Member(
            name=f"{run} at {steps:,}" if steps else name_of(name),
            source=source,
            folder=Path(os.path.relpath(Path.cwd(), self._location.resolve().parent)).as_posix(),
            fingerprint=fingerprint(bot, variant),
            files=files.unwritten(),
            probe=None,
            signature=signature_for(source),
            run=run,
            steps=steps,
        )
        alike = (n for n, each in enumerate(members) if each.is_same_bot(newcomer, self._location))
        place = next((n for n in alike if members[n].plays_like(name, variant)), len(members))
        if place < len(members):
            if members[place].name != newcomer.name:
                warnings.warn(
                    f"{newcomer.name} is on the ladder already, as {members[place].name}", stacklevel=1
                )
            members[place] = members[place].found_as(newcomer, self._location)
        elif place == MAX_BOTS:
            raise RallyError(f"a ladder may have at most {MAX_BOTS} bots")
        else:
            for old, each in enumerate(members):
                if each.name == newcomer.name:
                    members[old] = each.model_copy(update={"name": f"{each.name} ({each.digest})"})
                    warnings.warn(
                        f"{each.name} has changed or is another bot. Old games stay with {members[old].name}",
                        stacklevel=1,
                    )
            members.append(newcomer)
        if not (members[place].probe or place in self._loaded) and may_hide_weights(bot):
            probe = Probe.of(name, variant, new_seed() if self._is_sealed(bot) else 0)
            members[place] = members[place].model_copy(update={"probe": probe})
        self._loaded[place], self._watched[place] = bot, files
        return place

    def _rate(self, bot: int, rivals: int, workers: int, cluster: str | None) -> Iterator[int]:
        """Play the games that a bot still lacks, and yield the number in each block once it is recorded."""
        stored = self._stored
        for pair in stored.pairings:
            if pair.bots[1] == bot and pair.deals < stored.deals and self._player(pair.bots[0]):
                yield from self._play(pair, workers, cluster)
        while len(met := stored.met_by(bot)) < min(rivals, bot):
            rated = ratings(np.add(*stored.points()), None).mean
            guess = rated[bot if met else bot - 1]
            nearest = sorted(set(range(bot)) - met, key=lambda rival: (abs(rated[rival] - guess), rival))
            if (rival := next((each for each in nearest if self._player(each)), None)) is None:
                return
            stored.pairings.append(pair := Pairing(bots=(rival, bot)))
            yield from self._play(pair, workers, cluster)

    def _play(self, pair: Pairing, workers: int, cluster: str | None) -> Iterator[int]:
        stored = self._stored
        sides = np.arange(stored.variant.players) % 2
        bots = entrants(stored.variant, (self._player(pair.bots[side]) for side in sides))
        is_sealed = self._is_sealed(*bots)
        seed, pair.sealed = new_seed() if is_sealed else stored.seed, pair.sealed or is_sealed
        match = Match(stored.variant, bots, [""] * len(bots), seed, is_sealed=is_sealed)
        repeats = Repeats(match)
        blocks = (range(max(each.start, pair.deals), each.stop) for each in match.blocks(stored.deals))
        work: list[Any] = [(deals, {}) for deals in blocks if deals]
        with contextlib.closing(play_blocks(match, work, workers, cluster)) as played:
            for block in played:
                (tally := Tally(match, repeats)).add(block)
                pair.add(tally, sides, min(stored.deals, GROUPS))
                yield tally.games

    def _player(self, bot: int) -> Any:
        """Load a member as it was when it was entered. If that fails, warn and return None."""
        if bot not in self._loaded:
            member, self._loaded[bot] = self._stored.bots[bot], None
            try:
                self._loaded[bot] = member.load(self._stored.variant, self._location)
            except (RallyError, OSError) as error:
                warnings.warn(f"{member.name} keeps its rating, but plays no newcomer: {error}", stacklevel=1)
        return self._loaded[bot]

    def _save(self) -> None:
        members = self._stored.bots
        for place, files in self._watched.items():
            unwritten = files.unwritten().items() & members[place].files.items()
            members[place] = members[place].model_copy(update={"files": dict(sorted(unwritten))})
        write_atomically(self._location, self._stored.model_dump_json() + "\n")
        self._stamp = self._stamp_now()

    def _stamp_now(self) -> tuple[int, int] | None:
        file = self._location
        return ((facts := file.stat()).st_mtime_ns, facts.st_size) if file.is_file() else None
