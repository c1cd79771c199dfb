"""Writing games as chats, on which a language model can be fine-tuned."""

import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from rally_agents.bots.external.prompts import Message, Prompter
from rally_agents.bots.single import History
from rally_agents.collecting.playing import Played, Source
from rally_env import Game, RallyError, Variant
from rally_env.support.file_kinds import Kind
from rally_env.support.files import appending
from rally_env.support.outputs import check_outputs


def write_chats(source: Source, path: Path, prompter: Prompter) -> int:
    """Write a line of JSON for each decision, a whole game at a time. Returns the number of lines."""
    check_outputs(path, kind=Kind.CHATS)
    if path.is_file() and path.stat().st_size:
        raise RallyError(f"{path} is not empty: remove it, or write elsewhere")
    written = 0
    with appending(path) as append:
        for played in chain.from_iterable(source.blocks):
            chats = _chats(source.variant, played, prompter)
            lines = [json.dumps({"messages": chat}) + "\n" for chat in chats]
            append("".join(lines))
            written += len(lines)
    return written


def _chats(variant: Variant, played: Played, prompter: Prompter) -> Iterator[list[Message]]:
    """What an `llm:` player would have been asked at each decision, with the bot's move as the reply."""
    game = Game.deal(variant, *played.deal)
    history = History(game)
    for number, move in enumerate(variant.action_names[action] for action in played.moves):
        if number >= played.opening and game.to_move in played.bots and len(game.legal_actions()) > 1:
            sentences = history.sentences(game) if prompter.history else ()
            question = prompter.messages(game.position(game.to_move), sentences)
            yield [*question, {"role": "assistant", "content": prompter.reply(move)}]
        game.play(move)
