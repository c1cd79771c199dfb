"""Connect Four: a game with nothing hidden, in one file, and a match against OpenSpiel's MCTS.

    rally --import examples/connect_four.py train connect_four --minutes 5 --out runs/four
    rally --import examples/connect_four.py export connect_four runs/four --format web --out four
    python examples/connect_four.py runs/four 200    # needs the `openspiel` extra

The seats take turns to drop a disc into one of seven columns. Four in a line win.
"""

import sys
import time
from typing import Any, Literal

import rally_env
from rally_env.authoring import (
    Block,
    Feature,
    Layout,
    Mask,
    Model,
    Observation,
    Presentation,
    State,
    Status,
    record,
    record_at,
    rule,
    state_record,
)

ROWS, COLUMNS, LINE = 6, 7, 4
NOBODY = -1
assert ROWS * (COLUMNS + 1) < 64, "`has_line` needs the board to fit in the bits of one number"

STATE = state_record(
    [
        ("discs", "i1", (ROWS, COLUMNS)),  # the seat whose disc is there, or NOBODY; row 0 is the top
        ("winner", "i1"),
    ]
)
SEEN = Block("board", Feature("own", "own discs"), Feature("rival", "the rival's discs"))
SEEN_PLANES = record([("own", "f4", ROWS * COLUMNS), ("rival", "f4", ROWS * COLUMNS)])


class Options(Model):
    players: Literal[2] = 2


def deal(state: State) -> None:
    state.status, state.turn, state.to_move, state.winner = Status.RUNNING, 0, 0, NOBODY
    state.discs[:] = NOBODY


def mark_legal(state: State, mask: Mask) -> None:
    for column in range(COLUMNS):
        mask[column] = state.discs[0, column] == NOBODY


def play(state: State, column: int) -> None:
    lowest_free = 0
    for row in range(ROWS):
        if state.discs[row, column] == NOBODY:
            lowest_free = row
    state.discs[lowest_free, column] = state.to_move
    if has_line(state, state.to_move):
        state.winner = state.to_move
    state.turn, state.to_move = state.turn + 1, 1 - state.to_move
    if state.winner != NOBODY or state.turn == ROWS * COLUMNS:
        state.status = Status.FINISHED


@rule
def has_line(state: State, seat: int) -> bool:
    """A bitboard tests all places at once. A 0 after each row keeps a line from going round the edge."""
    discs = 0
    for row in range(ROWS):
        for column in range(COLUMNS):
            discs = discs << 1 | (state.discs[row, column] == seat)
        discs <<= 1
    for step in (1, COLUMNS, COLUMNS + 1, COLUMNS + 2):  # across, one diagonal, down, the other diagonal
        ends = discs
        for _ in range(LINE - 1):
            ends &= ends >> step
        if ends:
            return True
    return False


def observe(state: State, seat: int, observation: Observation) -> None:
    seen = record_at(observation, 0, SEEN_PLANES)
    for place, owner in enumerate(state.discs.flat):
        seen.own[place], seen.rival[place] = owner == seat, owner == 1 - seat


def reward(state: State, seat: int) -> float:
    return 0.0 if state.winner == NOBODY else 1.0 if state.winner == seat else -1.0


def resample(state: State, seat: int) -> None:
    """Nothing is hidden."""


def render_text(state: State, variant: rally_env.Variant, seat: int | None) -> str:
    rows = (" ".join("XO."[owner] for owner in row) for row in state.discs)
    return "\n".join([*rows, " ".join(map(str, range(1, COLUMNS + 1)))])


def explain(options: Options) -> str:
    return (
        "Take turns to drop a disc into a column. The first to have four in a line, in any direction, wins."
    )


CONNECT_FOUR = rally_env.register_game(
    "connect_four",
    state=STATE,
    options=Options,
    action_names=[f"drop:{column + 1}" for column in range(COLUMNS)],
    layout=Layout(((SEEN, 1),), plane=(ROWS, COLUMNS)),
    deal=deal,
    play=play,
    mark_legal=mark_legal,
    observe=observe,
    reward=reward,
    resample=resample,
    presentation=Presentation(title="Connect Four", explain=explain, render_text=render_text),
)

# That is the whole game. The rest plays `search` against OpenSpiel's MCTS, at the same time for a move.

SECONDS_A_MOVE = 0.1


class TheirSearch:
    """OpenSpiel's MCTS in C++, with random playouts and its solver. It keeps its own game beside ours."""

    def __init__(self, seed: int) -> None:
        import pyspiel

        game = pyspiel.load_game("connect_four")
        playouts = pyspiel.RandomRolloutEvaluator(1, seed)
        limits = {"max_simulations": 10**9, "max_memory_mb": 1000, "max_wall_clock_time": SECONDS_A_MOVE}
        self.bot = pyspiel.MCTSBot(game, playouts, uct_c=2, solve=True, seed=seed, verbose=False, **limits)
        self.state = game.new_initial_state()


def timed_search(run_folder: str) -> Any:
    """A search with as many nodes as this machine can visit in that time, at the start of a game."""
    from rally_agents import load_bot

    search, start = load_bot(f"search,guide={run_folder}", CONNECT_FOUR), rally_env.new_game(CONNECT_FOUR)
    for _ in range(8):  # the first one compiles
        began = time.perf_counter()
        search.choose(start.position())
        search.nodes = max(100, round(search.nodes * SECONDS_A_MOVE / (time.perf_counter() - began)))
    return search


def match(run_folder: str, games: int, first_seed: int = 0) -> None:
    """Seats rotate, and a draw counts half."""
    search, points, seconds = timed_search(run_folder), [], list[list[float]](([], []))
    for number in range(games):
        game, our_seat = rally_env.new_game(CONNECT_FOUR), number % 2
        theirs = TheirSearch(first_seed + number)
        search.reset(first_seed + number)
        while not game.is_over:
            began, is_ours = time.perf_counter(), game.to_move == our_seat
            move = search.choose(game.position()) if is_ours else theirs.bot.step(theirs.state)
            seconds[is_ours].append(time.perf_counter() - began)
            theirs.state.apply_action(game.action_names.index(game.play(move).action))
        points.append((game.rewards[our_seat] + 1) / 2)
    theirs_ms, ours_ms = (1000 * sum(each) / len(each) for each in seconds)
    results = f"{points.count(1)} wins, {points.count(0.5)} draws, {points.count(0)} losses"
    print(f"search scores {sum(points) / games:.1%} against MCTS: {results}.")
    print(f"A mean move took it {ours_ms:.0f} ms, for {search.nodes:,} nodes, and MCTS {theirs_ms:.0f} ms.")


if __name__ == "__main__":
    match(sys.argv[1], *map(int, sys.argv[2:] or ["200"]))
