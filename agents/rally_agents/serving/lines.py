"""The service as JSON lines: one answer for each request, in order."""

import json
from typing import IO, Any

from rally_agents.serving.advice import BotFailure
from rally_agents.serving.messages import MAX_BODY_BYTES
from rally_agents.serving.service import Service
from rally_env import RallyError
from rally_env.support.files import parse_json

_ROUTES = ("move", "new", "legal", "why-not", "apply", "games", "bots")
"""Each is a method of `Service`. As in FastAPI, the type of its `request` reads what was sent."""


def answer_lines(service: Service, requests: IO[bytes], answers: IO[str]) -> None:
    while line := requests.readline(MAX_BODY_BYTES + 1):
        rest = line
        while len(rest) > MAX_BODY_BYTES and not rest.endswith(b"\n"):
            rest = requests.readline(MAX_BODY_BYTES + 1)
        if line.strip():
            print(json.dumps(_answer(service, line)), file=answers, flush=True)


def _answer(service: Service, line: bytes) -> dict[str, Any]:
    echo = {}
    try:
        request = _parsed(line)
        echo = {"id": _echoable(request.pop("id"))} if "id" in request else {}
        route = request.pop("route", "move")
        if route not in _ROUTES:
            raise RallyError(f"route: should be one of {', '.join(_ROUTES)}, not {route!r:.60}")
        handle = getattr(service, route.replace("-", "_"))
        model = handle.__annotations__.get("request")
        return echo | (handle(model.read(request)).model_dump() if model else handle())
    except (RallyError, BotFailure) as error:
        return echo | {"error": str(error)}


def _echoable(request_id: Any) -> Any:
    try:
        json.dumps([[request_id]], allow_nan=False)
    except (ValueError, RecursionError):
        raise RallyError(
            "id: cannot be echoed as JSON: it holds NaN or infinity, or is nested too deeply"
        ) from None
    return request_id


def _parsed(line: bytes) -> dict[str, Any]:
    if len(line) > MAX_BODY_BYTES:
        raise RallyError(f"a line may hold at most {MAX_BODY_BYTES:,} bytes")
    request = parse_json(line)
    if not isinstance(request, dict):
        raise RallyError("a request is a JSON object")
    return request
