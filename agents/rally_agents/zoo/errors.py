"""Telling an exception in a user's environment from a fault of ours."""

import contextlib
import traceback
from collections.abc import Iterator
from pathlib import Path

from rally_env.support.errors import InvalidGame

_OUR_FOLDER = Path(__file__).parents[1]


class GameCrash(InvalidGame):
    """An environment has raised an exception."""

    traceback = ""
    """That exception as Python prints it, from the environment's own code on. It survives pickling."""


class Unusable(InvalidGame):
    """An environment does what PettingZoo's API forbids, or what cannot be trained on."""


@contextlib.contextmanager
def running(game: str) -> Iterator[None]:
    """Name the game in any error that calls of its environment lead to."""
    try:
        yield
    except Unusable as error:
        raise InvalidGame(f"{game}: {error}") from None
    except Exception as error:
        crash = GameCrash(f"{game} raised {type(error).__name__}: {error}")
        report = traceback.TracebackException.from_exception(error)
        report.stack[:] = [frame for frame in report.stack if not _is_plumbing(frame.filename)]
        crash.traceback = "".join(report.format())
        raise crash from error


def _is_plumbing(file: str) -> bool:
    return file == contextlib.__file__ or file.startswith("<frozen") or _OUR_FOLDER in Path(file).parents
