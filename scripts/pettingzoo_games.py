"""Measure the default recipe on PettingZoo's own games, each judged in the environment's plain loop.

python scripts/pettingzoo_games.py tictactoe --minutes 2
"""

import functools
import random
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import gymnasium
import loky
import numpy as np
import typer
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback

from rally_agents import load_bot, load_game
from rally_agents.config import Config, read_config
from rally_agents.imports import import_named
from rally_agents.training import train

Mover = Callable[[Any], int]
Minutes = Annotated[float, typer.Option(help="Of training.")]
Out = Annotated[
    Path, typer.Option(help="The run's folder. A run that is there already is measured as it is.")
]
CLASSIC = "pettingzoo.classic.{}:env"
LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]
CALL, CHECK = 0, 3
app, chance = typer.Typer(help=__doc__), random.Random(2026)


def trained(game: str, minutes: float, out: Path, recipe: Config | None = None, **rules: Any) -> Mover:
    if not out.exists():
        model = train((recipe or Config()).overridden(rules, game=game, minutes=minutes), out, quiet=True)
        print(f"{model.num_timesteps:,} decisions, {model.num_timesteps / model.seconds:,.0f} a second")
    return load_bot(out).move


def rewards(env: Any, ours: Mover, rival: Mover, games: int, opening: int = 0) -> np.ndarray:
    """Our reward in each game. We take each seat in turn, on the same deal and random opening."""
    paid, agents = np.zeros(games), env.possible_agents
    for game in range(games):
        deal, seat = divmod(game, len(agents))
        env.reset(seed=deal)
        opener = random.Random(deal)
        for move, agent in enumerate(env.agent_iter()):
            _, reward, terminated, truncated, _ = env.last(observe=False)
            paid[game] += reward * (agent == agents[seat])
            if terminated or truncated:
                env.step(None)
            else:
                mover = ours if agent == agents[seat] else rival
                env.step(opener.choice(legal(env)) if move < opening else mover(env))
    return paid


def in_words(paid: np.ndarray, seats: int) -> str:
    deals = paid.reshape(-1, seats).mean(axis=1)
    return f"{deals.mean():.3f} ± {1.96 * deals.std(ddof=1) / len(deals) ** 0.5:.3f} in {len(paid):,} games"


def legal(env: Any) -> list[int]:
    return env.observe(env.agent_selection)["action_mask"].nonzero()[0].tolist()


def at_random(env: Any) -> int:
    return chance.choice(legal(env))


@functools.cache
def worth_of_moves(board: tuple[int, ...]) -> dict[int, int]:
    """By minimax, in tic-tac-toe. The mover's marks are 1, and its rival's -1."""
    worths = {}
    for cell in (cell for cell in range(9) if not board[cell]):
        after = (*board[:cell], 1, *board[cell + 1 :])
        has_won = any(all(after[each] == 1 for each in line) for line in LINES)
        replies = {} if has_won else worth_of_moves(tuple(-mark for mark in after))
        worths[cell] = 1 if has_won else -max(replies.values(), default=0)
    return worths


def perfectly(env: Any) -> int:
    planes = env.observe(env.agent_selection)["observation"].reshape(9, 2)
    worths = worth_of_moves(tuple((planes[:, 0] - planes[:, 1]).tolist()))
    return chance.choice([cell for cell, worth in worths.items() if worth == max(worths.values())])


@app.command()
def tictactoe(minutes: Minutes = 2, out: Out = Path("runs/tictactoe"), games: int = 2000) -> None:
    """Games lost to a perfect player that draws among its best moves."""
    ours = trained(game := CLASSIC.format("tictactoe_v3"), minutes, out)
    print(
        f"Lost {(rewards(import_named(game, 'game')(), ours, perfectly, games) < 0).sum()} of {games:,} games"
    )


class OneTrajectory(gymnasium.Env[np.ndarray, int]):
    """Both seats as one agent, which is how PettingZoo's tutorial gives a game to Stable-Baselines3."""

    def __init__(self, env: Any) -> None:
        self._env, agent = env, env.possible_agents[0]
        self.observation_space = env.observation_space(agent)["observation"]
        self.action_space = env.action_space(agent)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        self._env.reset(seed=seed)
        return self._env.last()[0]["observation"], {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        mover = self._env.agent_selection
        self._env.step(action)
        seen, _, terminated, truncated, _ = self._env.last()
        return seen["observation"], self._env.rewards[mover], terminated, truncated, {}

    def action_masks(self) -> np.ndarray:
        return self._env.last()[0]["action_mask"]


class Until(BaseCallback):
    def __init__(self, minutes: float) -> None:
        super().__init__()
        self._end = time.perf_counter() + 60 * minutes

    def _on_step(self) -> bool:
        return time.perf_counter() < self._end


@app.command()
def connect_four(minutes: Minutes = 5, out: Out = Path("runs/connect_four"), games: int = 1000) -> None:
    """The score against stock MaskablePPO that has trained as long, after four random moves."""
    ours = trained(game := CLASSIC.format("connect_four_v3"), minutes, out)
    make = import_named(game, "game")
    if not (file := out.with_name(f"{out.name}-stock.zip")).exists():
        MaskablePPO("MlpPolicy", OneTrajectory(make()), seed=0).learn(10**9, Until(minutes)).save(file)
    stock = MaskablePPO.load(file)

    def rival(env: Any) -> int:
        seen = env.observe(env.agent_selection)
        return int(
            stock.predict(seen["observation"], action_masks=seen["action_mask"], deterministic=True)[0]
        )

    scores = (1 + rewards(make(), ours, rival, games, opening=4)) / 2
    print(f"Against MaskablePPO's {stock.num_timesteps:,} decisions: {in_words(scores, 2)}")


@app.command()
def poker(
    name: str,
    players: int = 2,
    config: Path | None = None,
    minutes: Minutes = 3,
    out: Out = Path("runs/poker"),
    games: int = 6000,
) -> None:
    """The mean reward in leduc_holdem_v4 or texas_holdem_v4, against random and against always calling."""
    recipe, game = read_config(config) if config else None, CLASSIC.format(name)
    rules = {"num_players": players} if players != 2 else {}
    ours, env = trained(game, minutes, out, recipe, **rules), import_named(game, "game")(**rules)
    for title, rival in (("random", at_random), ("calling", lambda env: (CHECK, CALL)[CALL in legal(env)])):
        print(f"Against {title}: {in_words(rewards(env, ours, rival, games), players)}")


def random_moves_a_second(game: str, count: int, seconds: float) -> float:
    envs: Sequence[Any] = [import_named(game, "game")() for _ in range(count)]
    for env in envs:
        env.reset()
    moves, started = 0, time.perf_counter()
    while time.perf_counter() - started < seconds:
        for env in envs:
            seen, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.reset()
                seen = env.last()[0]
            env.step(chance.choice(seen["action_mask"].nonzero()[0].tolist()))
        moves += count
    return moves / (time.perf_counter() - started)


@app.command()
def speed(
    minutes: Minutes = 0.5, out: Out = Path("runs/speed"), ported: str = "examples/connect_four.py"
) -> None:
    """Training on Connect Four, against its environments alone and against the game in compiled rules."""
    game, engine = CLASSIC.format("connect_four_v3"), import_named(f"{ported}:CONNECT_FOUR", "--ported")
    ours, compiled = (
        train({"game": load_game(each).engine.id, "minutes": minutes}, out, overwrite=True, quiet=True)
        for each in (game, engine)
    )
    cores, pace = ours.ranks.size, ours.num_timesteps / ours.seconds
    pool = loky.get_reusable_executor(cores)
    alone = sum(pool.map(random_moves_a_second, *zip(*[(game, ours.league.games, 10)] * cores, strict=True)))
    print(
        f"On {cores} cores: {pace:,.0f} decisions a second, {pace / alone:.0%} of {alone:,.0f} random moves"
    )
    print(f"In compiled rules: {compiled.num_timesteps / compiled.seconds / pace:.1f} times as many")


if __name__ == "__main__":
    app()
