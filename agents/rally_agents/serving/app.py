"""The HTTP server."""

import asyncio
import contextlib
import ipaddress
import json
import os
import secrets
import socket
from collections.abc import AsyncIterator, Collection, Sequence
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from threadpoolctl import threadpool_limits

import rally_env
from rally_agents.bots.errors import BotError
from rally_agents.bots.roster import built_in_bots, offer_of
from rally_agents.page import page_files
from rally_agents.serving.advice import BotFailure
from rally_agents.serving.executor import BotExecutor
from rally_agents.serving.guard import Guard
from rally_agents.serving.messages import MoveRequest, Problem
from rally_agents.serving.routes import stateless_routes, table_routes
from rally_agents.serving.service import Service, standing
from rally_env import GAMES, RallyError
from rally_env.core.registry import BUILT_IN, find_engine
from rally_env.support.checks import checked_count
from rally_env.support.schema import describe_fault

_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html"}
"""Not from `mimetypes`, which reads Windows' registry: a browser refuses a script of the wrong type."""


def create_app(
    service: Service | None = None,
    *,
    token: str | None = None,
    origins: Sequence[str] = (),
    hosts: Collection[str] | None = None,
    search_workers: int = 1,
) -> FastAPI:
    """The server, to run or to mount in another.

    Args:
        service: Holds the bots; by default the built-in ones.
        token: The bearer token that `/v1` requires; by default that in `RALLY_TOKEN`, if it is set.
        origins: Other sites whose pages may call it.
        hosts: With these, it answers to no other name.
        search_workers: Processes for the searches.

    Returns:
        An ASGI application.
    """
    service, executor = service or Service(), BotExecutor(checked_count("search_workers", search_workers))
    token = _checked_token(token)

    @contextlib.asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with threadpool_limits(1, "blas"), contextlib.closing(executor):
            await _warm_up(service, executor)
            yield

    app = FastAPIOffline(
        title="rally-env",
        version=rally_env.__version__,
        description="Bots for Machbox Rally and Rabbit Rally. A 4xx has an `error` that names the cause.",
        lifespan=lifespan,
        redoc_url=None,
    )
    shared: dict[str, Any] = {"prefix": "/v1", "responses": {"4XX": {"model": Problem}}}
    if token:  # only for the docs: the guard checks it
        shared["dependencies"] = [Depends(HTTPBearer(auto_error=False))]
    app.include_router(stateless_routes(service, executor), **shared)
    app.include_router(table_routes(service, executor), **shared)
    _add_page(app)
    for failure in (RallyError, BotFailure, RequestValidationError, HTTPException):
        app.add_exception_handler(failure, _explain)
    app.add_middleware(Guard, token=token, hosts=hosts)
    if origins:
        app.add_middleware(CORSMiddleware, allow_origins=origins, allow_methods=["*"], allow_headers=["*"])
    return app


def serve(service: Service, host: str, port: int, token: str | None, is_public: bool, **options: Any) -> None:
    """Run the server.

    On loopback it answers only to loopback names, which prevents DNS rebinding. Anywhere else it makes up a
    token if it has none, unless it `is_public`.
    """
    token, listener = _checked_token(token), _bound(host, port)
    address, port = listener.getsockname()[:2]
    is_local = ipaddress.ip_address(address).is_loopback
    hosts = dict.fromkeys(["localhost", "127.0.0.1", "::1", host]) if is_local else None
    url, fragment = f"http://{f'[{host}]' if ':' in host else host}:{port}", ""
    if not (is_local or token or is_public):
        token = secrets.token_urlsafe()
        fragment = f"#token={token}"

    class Server(uvicorn.Server):
        async def startup(self, sockets: Any = None) -> None:
            await super().startup(sockets)
            print(f"Play at {url}/{fragment} and read the API at {url}/docs. Ctrl-C stops.", flush=True)

    with listener, contextlib.suppress(KeyboardInterrupt):
        app = create_app(service, token=token, hosts=hosts, **options)
        Server(uvicorn.Config(app, log_level="warning")).run([listener])


def _checked_token(token: str | None) -> str | None:
    given = (os.environ.get("RALLY_TOKEN") or None) if token is None else token
    if given is not None and not given.strip():
        raise RallyError("token: is empty, which would let everyone in; give one, or leave it out")
    return given and given.strip()  # a header cannot end in a space


def _add_page(app: FastAPI) -> None:
    files = page_files({game: board for game in BUILT_IN if (board := offer_of(game).port.board)})

    async def send_file(request: Request) -> Response:
        if (name := request.path_params.get("name", "index.html")) not in files:
            raise HTTPException(404)
        return Response(files[name], media_type=_MEDIA_TYPES[Path(name).suffix])

    for route in ("/", "/page/{name:path}"):
        app.add_route(route, send_file, include_in_schema=False)


def _bound(host: str, port: int) -> socket.socket:
    """A socket that is bound but not yet listening, so that a port in use is reported before the warm-up."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name != "nt")
        listener.bind(address)
    except (OSError, UnicodeError) as error:
        raise RallyError(f"cannot listen on {host}, port {port}: {error}") from None
    return listener


async def _warm_up(service: Service, executor: BotExecutor) -> None:
    """Compile and start the workers now, or the first requests would hold up all others."""
    searches = []
    for game in GAMES:
        find_engine(game).warm_up()
        dealt, known = rally_env.new_game(game), built_in_bots(game)
        service.move(MoveRequest(position=dealt.position(), bot="ppo" if "ppo" in known else "random"))
        standing(dealt, dealt.play(dealt.legal_actions()[0]))
        with contextlib.suppress(BotError):  # the game cannot be determinized
            work = service.work_for(MoveRequest(position=dealt.position(), bot="search"))
            searches.append(executor.run(*work))
    await asyncio.gather(*searches)


def _explain(request: Request, error: Exception) -> Response:
    status, message, headers = 424 if isinstance(error, BotFailure) else 422, str(error), None
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        message = describe_fault({**fault, "loc": fault["loc"][1:] or fault["loc"]})
        if fault["type"] == "json_invalid" or isinstance(fault.get("input"), bytes):
            message = "body: should be JSON, sent as application/json"
    elif isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers
    return Response(json.dumps({"error": message}), status, headers, "application/json")
