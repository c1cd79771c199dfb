"""Loading a bot from its name or path."""

import math
import os
from collections.abc import Callable
from numbers import Real
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import Field

from rally_agents.bots.base import BaseBot, BatchBot, plays
from rally_agents.bots.credentials import redacted
from rally_agents.bots.errors import BotError
from rally_agents.bots.external.remote import CommandBot, HttpBot
from rally_agents.bots.external.user_bot import UserBot, load_user_bot
from rally_agents.bots.hub import downloaded, is_on_hub
from rally_agents.bots.moving import Mover
from rally_agents.bots.naming import (
    COMMAND_PREFIX,
    MODEL_PREFIX,
    URL_PREFIXES,
    WITHOUT,
    Spec,
    is_path,
    name_of,
    names_code,
    runs_code,
)
from rally_agents.bots.networks.botfile import RUN_BOT, RUN_ONNX_BOT, read_bot_file
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.bots.networks.recurrent import bot_class, refuse_memory
from rally_agents.bots.networks.sb3_zip import REPACK, SB3Bot, is_zip, read_sb3_zip
from rally_agents.bots.networks.shipped import Shipped, shipped_files
from rally_agents.bots.player import Player, bind
from rally_agents.bots.restricted import restricted
from rally_agents.bots.roster import BUILT_IN_PREFIX, built_in_bots, offer_of
from rally_agents.config import note_input_or_run
from rally_agents.imports import module_defines
from rally_agents.zoo import GameLike, load_engine
from rally_env import Variant, variant
from rally_env.core.chance import checked_seed
from rally_env.core.registry import BUILT_IN, DEFAULT_GAME, AnyGame, find_engine
from rally_env.support import schema
from rally_env.support.errors import did_you_mean
from rally_env.support.outputs import note_inputs

M = TypeVar("M", bound=schema.Model)


class NetworkOptions(schema.Model):
    temperature: Annotated[schema.Real, Field(ge=0)]


class SearchOptions(schema.Model):
    guide: str | None = None
    against: str | None = None
    nodes: Annotated[schema.Whole, Field(ge=1)] | None = None


def load_bot(
    name: str | os.PathLike[str],
    game: GameLike | None = None,
    seed: int | None = 0,
    temperature: float | None = None,
) -> Any:
    """Load a bot.

    Args:
        name: A built-in name, a bot file, a run's folder, an SB3 .zip, `module:Class`,
            `path/to/file.py:Class`, a URL, `cmd:…` or `llm:MODEL`. It may have a label and options, as in
            `mine=search,guide=runs/a,nodes=2000` or `ppo,without=play:nitro_3`.
        game: What `load_game` takes. Without one, a file plays its own game and a name plays Machbox.
        seed: Seeds the bot's own random choices.
        temperature: Above 0, a network samples its moves. By default its file or name decides.

    Returns:
        A bot. Its `move` takes a game, a batch or an environment, and its `choose` a position.

    Raises:
        BotError: There is no such bot, its file is damaged, or it plays another game.
    """
    if not isinstance(name, str | os.PathLike):
        raise BotError(f"a bot is named by a string or a path, not {name!r}")
    if not (temperature is None or (isinstance(temperature, Real) and 0 <= temperature < math.inf)):
        raise BotError(f"temperature must be a number from 0 up, not {temperature!r}")
    engine = load_engine(DEFAULT_GAME if game is None else game)
    rules = game if isinstance(game, Variant) else engine
    spec = Spec.read(name) if isinstance(name, str) else None
    without = spec.options.pop(WITHOUT, None) if spec else None
    bot = _named(spec, rules) if spec else _find(name, rules)
    if game is not None and isinstance(bot, BaseBot) and not plays(bot, engine):
        raise BotError(f"{name_of(name)} plays {bot.game}, not {engine.id}")
    if temperature is not None and isinstance(bot, NeuralBot):
        bot.temperature = float(temperature)
    elif temperature:
        raise BotError(f"temperature: {name_of(name)} is not a network")
    note_inputs(*(bot.words if isinstance(bot, CommandBot) else ()))  # and any module that it has imported
    seed = checked_seed(seed)
    if isinstance(bot, UserBot):  # whose `reset`, if there is one, is the user's own
        bot._seed = seed
    if without is not None:
        is_own = isinstance(bot, NeuralBot) and not isinstance(game, Variant)
        bot = restricted(bot, without, bot.trained_for if is_own else variant(rules))
    if hasattr(bot, "reset"):
        bot.reset(seed)
    return bot


def load_player(bot: Any, variant: Variant) -> Player:
    """Bind a bot to the rules that it is to play under.

    Args:
        bot: An object, or whatever `load_bot` takes.
        variant: From `rally_env.variant`, or that of a `Batch` or a `Game`.

    Returns:
        The player, which a `Runner` can seat.

    Raises:
        BotError: The bot cannot be loaded, or cannot play under these rules.
    """
    prefix = ""
    if isinstance(bot, str | os.PathLike):
        prefix, bot = f"{name_of(bot)}: ", load_bot(bot, variant)
    try:
        return bind(bot.bot if isinstance(bot, Player) else bot, variant)
    except BotError as error:
        raise BotError(f"{prefix}{error}") from None


def _named(spec: Spec, game: AnyGame) -> Any:
    if _is_language_model(spec):
        from rally_agents.bots.external.language_model import Endpoint, LanguageModel

        return LanguageModel(spec.bot.removeprefix(MODEL_PREFIX).strip(), _options(Endpoint, spec))
    bot = _find(spec.bot, game)
    if not spec.options:
        return bot
    if isinstance(bot, NeuralBot):
        bot.temperature = _options(NetworkOptions, spec).temperature
        return bot
    if not (isinstance(bot, BaseBot) and bot.nodes):
        raise BotError(
            f"{redacted(spec.bot)} takes no options but {WITHOUT}; "
            f"networks, search and {MODEL_PREFIX}MODEL have more"
        )
    options = _options(SearchOptions, spec)
    guide = None if options.guide is None or runs_code(options.guide) else _find(options.guide, game)
    if options.guide is not None and not (isinstance(guide, NeuralBot) and plays(guide, find_engine(game))):
        raise BotError(
            f"{spec.bot}: guide: {redacted(options.guide)} is not a network for {find_engine(game).name}"
        )
    refuse_memory(guide, f"{spec.bot}: guide: {options.guide}", "guide a search")
    make: Any = type(bot)
    if options.against is None:
        return make(guide, options.nodes or bot.nodes)
    if not bot.can_foresee:
        raise BotError(
            f"{spec.bot}: against: {find_engine(game).name}'s search does not play its rivals' moves"
        )
    rival = _find(options.against, game)
    refuse_memory(rival, f"{spec.bot}: against: {redacted(options.against)}", "be foreseen by a search")
    return make(guide, options.nodes or bot.nodes, rival)


def _options(model: type[M], spec: Spec) -> M:
    try:
        return model.read(spec.options, BotError)
    except BotError as error:
        raise BotError(f"{spec.bot}: {error}") from None


def _is_language_model(spec: Spec) -> bool:
    """`llm:Name` without options is a user's class if a module called `llm` defines that name."""
    if not spec.bot.startswith(MODEL_PREFIX) or is_path(spec.bot):
        return False
    module, _, attribute = spec.bot.partition(":")
    return bool(spec.options) or not module_defines(module, attribute)


def _from_sb3(path: Path, game: AnyGame) -> BatchBot:
    tables = [variant(each) for each in (game, *BUILT_IN)]
    model = read_sb3_zip(path, tables)
    if not model.is_continuous:
        return SB3Bot(model, tables)
    return next(make for game in BUILT_IN if (make := offer_of(game).continuous))(model.network)


def _from_bot_file(path: Path) -> NeuralBot:
    file = read_bot_file(path)
    return bot_class(file.network).of_file(file)


def _bot_file(path: Path) -> Path | None:
    """Return the file itself, the bot in a run's folder, or the .zip that SB3's `save` makes of this name."""
    return next(
        filter(os.path.isfile, (path, path / RUN_BOT, path / RUN_ONNX_BOT, Path(f"{path}.zip"))), None
    )


def _file_of(path: Path) -> Path | None:
    """Like `_bot_file`, but a folder that holds no bot is an error."""
    file = _bot_file(path)
    if file is None and os.path.isfile(path / "policy.pth"):  # noqa: PTH113 (this one never raises)
        raise BotError(f"{path} is an SB3 model that has been unpacked: {REPACK}")
    if file is None and os.path.isdir(path):  # noqa: PTH112
        raise BotError(f"{path} is not a run's folder: it holds no {RUN_BOT} or {RUN_ONNX_BOT}")
    return file


def _built_in(name: str, known: dict[str, Callable[[], Any]]) -> Any:
    """The built-in bot or shipped network of this name, if any. A bot file of the same name is a clash."""
    plain = name.strip().lower().removeprefix(BUILT_IN_PREFIX)
    if plain not in known and plain not in shipped_files():
        return None
    if _bot_file(Path(name)):
        raise BotError(
            f"{name} is both built in and a bot in this folder: write {BUILT_IN_PREFIX}{plain} or ./{name}"
        )
    bot = known[plain]() if plain in known else Shipped(plain)
    return bot if isinstance(bot, Mover) else UserBot(bot)


def _find(name: str | os.PathLike[str], game: AnyGame) -> Any:
    known = built_in_bots(game)
    if isinstance(name, str) and (bot := _built_in(name, known)):
        return bot
    if isinstance(name, str) and is_on_hub(name):
        return _from_bot_file(downloaded(name))
    if isinstance(name, str) and name.lower().startswith(URL_PREFIXES):
        return HttpBot(name)
    if isinstance(name, str) and name.startswith(COMMAND_PREFIX):
        return CommandBot(name.removeprefix(COMMAND_PREFIX))
    if name and (file := _file_of(Path(os.path.expanduser(name)))):  # noqa: PTH111 (this one never raises)
        note_input_or_run(file)
        return _from_sb3(file, game) if is_zip(file) else _from_bot_file(file)
    if isinstance(name, str) and names_code(name) and runs_code(name):
        return load_user_bot(name)
    raise BotError(
        f"there is no bot or file {redacted(str(name))!r}{did_you_mean(name, known)}; "
        f"give {', '.join(known)}, a bot file, a run's folder, an SB3 .zip, module:Class, "
        "file.py:Class, hf://user/repo, a URL, cmd:… or llm:MODEL"
    )
