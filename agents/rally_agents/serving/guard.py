"""What a request must pass before any route sees it."""

import secrets
from collections.abc import Collection
from urllib.parse import unquote_to_bytes, urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rally_agents.serving.messages import MAX_BODY_BYTES


class Guard:
    """Checks the host's name, the bearer token and the body's size. The page and the docs need no token."""

    def __init__(self, app: ASGIApp, token: str | None, hosts: Collection[str] | None) -> None:
        self.app, self.token, self.hosts = app, token, hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self.app)(scope, _limited(receive), send)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        if self.hosts is not None and _host_name(headers.get("host", "")) not in self.hosts:
            return JSONResponse({"error": f"Host: this server answers only to {', '.join(self.hosts)}"}, 400)
        if not (self.token and _route_of(scope).startswith("/v1")):
            return None
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and _spells(token.strip(" "), self.token):
            return None
        problem = {"error": "Authorization: this server needs its bearer token"}
        return JSONResponse(problem, 401, {"WWW-Authenticate": "Bearer"})


def _spells(header: str, token: str) -> bool:
    """HTTP has no one way to send a letter beyond ASCII: clients use UTF-8, Latin-1 or percent signs."""
    sent, wanted = header.encode("latin-1"), token.encode(errors="surrogateescape")
    return any(
        secrets.compare_digest(each, wanted) for each in (sent, header.encode(), unquote_to_bytes(sent))
    )


def _route_of(scope: Scope) -> str:
    """The path as the router takes it: without the prefix that the app is mounted or proxied under."""
    path, root = scope["path"], scope.get("root_path", "")
    return path.removeprefix(root) if path.startswith(f"{root}/") else path


def _host_name(header: str) -> str | None:
    try:
        return urlsplit(f"//{header}").hostname
    except ValueError:
        return None


def _limited(receive: Receive) -> Receive:
    """Starlette's own limit answers in plain text, and so without an `error`."""
    size = 0

    async def counted() -> Message:
        nonlocal size
        message = await receive()
        if (size := size + len(message.get("body", b""))) > MAX_BODY_BYTES:
            raise HTTPException(413, f"a request's body may be at most {MAX_BODY_BYTES:,} bytes")
        return message

    return counted
