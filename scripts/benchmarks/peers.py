"""The same games in `Batch`, Pgx and EnvPool, on one core and on two. It needs Linux, to pin the cores.

Every side picks a random legal action, plays it, writes the observation, the mask and the rewards, and deals
anew where a game has ended. Each library is imported only in its own processes.
"""

import itertools
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.timing import Processes, Row, Stopwatch, Work, worker


class Names(NamedTuple):
    example: str
    pgx: str
    envpool: str


GAMES = {
    "Connect Four": Names("connect_four.py:CONNECT_FOUR", "connect_four", "ConnectFour-v1"),
    "Leduc poker": Names("leduc_poker.py:LEDUC", "leduc_holdem", "LeducHoldem-v1"),
}
EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
TRIALS, TRIAL_SECONDS = 3, 0.05
DECISIONS_A_SCAN = 2**16


def cores() -> list[int]:
    return sorted(os.sched_getaffinity(0))


def batch_work(game: Names, games: int) -> Work:
    from benchmarks import engines
    from rally_agents.imports import import_named

    engine = import_named(str(EXAMPLES / game.example), "game")
    return engines.batch_work(engine.id, games, threads=len(cores()))


def pgx_work(game: Names, games: int) -> Work:
    """Many steps are one compiled scan. Philox and an argmax are a little quicker than `act_randomly`."""
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env, steps = pgx.make(game.pgx), DECISIONS_A_SCAN // games
    step_all = jax.vmap(auto_reset(env.step, env.init))

    def step(states: Any, key: Any) -> tuple[Any, None]:
        for_actions, for_deals = jax.random.split(key)
        masks = states.legal_action_mask
        actions = jax.numpy.where(masks, jax.random.uniform(for_actions, masks.shape), -1).argmax(axis=1)
        return step_all(states, actions, jax.random.split(for_deals, games)), None

    def scan(states: Any, key: Any) -> tuple[Any, Any]:
        key, for_steps = jax.random.split(key)
        return jax.lax.scan(step, states, jax.random.split(for_steps, steps))[0], key

    key, compiled = jax.random.key(0, impl="philox2x32"), jax.jit(scan, donate_argnums=0)
    # Pgx ends these blank games at the first step, and deals. That spares compiling `init` by itself.
    states = jax.tree.map(
        lambda part: np.zeros((games, *part.shape), part.dtype), jax.eval_shape(env.init, key)
    )

    def work() -> int:
        nonlocal states, key
        states, key = jax.block_until_ready(compiled(states, key))
        return steps * games

    for _ in range(2):
        work()
    return work


def envpool_work(game: Names, games: int) -> Work:
    """With several threads the pool is asynchronous: it steps some games while Python picks for others."""
    import envpool

    threads, chance = len(cores()), np.random.default_rng(0)
    pool = envpool.make_gymnasium(
        game.envpool, num_envs=games, batch_size=games // threads, num_threads=threads
    )
    pool.async_reset()
    info = pool.recv()[-1]

    def work() -> int:
        nonlocal info
        masks = info["legal_action_mask"]
        actions = np.where(masks, chance.random(masks.shape, np.float32), -1).argmax(axis=1)
        info = pool.step(actions, info["env_id"])[-1]
        return int(np.count_nonzero(info["elapsed_step"]))  # a step that only deals anew is no decision

    return work


class Library(NamedTuple):
    name: str
    make_work: Callable[[Names, int], Work]
    sizes: tuple[int, ...]
    """The numbers of games in a process that are tried. They lie around the library's best."""


OURS = Library("Batch", batch_work, (1024, 4096, 16_384))
PEERS = Library("Pgx", pgx_work, (256, 1024, 4096)), Library("EnvPool", envpool_work, (64, 256, 1024))


def pinned(stack: ExitStack, *to: int) -> Executor:
    """A process that keeps to these cores, with all the threads that it starts."""
    return worker(stack, os.sched_setaffinity, 0, to)


def ways_to_run(stack: ExitStack) -> dict[str, list[list[Executor]]]:
    """Two cores can have a process each, or be shared by the threads of one."""
    if len(available := cores()) < 2:
        sys.exit("The comparison with Pgx and EnvPool needs two cores.")
    one, other = available[0], available[-1]
    apart = [pinned(stack, one), pinned(stack, other)]
    return {"one core": [apart[:1]], "two cores": [apart, [pinned(stack, one, other)]]}


def quickest(library: Library, game: Names, ways: list[list[Executor]]) -> Processes:
    sides = [Processes(way, library.make_work, (game, games)) for way in ways for games in library.sizes]
    for side in sides:
        side.rate(0)  # compiles
    trials = [[side.rate(TRIAL_SECONDS) for side in sides] for _ in range(TRIALS)]
    return sides[np.median(trials, axis=0).argmax()]


def arrangement(side: Processes) -> str:
    _, games = side.arguments
    return f"{len(side.workers)} × {games:,}"


def same_games(watch: Stopwatch) -> Iterator[Row]:
    """How each side was run is printed on standard error."""
    with ExitStack() as stack:
        ways = {library: ways_to_run(stack) for library in (OURS, *PEERS)}
        for (title, game), where in itertools.product(GAMES.items(), ways[OURS]):
            best = {library.name: quickest(library, game, ways[library][where]) for library in ways}
            chosen = (f"{name} {arrangement(side)}" for name, side in best.items())
            print(f"{title}, {where}, processes × games: {'; '.join(chosen)}", file=sys.stderr)
            for peer in PEERS:
                yield watch.compare(f"{title}, {where}", best[OURS.name], peer.name, best[peer.name])
