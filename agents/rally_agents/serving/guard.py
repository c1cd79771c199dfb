"""What a request must pass before any route sees it."""

import secrets
from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rally_agents.serving.hosting import Refusal
from rally_agents.serving.messages import MAX_BODY_BYTES


class Guard:
    """Checks the host's name, the bearer token and the body's size. The page and the docs need no token."""

    def __init__(self, app: ASGIApp, token: str | None, hosts: Collection[str] | None) -> None:
        self.app, self.token, self.hosts = app, token, hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        try:
            self._check(_route_of(scope), Headers(scope=scope))
            unread = [await _whole_body(receive)]
        except Refusal as refusal:
            headers = {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else None
            return await JSONResponse({"error": str(refusal)}, refusal.status, headers)(scope, receive, send)

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return await self.app(scope, replay, send)

    def _check(self, path: str, headers: Headers) -> None:
        if self.hosts is not None and _host_name(headers.get("host", "")) not in self.hosts:
            raise Refusal(400, f"Host: this server answers only to {', '.join(self.hosts)}")
        scheme, _, token = headers.get("authorization", "").partition(" ")
        is_known = scheme.lower() == "bearer" and secrets.compare_digest(
            token.encode(), (self.token or "").encode()
        )
        if self.token and path.startswith("/v1") and not is_known:
            raise Refusal(401, "Authorization: this server needs its bearer token")


def _route_of(scope: Scope) -> str:
    """The path as the router takes it: without the prefix that the app is mounted or proxied under."""
    path, root = scope["path"], scope.get("root_path", "")
    return path.removeprefix(root) if path.startswith(f"{root}/") else path


def _host_name(header: str) -> str | None:
    try:
        return urlsplit(f"//{header}").hostname
    except ValueError:
        return None


async def _whole_body(receive: Receive) -> Message:
    body = bytearray()
    while (message := await receive())["type"] == "http.request":
        body += message.get("body", b"")
        if len(body) > MAX_BODY_BYTES:
            raise Refusal(413, f"a request's body may be at most {MAX_BODY_BYTES:,} bytes")
        if not message.get("more_body"):
            return {"type": "http.request", "body": bytes(body)}
    return message
