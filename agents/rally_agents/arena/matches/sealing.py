"""The secrets of a sealed match. Each is a one-way hash, so none tells anything of another."""

import contextlib
import hashlib
import hmac
import secrets
from pathlib import Path

import platformdirs

from rally_env import RallyError

GUESSABLE = 2**40
"""A seed under this could be found by trying them all."""


def deal_seed(secret: int, deal: int) -> int:
    return int.from_bytes(hashlib.sha256(f"deal {deal} of {secret}".encode()).digest()[:8])


def seal_of(secret: int) -> str:
    """By which a log knows its match's seed again."""
    return hashlib.sha256(f"seal of {secret}".encode()).hexdigest()[:32]


def secret_for(salt: str) -> int:
    """A logged match's seed, from the log's salt and the user's key, so that it need not be stored."""
    return int.from_bytes(hmac.digest(_users_key(), salt.encode(), "sha256")[:8])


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
        return file.read_bytes()[:64]  # of two that were made at once, both take the first
    except OSError as error:
        raise RallyError(f"a sealed match with a log needs the key in {file}: {error.strerror}") from None
