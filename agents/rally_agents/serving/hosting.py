"""Games that the server holds, so that a front-end need never have a hidden card."""

import asyncio
import secrets
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from starlette.exceptions import HTTPException

from rally_agents.bots.people import PERSON
from rally_agents.serving.advice import Policy, Question
from rally_agents.serving.messages import Frames, Step, TableState, Thought
from rally_agents.serving.seats import SeatedBot
from rally_agents.serving.service import refusals
from rally_env import Game, IllegalAction, RallyError, Replay

MAX_TABLES = 1000
MAX_IDLE_SECONDS = 2 * 3600
MAX_MOVES = 20_000
MAX_FRAMES = 5000

Think = Callable[[Game, Policy | None], Thought | None]
"""Takes the game before a move, and the policy of a search that made it, if that was noted."""


def moved_on() -> HTTPException:
    return HTTPException(409, "the game moved on meanwhile")


class HostedGame:
    def __init__(
        self, game: Game, seats: list[str | None], think: Think | None = None, seed: int = 0
    ) -> None:
        self.id, self.game, self.seats = secrets.token_urlsafe(12), game, seats
        self.touched, self._previous, self._think = time.monotonic(), game, think
        self.seed, self.bots = seed, dict[int, SeatedBot]()
        """The bots that have followed the game up to their last turn, by seat."""
        self.bot_lock = asyncio.Lock()
        """Held while a bot takes its turn, so that a repeat of that request waits for the result."""
        self._viewer = seats.index(None) if None in seats else None
        self.undos = 0
        self._decisions: list[int] = []
        """How many moves had been played before each request of a person's that can be taken back."""
        self._policies: dict[int, Policy | None] = {}
        """Where only bots play: those of the searches, by the number of moves before."""

    @property
    def mover(self) -> str | None:
        """The bot to move; None if it is a person's turn."""
        if self.game.is_over:
            raise HTTPException(409, "the game is over")
        return self.seats[self.game.to_move]

    def check_persons_turn(self) -> None:
        if self.mover is not None:
            raise HTTPException(409, f"it is the turn of {self.mover}, a bot")

    def viewer(self, seat: int | None) -> int | None:
        """Whose eyes an answer is for: the person asked for, or else the one who is or was last to move."""
        if seat is not None and not (0 <= seat < len(self.seats) and self.seats[seat] is None):
            raise HTTPException(403, f"seat: {seat} is not a person's seat")
        if self.seats[self.game.to_move] is None:
            self._viewer = self.game.to_move
        return self._viewer if seat is None else seat

    def play(self, actions: Iterable[str], policies: Iterable[Policy | None] = ()) -> None:
        """Actions of one turn. If one is illegal, none is played."""
        game = self.game.copy()
        if len(game.moves) >= MAX_MOVES:
            raise HTTPException(409, f"a hosted game may have at most {MAX_MOVES:,} moves")
        for action in actions:
            if game.turn != self.game.turn:
                raise IllegalAction(f"actions: the turn is over before {action!r}")
            game.play(action)
        if None not in self.seats:
            self._policies.update(enumerate(policies, start=len(self.game.moves)))
        elif self.seats.count(None) > 1 and not self._was_foreseen(game):
            self._decisions.clear()
        elif self.mover is None:
            self._decisions.append(len(self.game.moves))
        self._previous, self.game = self.game, game

    def undo(self) -> None:
        """Take back the person's latest actions, and all that the bots have played since."""
        if self.seats.count(None) > 1 and not self._decisions:
            raise HTTPException(
                403, "among several people, only moves of this turn that showed nothing hidden can be undone"
            )
        if not self._decisions:
            raise HTTPException(409, "there is no move to undo")
        self._previous = self.game = self.after(self._decisions.pop())
        self.bots.clear()
        self.undos += 1

    def is_past(self, moves: int | None, undos: int | None = None) -> bool:
        """Whether a request that was made after so many moves comes too late; 409 if an undo followed."""
        if undos is not None and undos != self.undos:
            raise moved_on()
        if moves is not None and moves > len(self.game.moves):
            raise HTTPException(409, f"the game has had only {len(self.game.moves)} moves, not {moves}")
        return moves is not None and moves < len(self.game.moves)

    def after(self, moves: int) -> Game:
        """The game as it was then."""
        kept = next((game for game in (self.game, self._previous) if len(game.moves) <= moves), None)
        game = kept.copy() if kept else self.game.rewound()
        for move in self.game.moves[len(game.moves) : moves]:
            game.play(move)
        return game

    def state(self, viewer: int | None, since: int | None = None) -> TableState:
        """With the steps after the first `since` moves."""
        game, moves = self.game, self.game.moves
        first = len(moves) if since is None else max(since, len(moves) - MAX_FRAMES)
        earlier = self.after(first)
        return TableState(
            id=self.id,
            seats=self.seats,
            position=_shown(game, viewer),
            ids=game.ids(),
            legal=game.legal_actions() if viewer == game.to_move else [],
            why_not=refusals(game) if viewer == game.to_move else {},
            is_over=game.is_over,
            rewards=game.rewards,
            moves=len(moves),
            undos=self.undos,
            can_undo=bool(self._decisions),
            before=_shown(earlier, viewer),
            ids_before=earlier.ids(),
            steps=_steps(
                earlier, moves[first:], viewer, None if None in self.seats else self._think, self._policies
            ),
        )

    def replay(self) -> Replay:
        if None in self.seats and not self.game.is_over:
            raise HTTPException(409, "a replay holds all that is hidden, so it waits for the game's end")
        return Replay.of(self.game, [name or PERSON for name in self.seats])

    def _was_foreseen(self, later: Game) -> bool:
        """Whether the way to a later game stayed within the turn, and showed the mover nothing hidden."""
        if later.turn != self.game.turn or later.is_over:
            return False
        return all(map(Question.at(self.game).view.foresee, later.moves_after(len(self.game.moves))))


class SessionStore:
    """When it is full, only a game that is over makes room."""

    def __init__(self) -> None:
        self._games: OrderedDict[str, HostedGame] = OrderedDict()

    def add(self, hosted: HostedGame) -> HostedGame:
        self._sweep()
        if len(self._games) >= MAX_TABLES:
            if not (over := next((each for each in self._games.values() if each.game.is_over), None)):
                raise HTTPException(429, f"this server is full, with {MAX_TABLES:,} games in play; try later")
            del self._games[over.id]
        self._games[hosted.id] = hosted
        return hosted

    def find(self, table_id: str) -> HostedGame:
        self._sweep()
        if table_id not in self._games:
            raise HTTPException(404, "there is no such table; it may have been idle too long")
        self._games.move_to_end(table_id)
        self._games[table_id].touched = time.monotonic()
        return self._games[table_id]

    def remove(self, table_id: str) -> None:
        del self._games[self.find(table_id).id]

    def _sweep(self) -> None:
        expired = time.monotonic() - MAX_IDLE_SECONDS
        while self._games and next(iter(self._games.values())).touched < expired:
            self._games.popitem(last=False)


def check_length(replay: Replay) -> None:
    if len(replay.moves) > MAX_FRAMES:
        raise RallyError(f"moves: at most {MAX_FRAMES:,} can be shown; `rally replay` takes any number")


def frames_of(replay: Replay, think: Think | None = None) -> Frames:
    check_length(replay)
    end = replay.game()
    return Frames(
        players=replay.players,
        start=end.rewound().position(),
        start_ids=end.rewound().ids(),
        steps=_steps(end.rewound(), end.moves, None, think, {}),
        rewards=replay.rewards(),
        is_over=end.is_over,
        forfeit=replay.forfeit,
    )


def _steps(
    game: Game,
    moves: list[str],
    viewer: int | None,
    think: Think | None,
    policies: Mapping[int, Policy | None],
) -> list[Step]:
    steps, is_open = [], game.variant.engine.is_open_table
    for number, move in enumerate(moves, start=len(game.moves)):
        thought = think and think(game, policies.get(number))
        outcome = game.play(move).seen_by("all" if is_open or viewer is None else viewer)
        told = {key: getattr(outcome, key) for key in ("seat", "action", "words", "events", "ids")}
        steps.append(Step(**told, position=_shown(game, viewer), thought=thought))
    return steps


def _shown(game: Game, viewer: int | None) -> dict[str, Any]:
    return game.position(None if game.variant.engine.is_open_table else viewer)
