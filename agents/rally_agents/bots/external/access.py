"""Which host or program gets each password, key and token."""

import os
import re
from urllib.parse import urlsplit

from rally_agents.bots.credentials import REDACTED, is_secret_name, redacted
from rally_agents.bots.errors import BotError

TOKEN = "RALLY_BOT_TOKEN"
OPENAI_KEY, OPENAI_URL = "OPENAI_API_KEY", "OPENAI_BASE_URL"


def refuse_redacted(name: str) -> None:
    """Refuse a name that was read back from a file, since that bot would only be turned away and forfeit."""
    if REDACTED in name:
        raise BotError(f"{redacted(name)} was stored without its password or key: name it in full")


def is_whole_url(url: str) -> bool:
    """Whether it is an HTTP URL with a host, in which any port is a number."""
    try:
        scheme, host, _ = _origin(url)
    except ValueError:
        return False
    return scheme in ("http", "https") and bool(host) and url.isprintable() and " " not in url


def token_variable(url: str) -> str:
    """Return the name of the environment variable for a host's token: its port's own, if that is set.

    A hyphen is doubled, so that `bots-example.org` does not get the token of `bots.example.org`.
    """
    _, host, port = _origin(url)
    of_host = f"{TOKEN}_{re.sub('[.:]', '_', host.replace('-', '__')).upper()}"
    return of_port if (of_port := f"{of_host}_{port}") in os.environ else of_host


def is_openai_host(url: str) -> bool:
    """Whether this is the host that the `OPENAI_…` variables are for."""
    home = os.environ.get(OPENAI_URL, "").strip() or "https://api.openai.com"
    return is_whole_url(home) and _origin(home) == _origin(url)


def read_token(variable: str) -> str:
    """Return the token in an environment variable, or "". Read it at each use, so that no copy holds it."""
    token = os.environ.get(variable, "").strip()
    if not (token.isascii() and token.isprintable()):
        raise BotError(f"{variable} should hold one line of ASCII")
    return token


def environment_without_secrets() -> dict[str, str]:
    """Return the environment for someone else's program."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not (is_secret_name(name) or name.startswith((TOKEN, "OPENAI_")))
    }
    if url := os.environ.get(OPENAI_URL):  # without it, a key that it is handed would go to OpenAI
        kept[OPENAI_URL] = redacted(url)
    return kept


def _origin(url: str) -> tuple[str, str, int]:
    """Return a URL's scheme, its host in ASCII, and its port."""
    parts = urlsplit(url)
    port = (443 if parts.scheme == "https" else 80) if parts.port is None else parts.port
    return parts.scheme, (parts.hostname or "").encode("idna").decode(), port
