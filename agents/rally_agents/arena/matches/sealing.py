"""The secret seeds of a sealed match. Each is a one-way hash, so knowing one reveals no other."""

import contextlib
import hashlib
import hmac
import secrets
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import platformdirs

from rally_agents.bots.identity import is_remote
from rally_env import RallyError

GUESSABLE = 2**40
"""A seed below this could be found by trying them all."""
EXACT_IN_JSON = 2**53
"""JavaScript and jq round whole numbers from here up, so the seeds that we draw stay below it."""


def usual_seed(seed: int, bots: Iterable[Any]) -> int | None:
    """Return a seed that our own code fixes, or None for secret deals if a command or a URL plays."""
    return None if any(map(is_remote, bots)) else seed


def new_seed() -> int:
    return GUESSABLE + secrets.randbelow(EXACT_IN_JSON - GUESSABLE)


def new_salt() -> str:
    """Draw a salt for a log. About one in 2,000 gives a seed that is small enough for JSON."""
    key = _users_key()
    salts = iter(lambda: secrets.token_hex(16), "")
    return next(salt for salt in salts if GUESSABLE <= _secret(key, salt) < EXACT_IN_JSON)


def deal_seed(secret: int, deal: int) -> int:
    return int.from_bytes(hashlib.sha256(f"deal {deal} of {secret}".encode()).digest()[:8])


def seal_of(secret: int) -> str:
    """Return a digest by which a log recognises its match's seed without storing it."""
    return hashlib.sha256(f"seal of {secret}".encode()).hexdigest()[:32]


def secret_for(salt: str) -> int:
    """Derive a logged match's seed from the log's salt and the user's key, so that it need not be stored."""
    return _secret(_users_key(), salt)


def signature_of(text: str) -> str:
    """Return a digest that only this user can make."""
    return seal_of(secret_for(f"signed {text}"))


def _secret(key: bytes, salt: str) -> int:
    return int.from_bytes(hmac.digest(key, salt.encode(), "sha256")[:8])


def key_file() -> Path:
    return platformdirs.user_state_path("rally-env") / "sealing.key"


def _users_key() -> bytes:
    file = key_file()
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileExistsError):
            file.touch(0o600, exist_ok=False)
        if not file.stat().st_size:
            with file.open("a") as new:
                new.write(secrets.token_hex(32))
        return file.read_bytes()[:64]  # if two processes wrote a key at once, both use the first
    except OSError as error:
        raise RallyError(f"a sealed match with a log needs the key in {file}: {error.strerror}") from None
