"""The compiled steps of a Monte Carlo tree search. They trust their arguments.

A node stands for what one seat knows at a decision: the actions since the root, its observation and its
mask. So determinizations that look alike to a mover share a node, and a chance event that it sees leads to
another.

Where nothing is hidden and no chance has intervened, the end of a game is certain. A node is then *solved*
once its mover has a certain win, or once all its actions are certain, as in MCTS-Solver.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rally_env.compiler.jit import kernel, rule
from rally_env.core.chance import branch, next_bits, roll
from rally_env.core.kernels import LEAVE, Kernels, clear, count_legal, forced_action, is_running, nth_legal
from rally_env.core.state import MOST_MOVES, Mask, record

EXPLORATION = 1.5
"""How much an action's prior counts against its mean reward, as in AlphaZero's PUCT rule."""
VIRTUAL_LOSS = -1.0
"""What a simulation counts as until it is evaluated, so that those of one batch spread over the tree."""
ROOT = 0

PRIOR_TEMPERATURE, UNIFORM_SHARE = 4.0, 0.4
"""A trained policy is surer of itself than a search should be, so it is softened and mixed with chance."""

TREE = record(
    [("rng", "u8"), ("nodes", "i8"), ("simulations", "i8"), ("least_at_root", "i8"), ("is_open", "?")]
)
"""`is_open` says that nothing is hidden at the root."""
NODE = record([("key", "u8"), ("visits", "f8"), ("total", "f8"), ("unsolved", "i4"), ("has_outcome", "?")])
"""`total` is the sum of the mover's rewards, and `visits` is 0 until the node has been evaluated.
`unsolved` counts the actions that must still be solved before the node is."""
EDGE = record([("prior", "f4"), ("visits", "f4"), ("total", "f4"), ("certain", "f4"), ("is_solved", "?")])
STEP = record([("node", "i4"), ("action", "i4"), ("seat", "i4")])
LEAF = record([("node", "i4"), ("depth", "i4"), ("seat", "i4"), ("is_final", "?"), ("is_certain", "?")])
"""Where a simulation stopped. If it `is_final`, at the game's end or a solved node, its rewards are known."""


class SearchKernels(NamedTuple):
    descend: Callable[..., None]
    play_out: Callable[..., None]


@functools.cache
def search_kernels(kernels: Kernels) -> SearchKernels:
    _, play, mark_legal, observe, reward, _ = kernels.rules

    @kernel(kernels.name)
    def descend(
        trees: np.ndarray,
        index: np.ndarray,
        nodes: np.ndarray,
        edges: np.ndarray,
        outcomes: np.ndarray,
        worlds: np.ndarray,
        states: np.ndarray,
        leaves: np.ndarray,
        paths: np.ndarray,
        observations: np.ndarray,
        masks: Mask,
        rewards: np.ndarray,
    ) -> None:
        """Play a simulation in each of `states`, from one of the `worlds` to a new node or the game's end."""
        tree = trees[0]
        for row in range(len(states)):
            states[row] = worlds[tree.simulations % len(worlds)]
            state, leaf, seen, mask = states[row], leaves[row], observations[row], masks[row]
            state.rng = first_luck = next_bits(tree)
            moves, is_solved = np.uint64(0), False
            tree.simulations, leaf.node, leaf.depth = tree.simulations + 1, ROOT, 0
            while is_running(state):
                clear(mask)
                mark_legal(state, mask)
                action = forced_action(mask) if leaf.depth else LEAVE
                if action == LEAVE:
                    if leaf.depth:
                        clear(seen)
                        observe(state, state.to_move, seen)
                        leaf.node = find_node(tree, index, nodes, key_of(moves, state.to_move, seen, mask))
                    node = nodes[leaf.node]
                    is_solved = leaf.depth > 0 and node.has_outcome and not node.unsolved
                    if is_solved or not node.visits or leaf.depth == paths.shape[1]:
                        break
                    least = 0 if leaf.depth else tree.least_at_root
                    action, step = select(node, edges[leaf.node], mask, least), paths[row, leaf.depth]
                    step.node, step.action, step.seat = leaf.node, action, state.to_move
                    leaf.depth += 1
                moves = branch(moves, action)
                play(state, action)
            leaf.seat, leaf.is_final = state.to_move, is_solved or not is_running(state)
            leaf.is_certain = leaf.is_final and tree.is_open and state.rng == first_luck
            for seat in range(state.players if leaf.is_final else 0):
                rewards[row, seat] = outcomes[leaf.node, seat] if is_solved else reward(state, seat)

    @kernel(kernels.name)
    def play_out(trees: np.ndarray, states: np.ndarray, mask: Mask, rewards: np.ndarray) -> None:
        """Finish each game with random moves."""
        for row in range(len(states)):
            state, moves = states[row], 0
            while is_running(state) and moves < MOST_MOVES:
                clear(mask)
                mark_legal(state, mask)
                play(state, nth_legal(mask, roll(trees[0], count_legal(mask))))
                moves += 1
            for seat in range(state.players):
                rewards[row, seat] = 0.0 if is_running(state) else reward(state, seat)

    return SearchKernels(descend, play_out)


@rule
def key_of(moves: np.uint64, seat: int, observation: np.ndarray, mask: Mask) -> np.uint64:
    key = branch(moves, seat)
    for place in range(len(observation)):
        if observation[place]:
            key += branch(np.uint64(place), np.int64(observation[place] * 2**20))
    for action in range(len(mask)):
        if mask[action]:
            key += branch(np.uint64(len(observation)), action)
    return key


@rule
def find_node(tree: Any, index: np.ndarray, nodes: np.ndarray, key: np.uint64) -> int:
    """The node with this key, which is added if there is none. `index` is a hash table; 0 is a free place."""
    place = np.int64(key % np.uint64(len(index)))
    while index[place] and nodes[index[place]].key != key:
        place = (place + 1) % len(index)
    if not index[place]:
        index[place], nodes[tree.nodes].key = tree.nodes, key
        tree.nodes += 1
    return index[place]


@rule
def select(node: Any, edges: np.ndarray, mask: Mask, least_visits: int) -> int:
    """Pick an action, and charge it a virtual loss. One that has not been tried is taken to be average."""
    best, best_score, urge = 0, -np.inf, EXPLORATION * math.sqrt(node.visits)
    for action in range(len(mask)):
        if mask[action]:
            edge = edges[action]
            mean = edge.total / edge.visits if edge.visits else node.total / node.visits
            score = edge.certain if edge.is_solved else mean + urge * edge.prior / (1 + edge.visits)
            if edge.visits < least_visits:
                score = 1e9 - edge.visits
            if score > best_score:
                best, best_score = action, score
    edges[best].visits += 1
    edges[best].total += VIRTUAL_LOSS
    return best


@kernel("bots")
def back_up(
    nodes: np.ndarray,
    edges: np.ndarray,
    outcomes: np.ndarray,
    leaves: np.ndarray,
    paths: np.ndarray,
    masks: Mask,
    logits: np.ndarray,
    estimates: np.ndarray,
    rewards: np.ndarray,
) -> None:
    """Give each new node its priors, and each step on the way to it the reward of the seat that took it."""
    for row in range(len(leaves)):
        leaf = leaves[row]
        found, is_certain = rewards[row] if leaf.is_final else estimates[row], leaf.is_certain
        if not (leaf.is_final or nodes[leaf.node].visits):
            expand(nodes[leaf.node], edges[leaf.node], masks[row], logits[row])
            nodes[leaf.node].total = found[leaf.seat]
        for depth in range(leaf.depth - 1, -1, -1):
            step = paths[row, depth]
            node, edge = nodes[step.node], edges[step.node, step.action]
            if is_certain:
                is_certain = solve(node, edge, outcomes[step.node], found, step.seat)
            node.visits += 1
            node.total += found[step.seat]
            edge.total += found[step.seat] - VIRTUAL_LOSS


@rule
def expand(node: Any, edges: np.ndarray, mask: Mask, logits: np.ndarray) -> None:
    node.visits, node.unsolved, most, total = 1, count_legal(mask), -np.inf, 0.0
    for action in range(len(mask)):
        most = max(most, logits[action]) if mask[action] else most
    for action in range(len(mask)):
        if mask[action]:
            edges[action].prior = math.exp((logits[action] - most) / PRIOR_TEMPERATURE)
            total += edges[action].prior
    for action in range(len(mask)):
        if mask[action]:
            edge = edges[action]
            edge.prior = (1 - UNIFORM_SHARE) * edge.prior / total + UNIFORM_SHARE / node.unsolved


@rule
def solve(node: Any, edge: Any, outcome: np.ndarray, rewards: np.ndarray, mover: int) -> bool:
    """Note that an action is certain to pay these rewards. Returns whether that solves its node.

    `outcome` has the rewards of the node's best solved action. If the node is solved, `rewards` become those.
    """
    if not edge.is_solved:
        edge.is_solved, edge.certain = True, rewards[mover]
        node.unsolved = 0 if rewards[mover] >= 1 else max(node.unsolved - 1, 0)
        if not node.has_outcome or rewards[mover] > outcome[mover]:
            node.has_outcome = True
            copy(rewards, outcome)
    if not node.unsolved:
        copy(outcome, rewards)
    return not node.unsolved


@rule
def copy(source: np.ndarray, target: np.ndarray) -> None:
    for index in range(len(source)):
        target[index] = source[index]
