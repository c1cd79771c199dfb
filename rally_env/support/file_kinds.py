"""Telling from its first bytes what a file holds, so that no output replaces one of another kind."""

import re
from enum import Enum

HEAD_BYTES = 2**16
_IN_JSON = rb"\A\W{0,8}{.*"


class Kind(Enum):
    """What a file holds: its name in messages, and a pattern that finds it. The first that matches counts."""

    LOG = "a match's log", _IN_JSON + rb'"log_version":'
    TRANSCRIPTS = "transcripts", _IN_JSON + rb'"transcript_version":'
    LADDER = "a ladder", _IN_JSON + rb'"rally-ladder"'
    REPLAY = "a replay", _IN_JSON + rb'"rally-replay"'
    STUDY = "a playtest's study", _IN_JSON + rb'"rally-study"'
    CHATS = "chats", rb'\A\W{0,8}{\s*"(messages|prompt)":'
    NETWORK = "a network", rb'\A.{1,8}{"(__metadata__":|[^"]+":{"dtype":)|\A\x08[\x03-\x1f][\x12:]'
    ARCHIVE = "a checkpoint or an archive", rb"\APK\x03\x04|\A\x80[\x04\x05]\x95"
    DATASET = "a part of a dataset", rb"\AARROW1|\A\x89HDF|" + _IN_JSON + rb'"total_steps":'
    RUN = "a part of a run", rb'\Asteps,|\A.{,40}brain\.Event|\A{\s*"format_version": \d+,\s*"python":'
    CONFIG = "a config", rb'(\A|\n)game = "'
    JSON = "a report in JSON", rb'\A(\[\s+)?{\r?\n +"'
    CSV = "a report in CSV", rb"\A\w+,\w+,\w+,"
    HTML = "a web page", rb"\A(?i:<!doctype html)"
    OTHER = "something else", b""

    def __init__(self, words: str, pattern: bytes) -> None:
        self.words, self.pattern = words, pattern

    @classmethod
    def of(cls, content: bytes) -> "Kind":
        head = content[:HEAD_BYTES].replace(b"\0", b"")  # so that text in UTF-16 is known too
        return next(kind for kind in cls if re.search(kind.pattern, head, re.DOTALL))
