"""`rally play`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from rally_agents.bots.base import seat_seed
from rally_agents.bots.errors import blamed_on
from rally_agents.bots.kernels import NOBODY
from rally_agents.bots.loading import load_player
from rally_agents.bots.roster import default_opponent
from rally_agents.bots.runner import Runner
from rally_agents.bots.single import SingleGame
from rally_agents.cli.options import ConfigFile, GameName, Players, Rules, gather_config, variant_in
from rally_agents.config import Config
from rally_env import Game, RallyError, Replay, Variant
from rally_env.core.chance import checked_seed
from rally_env.core.parts import Presentation
from rally_env.support.errors import did_you_mean
from rally_env.support.file_kinds import Kind
from rally_env.support.outputs import check_outputs
from rally_env.support.text import printable

_QUIT = ("quit", "exit", "q")


def play(
    game: GameName,
    against: Annotated[
        list[str] | None, typer.Option(help="One bot for all other seats, or one for each.")
    ] = None,
    seat: Annotated[int, typer.Option(help="Your seat; seat 0 starts.")] = 0,
    config: ConfigFile = None,
    players: Players = None,
    rule: Rules = None,
    seed: Annotated[int | None, typer.Option(help="The deal; by default a random one.")] = None,
    record: Annotated[Path | None, typer.Option(help="Keep a replay in this file.")] = None,
) -> None:
    """Play in the terminal, by default against greedy. Machbox's house rule `recovery` is on."""
    against, seed = against or [default_opponent(game)], checked_seed(seed)
    players = players or (len(against) + 1 if len(against) > 1 else None)
    variant = _with_house_rules(gather_config(game, config, players, rule))
    variant.engine.check_compiled("playing in the terminal")
    dealt = SingleGame(Game.deal(variant, seed))
    rivals = dealt.variant.players - 1
    names = against * rivals if len(against) == 1 else against.copy()
    if len(names) != rivals:
        raise RallyError(f"--against: give one bot, or one for each of the {rivals} other seats")
    dealt.game.render(seat)  # refuses a seat that does not exist
    runner = Runner(dealt, [load_player(name, dealt.variant) for name in names], dealt.history)
    holders = [*range(seat), NOBODY, *range(seat, rivals)]
    runner.seat(0, holders, [seat_seed(seed, 0, each) for each in range(rivals + 1)])
    names.insert(seat, "you")
    check_outputs(record, kind=Kind.REPLAY)
    try:
        _play_out(dealt.game, seat, runner, names)
    finally:
        if record and dealt.game.moves:
            Replay.of(dealt.game, names).save(record)
    if record and not dealt.game.moves:
        raise RallyError(f"no move was made, so {record} was not written")


def _with_house_rules(recipe: Config) -> Variant:
    """Turn on the house rules that the person has not mentioned, and say so."""
    plain = variant_in(recipe)
    unasked = {name: value for name, value in plain.engine.house_rules.items() if name not in recipe.rules}
    for name, value in unasked.items():
        print(
            f"Playing with the house rule {name}={json.dumps(value)}. "
            f"For the rulebook's game, add --rule {name}={json.dumps(plain.rules[name])}."
        )
    return plain.engine.variant(recipe.rules | unasked)


def _play_out(game: Game, seat: int, runner: Runner, names: list[str]) -> None:
    while not game.is_over:
        mover = game.to_move
        with blamed_on(f"the bot in seat {mover}"):
            has_moved = runner.step()
        if not has_moved:
            if (action := _ask(game)) is None:
                print("You left the game.")
                return
            game.play(action)
        outcome = game.history()[-1]
        words = (outcome.seen_by(seat) if outcome.is_secret else outcome).words
        print(f"  seat {mover} ({printable(names[mover])}) {words}")
    engine = game.variant.engine
    print(f"\n{game.render(seat if engine.has_secret_moves else None)}")
    if engine.reward_unit != Presentation.reward_unit or game.variant.reward_range.unit != 1:
        print(_standing(game, names))
    print(_verdict(game, seat))


def _standing(game: Game, names: list[str]) -> str:
    noun, scale = game.variant.engine.reward_unit
    amounts = {seat: round(reward * scale, 3) for seat, reward in enumerate(game.rewards)}
    return "\n".join(
        f"  seat {seat} ({printable(names[seat])}): {amount:g} {noun}{'s' * (abs(amount) != 1)}"
        for seat, amount in sorted(amounts.items(), key=lambda item: -item[1])
    )


def _verdict(game: Game, seat: int) -> str:
    own, rivals = game.rewards[seat], [reward for other, reward in enumerate(game.rewards) if other != seat]
    if not rivals:
        return "Game over."
    if own > max(rivals):
        return "You win!"
    if game.is_cut_off or {own} == set(rivals):
        return "No winner."
    return "You share the win." if own == max(rivals) else "You lose."


def _ask(game: Game) -> str | None:
    """Ask for a move; None if the person leaves. Spaces may stand for colons, and `play:` may be left out."""
    legal = game.legal_actions()
    spellings = {name.removeprefix("play:"): name for name in legal} | {name: name for name in legal}
    if len({name.partition(":")[0] for name in legal if ":" in name}) == 1:
        spellings |= {name.partition(":")[2]: name for name in legal if ":" in name}
    spellings = {_spelling(typed): name for typed, name in spellings.items()}
    print(f"\n{game.render(game.to_move)}\nYour moves: {'  '.join(legal)}")
    while True:
        try:
            typed = _spelling(input("> "))
        except (EOFError, KeyboardInterrupt):
            return None
        if typed in spellings or typed in _QUIT:
            return spellings.get(typed)
        print(f"{typed!r} is not one of your moves{did_you_mean(typed, legal)}. Type one, or quit.")


def _spelling(text: str) -> str:
    return ":".join(text.lower().split())
