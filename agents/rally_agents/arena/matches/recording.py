"""Which games to keep as replays."""

from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path

from rally_agents.arena.matches.playing import Fixture, Result
from rally_env import RallyError, Replay
from rally_env.support.checks import checked_count
from rally_env.support.file_kinds import Kind
from rally_env.support.files import check_writable, has_keys
from rally_env.support.outputs import check_apart, check_outputs, spelling_of

_FILE, _ANY_FILE = "deal-{:06}-bots-{}.json", "deal-*-bots-*.json"


def _first_bot_lost(fixture: Fixture, result: Result) -> bool:
    return 0 in fixture.seating and result.rewards[fixture.seating.index(0)] < max(result.rewards)


KINDS: dict[str, Callable[[Fixture, Result], bool]] = {
    "all": lambda fixture, result: True,
    "losses": _first_bot_lost,
    "forfeits": lambda fixture, result: result.forfeit is not None,
    "cut-offs": lambda fixture, result: result.cut_off,
}


@dataclass(frozen=True)
class Recording:
    """Which games of a match to keep as replays.

    Args:
        folder: Where they go.
        kind: "all", "losses" (the first bot's), "forfeits" or "cut-offs".
        limit: The first so many are kept.
    """

    folder: str | Path
    kind: str = "all"
    limit: int = 20

    def __post_init__(self) -> None:
        checked_count("the number of games to record", self.limit)
        if self.kind not in KINDS:
            raise RallyError(f"the games to record are one of {', '.join(KINDS)}, not {self.kind!r}")

    def check_folder(self) -> None:
        """Claim the folder, unless a replay there could replace another output, or a file of the user's."""
        folder = Path(self.folder)
        *outputs, _ = check_outputs(folder / _FILE.format(0, 0), kind=Kind.REPLAY)  # it stands for them all
        for output in outputs:
            if fnmatch(name := spelling_of(output).name, _ANY_FILE):
                check_apart(output, folder / name)
        for file in folder.glob(_ANY_FILE):
            check_writable(file, is_ours=lambda file: has_keys(file, "format", "start", "chance", "moves"))

    def choose(self, games: list[tuple[Fixture, Result]], names: list[str]) -> list[tuple[str, Replay]]:
        """Return the replays of the games that are to be kept, each with the name of its file."""
        return [
            (_FILE.format(fixture.deal, "-".join(map(str, fixture.seating))), fixture.replay(result, names))
            for fixture, result in islice((game for game in games if KINDS[self.kind](*game)), self.limit)
        ]

    def save(self, replays: list[tuple[str, Replay]], already: int) -> list[str]:
        """Write as many as the limit still allows, and return their paths."""
        kept = {str(Path(self.folder, file)): replay for file, replay in replays[: self.limit - already]}
        for path, replay in kept.items():
            replay.save(path)
        return list(kept)
