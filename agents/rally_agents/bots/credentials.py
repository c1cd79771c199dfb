"""Passwords, keys and tokens: telling them from other text, and keeping them out of what we write."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

REDACTED = "REDACTED"

_SECRET_NAME = re.compile(
    r"(?:(?:_|api|app|access|auth|private|secret)(?<!cache_)key|(?<!os_)token|secret|password|passwd|passphrase"
    r"|_credentials?|_auth|_authorization|_bearer|_jwt|_pass|_pw|_sig|_signature)_?\d*$"
)
"""The endings of a secret's name, in snake case. A `prompt_cache_key` or an `eos_token` is no secret."""
_SECRET_IN_QUERY = {"code", "pwd", "session", "sessionid", "session_id", "sid", "ticket"}
_END = r"""(?=,[\w-]+=|['"]*(?:\s|$))"""
"""Where a value ends: at the next option of a bot's name, or with the word."""
_VALUE = rf"""(?P<value>'[^']*'|"[^"]*"|\S+?{_END})"""
_IN_QUERY = rf"[?&#](?P<name>[\w.%\[\]-]+)=(?P<value>[^&\s]+?)(?:&|{_END})"
_AS_FLAG = rf"(?<![\w-])--?(?!no-)(?P<name>\w[\w-]*)(?:=|\s+(?!-)){_VALUE}"
_AS_SETTING = rf"(?<![\w/?&#-])(?!key=)(?P<name>\w[\w-]*)=(?!\$\w+\s){_VALUE}"
_IN_JSON = r'"(?P<name>[\w-]+)":\s*"(?P<value>[^"]+)"'
_AS_HEADER = r"""['"](?P<name>[\w-]+):\s*(?:Bearer |Basic )?(?P<value>[^\s'"]+)"""
_USER_INFO = re.compile(r"(?<!\b[hH][fF])://([^\s/?#@:]*:(?!\d*[/?#,])[^\s@]*|[^\s/?#]*?)((?:@[^\s/?#@]*)*)@")
"""A password may hold `@`, and even `/`, `?` or `#`, which make the URL invalid but the secret no less so."""
_URL = re.compile(r"""(?<!\b[hH][fF])://[^\s/?]*(?P<path>[^\s?'"]*)(?P<query>[^\s'"]*)""")
"""Both leave out `hf://`, whose `@` and digits are a commit's."""
_SEGMENT = re.compile(r"[\w.~%+:-]+")
_PARAMETER = re.compile(rf"[?&](?!bot=|api-version=)(?:[^=&]*=(?=[^=&]))?([^&]*?)(?=&|{_END})")
_HARMLESS = re.compile(rf"\d{{0,3}}(\.\d+)?|true|false|{REDACTED}.*")
"""A key may go by any name in a query, so only these values are shown there."""
_RANDOM = re.compile(r"(?=[^\W_]*\d)[^\W_]{20}|[\da-f]{8}(-[\da-f]{4}){3}", re.IGNORECASE)


def is_secret_name(name: str) -> bool:
    """Whether a variable, flag or parameter is named as keys, tokens and passwords are."""
    words = re.sub(r"\W+|(?<=[a-z])(?=[A-Z])", "_", name).strip("_")
    return bool(_SECRET_NAME.search(f"_{words.lower()}"))


def redacted(text: str) -> str:
    """Return a URL, a command or a bot's name with `REDACTED` in place of each secret. All else is kept.

    A part of a URL that only may be a key also gets a short digest, since it may tell two bots apart.
    """
    kept, end = "", 0
    for start, stop, stand_in in sorted(_secret_spans(text), key=lambda span: (span[0], -span[1])):
        kept += text[end:start] + stand_in if start >= end else ""
        end = max(end, stop)
    return kept + text[end:]


def secrets_in(text: str) -> set[str]:
    """Return what `redacted` hides, in the forms in which a server or a program may quote it."""
    found = {text[start:stop].strip("'\"") for start, stop, _ in _secret_spans(text)}
    found |= {part for each in found for part in each.split(":", 1)[1:]}  # a password without its user
    return found | set(map(unquote, found))


def masked(text: str, secrets: Iterable[str], shortest: int = 1) -> str:
    """Return someone else's text without these secrets."""
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, "…") if len(secret) >= shortest else text
    return text


def _secret_spans(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield where each secret starts and stops, and what stands in for it."""
    for found in _USER_INFO.finditer(text):
        yield found.start(1), found.end(2), REDACTED
    for pattern in (_IN_QUERY, _AS_FLAG, _AS_SETTING, _IN_JSON, _AS_HEADER):
        for found in re.finditer(f"(?={pattern})", text):  # as a lookahead, it also looks inside each value
            name = found["name"]
            if is_secret_name(name) or (pattern is _IN_QUERY and name.lower() in _SECRET_IN_QUERY):
                yield *found.span("value"), REDACTED
    for url in _URL.finditer(_USER_INFO.sub(lambda found: "://".ljust(len(found[0]), "_"), text)):
        spans = [
            each.span() for each in _SEGMENT.finditer(text, *url.span("path")) if _RANDOM.search(each[0])
        ]
        values = _PARAMETER.finditer(text, *url.span("query"))
        spans += [each.span(1) for each in values if not _HARMLESS.fullmatch(each[1])]
        for start, stop in spans:
            yield start, stop, f"{REDACTED}-{hashlib.sha256(text[start:stop].encode()).hexdigest()[:6]}"
