"""The routes under /v1."""

import contextlib
import copy
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Response
from fastapi.concurrency import run_in_threadpool

from rally_agents.bots.base import seat_seed
from rally_agents.bots.networks.recurrent import refuse_memory
from rally_agents.bots.people import for_person
from rally_agents.bots.reviewing import review
from rally_agents.serving import messages as m
from rally_agents.serving.advice import Policy, Question, opinion_at, seed_for
from rally_agents.serving.executor import BotExecutor
from rally_agents.serving.hosting import HostedGame, SessionStore, check_length, frames_of, moved_on
from rally_agents.serving.seats import SeatedBot
from rally_agents.serving.service import Service, variant_of
from rally_env import Game, RallyError, Replay
from rally_env.core.chance import checked_seed

Seat = Annotated[
    int | None, Query(description="The person to answer for; by default the one who is or was last to move.")
]
Since = Annotated[int | None, Query(ge=0, description="Give the steps after so many moves.")]
At = Annotated[int | None, Query(ge=0, description=m.AT)]
Undos = Annotated[int | None, Query(ge=0, description=m.UNDOS)]


def stateless_routes(service: Service, executor: BotExecutor) -> APIRouter:
    router = APIRouter(tags=["stateless"])

    @router.post("/move")
    async def move(request: m.MoveRequest) -> m.Advice:
        """A bot's move, from a whole position or the mover's view. The bot gets only the view."""
        return await executor.run(*service.work_for(request))

    router.get("/games")(service.games)
    router.get("/bots")(service.bots)
    router.post("/bots")(service.bots_for)
    router.post("/new")(service.new)
    router.post("/legal")(service.legal)
    router.post("/why-not")(service.why_not)
    router.post("/apply")(service.apply)

    @router.post("/frames")
    def frames(replay: m.ReplayRequest) -> m.Frames:
        """Every position of a replay, with its moves in words and what a network thought of them."""
        return frames_of(replay, partial(service.thought, replay.players))

    @router.post("/review")
    async def review_moves(request: m.ReviewRequest) -> m.Review:
        """What some of a replay's moves cost, as `rally review` gives it."""
        check_length(request.replay)
        judge = service.player((await run_in_threadpool(request.replay.game)).variant, request.bot)
        refuse_memory(judge.bot, f"bot: {request.bot}", "judge moves")
        moves = range(request.after + 1, request.after + request.count + 1)
        rows = await executor.wait_for(judge, partial(review, request.replay, judge, moves=moves))
        return m.Review(moves=[m.Verdict(**row) for row in rows])

    return router


async def _forbid_caching(response: Response) -> None:
    """A browser's Back would show a cached game, with a hand in it."""
    response.headers["Cache-Control"] = "no-store"


def table_routes(service: Service, executor: BotExecutor) -> APIRouter:
    router, store = (
        APIRouter(prefix="/tables", tags=["hosted games"], dependencies=[Depends(_forbid_caching)]),
        SessionStore(),
    )

    async def turn_at(
        hosted: HostedGame, bot: SeatedBot, game: Game
    ) -> tuple[list[str], list[Policy | None]]:
        before, turn = hosted.game, await executor.run(bot.player, partial(bot.turn, game))
        if hosted.game is not before:
            raise moved_on()
        return turn

    @router.post("", status_code=201)
    async def open_table(request: m.TableRequest) -> m.TableState:
        """Start a game that the server keeps. Whoever knows its id may act for its people."""
        variant = variant_of(request.game, {"players": len(request.seats), **request.rules})
        if variant.players != len(request.seats):
            raise RallyError(f"seats: there are {len(request.seats)}, for {variant.players} players")
        for name in request.seats:
            if name is not None:
                service.player(variant, name)
        seed, think = checked_seed(request.seed), partial(service.thought, request.seats)
        hosted = store.add(HostedGame(Game.deal(variant, seed), request.seats, think, seed))
        return hosted.state(hosted.viewer(None))

    @router.get("/{table_id}")
    async def look(table_id: str, seat: Seat = None, since: Since = None) -> m.TableState:
        """The table as a person sees it; all of it if only bots play."""
        hosted = store.find(table_id)
        viewer = hosted.viewer(seat)
        return await run_in_threadpool(copy.copy(hosted).state, viewer, since)

    @router.post("/{table_id}/play")
    async def play(table_id: str, request: m.PlayRequest) -> m.TableState:
        """Play actions for the person whose turn it is."""
        hosted = store.find(table_id)
        moves = hosted.game.moves
        at = len(moves) if request.at is None else request.at
        if hosted.is_past(at, request.undos):
            if moves[at : at + len(request.actions)] != request.actions:
                raise moved_on()
            return await look(table_id, hosted.after(at).to_move, at)
        hosted.check_persons_turn()
        viewer = hosted.viewer(None)
        hosted.play(request.actions)
        return hosted.state(viewer, at)

    @router.post("/{table_id}/bot-turn")
    async def bot_turn(table_id: str, seat: Seat = None, at: At = None, undos: Undos = None) -> m.TableState:
        """Let the bot that is to move play on, to the end of its turn or through a steal."""
        hosted = store.find(table_id)
        async with contextlib.nullcontext() if at is None else hosted.bot_lock:
            if hosted.is_past(at, undos):
                return await look(table_id, seat, at)
            if hosted.mover is None:
                raise HTTPException(409, "it is a person's turn")
            viewer, game = hosted.viewer(seat), hosted.game
            player, mover, played = service.player(game.variant, hosted.mover), game.to_move, len(game.moves)
            # A bot whose turn is not played has seen too much, so it is put back only afterwards.
            bot = hosted.bots.pop(mover, None) or SeatedBot(player, game, seat_seed(hosted.seed, 0, mover))
            hosted.play(*await turn_at(hosted, bot, game))
            hosted.bots[mover] = bot
        return hosted.state(viewer, played)

    @router.post("/{table_id}/undo")
    async def undo(table_id: str, at: At = None, undos: Undos = None) -> m.TableState:
        """Take back a person's last move, and the bots' replies. Among several people, only within a turn."""
        hosted = store.find(table_id)
        if at is None or at <= len(hosted.game.moves):  # or else it is a repeat
            if hosted.is_past(at, undos):
                raise moved_on()
            hosted.undo()
        return hosted.state(hosted.viewer(None))

    @router.post("/{table_id}/hint")
    async def hint(table_id: str, request: m.BotRequest, at: At = None, undos: Undos = None) -> m.Advice:
        """What a bot would do in the place of the person whose turn it is."""
        hosted = store.find(table_id)
        if hosted.is_past(at, undos):
            raise moved_on()
        hosted.check_persons_turn()
        game = for_person(hosted.game) if request.by_hand else hosted.game
        player = service.player(game.variant, request.bot)
        seed = seed_for(player, Question.at(game).view, request.seed)
        turn, _ = await turn_at(hosted, SeatedBot(player.for_one_request(request.nodes), game, seed), game)
        return m.Advice(action=turn[0], turn=turn, **await run_in_threadpool(opinion_at, game, player))

    @router.get("/{table_id}/replay")
    async def replay(table_id: str) -> Replay:
        """The record of a game that is over, or that only bots play."""
        return await run_in_threadpool(store.find(table_id).replay)

    @router.delete("/{table_id}", status_code=204)
    async def close_table(table_id: str) -> None:
        """Forget a game."""
        store.remove(table_id)

    return router
