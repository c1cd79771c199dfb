"""What a search tree records, and the compiled steps that read and update it. They trust their arguments.

A node stands for what one seat knows at a decision. It is *open* if nothing is hidden from that seat.
An action of an open node is *solved* if it leads, without chance, to the end or to a solved node. A node is
solved once all its actions are, or once one is a certain win and the others have been tried, as in
MCTS-Solver.
"""

import math
from typing import Any

import numpy as np

from rally_env.compiler.jit import kernel, rule
from rally_env.core.chance import uniform
from rally_env.core.kernels import count_legal
from rally_env.core.state import Mask, record

EXPLORATION = 1.5
"""How much an action's prior counts against its mean reward, as in AlphaZero's PUCT rule."""
PRIOR_TEMPERATURE, UNIFORM_SHARE = 4.0, 0.4
"""A trained policy is surer of itself than a search should be, so it is softened and mixed with chance."""
DOUBT = 3.0
"""A node's actions are taken to differ only if their means vary so many times as much as chance explains."""
ROOT = 0

TREE = record(
    [
        ("rng", "u8"),
        ("luck", "u8"),  # the key of the simulations' chance
        ("nodes", "i8"),
        ("least_at_root", "i8"),  # visits that each of the root's actions gets
        ("spread", "f8"),  # how much rewards vary; exploration is in this unit
        ("least", "f8"),  # the worst reward
        ("most", "f8"),  # and the best
        ("horizon", "i8"),  # a game that takes more moves than this counts as the searcher's worst result
        ("for_rivals", "f8"),  # the share of the simulations that may change their believer
    ]
)
NODE = record(
    [
        ("key", "u8"),
        ("visits", "f8"),  # 0 until it has been evaluated
        ("total", "f8"),  # the sum of its mover's rewards
        ("passes", "i4"),  # simulations that came by, whether it learnt from them or not
        ("unsolved", "i4"),  # actions
        ("untried", "i4"),  # actions
        ("best", "i4"),  # the best solved action, or -1
        ("is_won", "?"),
        ("is_open", "?"),
    ]
)
EDGE = record(
    [
        ("total", "f8"),  # the sum of the mover's rewards
        ("squares", "f8"),  # and of their squares
        ("certain", "f8"),  # the reward, if it is solved
        ("haste", "f4"),  # the sum of `haste`
        ("certain_haste", "f4"),
        ("policy", "f4"),  # the guide's own probability
        ("prior", "f4"),
        ("visits", "f4"),
        ("pending", "i2"),  # simulations of this batch that have taken it, and are not evaluated yet
        ("is_solved", "?"),
    ]
)
STEP = record([("node", "i4"), ("action", "i4"), ("seat", "i4"), ("moves", "i4"), ("is_sure", "?")])
"""A decision that is learnt from, so many moves after the root. It `is_sure` if its node is open, and no
chance lies between it and the next step or the leaf."""
LEAF = record(
    [("rng", "u8"), ("node", "i4"), ("depth", "i4"), ("seat", "i4"), ("moves", "i4"), ("is_final", "?")]
)
"""Where a simulation stopped. If it `is_final`, at the game's end or a solved node, its rewards are known.
`moves` counts from the root to the end of the game, or of the playout."""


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
def is_solved(node: Any) -> bool:
    return node.visits > 0 and (not node.unsolved or (node.is_won and not node.untried))


@rule
def select(tree: Any, node: Any, edges: np.ndarray, mask: Mask, is_root: bool) -> int:
    """Pick an action to learn about. One that has not been tried is taken to be average.

    A pending simulation counts as a poor result, so that those of one batch spread over the tree.
    """
    best, best_score, urge = 0, -np.inf, EXPLORATION * tree.spread * math.sqrt(node.visits)
    average, least = node.total / node.visits, tree.least_at_root if is_root else int(node.is_won)
    for action in range(len(mask)):
        if mask[action]:
            edge = edges[action]
            count, feared = edge.visits + edge.pending, edge.pending * (average - tree.spread)
            score = ((edge.total + feared) / count if count else average) + urge * edge.prior / (1 + count)
            if edge.is_solved:
                score = -1e300 if is_root else edge.certain  # the root has nothing more to learn of it
            elif count < least:
                score = 1e300 / (1.0 + count)
            if score > best_score:
                best, best_score = action, score
    edges[best].pending += 1
    return best


@rule
def imitate(tree: Any, leaf: Any, edges: np.ndarray, mask: Mask) -> int:
    """Draw an action by the node's visits as far as they are `trusted`, and else by the guide's policy.

    Visits that only follow noise would be a habit that the searcher could learn to exploit.
    """
    by_visits, total, chosen = uniform(leaf, 0.0, 1.0) < trusted(edges, tree.spread), 0.0, 0
    for edge in edges:
        total += edge.visits if by_visits else edge.policy
    left = uniform(leaf, 0.0, total)
    for action in range(len(mask)):
        if mask[action] and left >= 0:
            chosen, left = action, left - (edges[action].visits if by_visits else edges[action].policy)
    return chosen


@rule
def trusted(edges: np.ndarray, spread: float) -> float:
    """How much of the difference between a node's actions is real, from 0 to 1, by analysis of variance."""
    tried, visits, total, between, within = 0, 0.0, 0.0, 0.0, 2 * spread**2
    for edge in edges:
        if edge.visits:
            explained = edge.total**2 / edge.visits
            tried, visits, total = tried + 1, visits + edge.visits, total + edge.total
            between, within = between + explained, within + edge.squares - explained
    if tried < 2 or (between := between - total**2 / visits) <= 0:
        return 0.0
    return max(0.0, 1 - DOUBT * (tried - 1) * within / (visits - tried + 2) / between)


@kernel("bots")
def back_up(
    trees: np.ndarray,
    nodes: np.ndarray,
    edges: np.ndarray,
    outcomes: np.ndarray,
    leaves: np.ndarray,
    paths: np.ndarray,
    masks: Mask,
    logits: np.ndarray,
    rewards: np.ndarray,
) -> None:
    """Give each new node its priors, and each step on the way to it the reward of the seat that took it."""
    for row in range(len(leaves)):
        leaf, found = leaves[row], rewards[row]
        is_certain, end = leaf.is_final, leaf.moves
        if not (leaf.is_final or nodes[leaf.node].visits):
            expand(nodes[leaf.node], edges[leaf.node], masks[row], logits[row])
            nodes[leaf.node].total = found[leaf.seat]
        for depth in range(leaf.depth - 1, -1, -1):
            step = paths[row, depth]
            node, edge = nodes[step.node], edges[step.node, step.action]
            reward, hurry = found[step.seat], haste(found, step.seat, end - step.moves)
            node.visits, node.total = node.visits + 1, node.total + reward
            node.untried -= edge.visits == 0
            edge.visits, edge.pending, edge.haste = edge.visits + 1, edge.pending - 1, edge.haste + hurry
            edge.total, edge.squares = edge.total + reward, edge.squares + reward**2
            if is_certain and step.is_sure and not edge.is_solved:
                edge.is_solved, edge.certain, edge.certain_haste = True, reward, hurry
                node.unsolved, node.is_won = node.unsolved - 1, node.is_won or reward >= trees[0].most
                if node.best < 0 or is_better(edge, edges[step.node, node.best]):
                    node.best = step.action
                    copy(found, outcomes[step.node])
            is_certain = is_solved(node)
            if is_certain:
                end = step.moves + moves_left(node, edges[step.node])
                copy(outcomes[step.node], found)


@rule
def haste(rewards: np.ndarray, seat: int, moves: int) -> int:
    """Of equal rewards, that with more haste is better: a nearer win, or a later loss."""
    for other in range(len(rewards)):
        if rewards[other] > rewards[seat]:
            return moves
    return -moves


@rule
def is_better(edge: Any, other: Any) -> bool:
    is_level = edge.certain == other.certain
    return edge.certain_haste > other.certain_haste if is_level else edge.certain > other.certain


@rule
def moves_left(node: Any, edges: np.ndarray) -> int:
    """From a solved node to the end of the game."""
    return int(abs(edges[node.best].certain_haste))


@rule
def expand(node: Any, edges: np.ndarray, mask: Mask, logits: np.ndarray) -> None:
    node.visits, node.best, most, total = 1, -1, -np.inf, 0.0
    node.unsolved = node.untried = count_legal(mask)
    for action in range(len(mask)):
        most = max(most, logits[action]) if mask[action] else most
    for action in range(len(mask)):
        if mask[action]:
            edge = edges[action]
            edge.policy = math.exp(max(logits[action] - most, -30))
            edge.prior = math.exp((logits[action] - most) / PRIOR_TEMPERATURE)
            total += edge.prior
    for action in range(len(mask)):
        if mask[action]:
            edge = edges[action]
            edge.prior = (1 - UNIFORM_SHARE) * edge.prior / total + UNIFORM_SHARE / node.unsolved


@rule
def copy(source: np.ndarray, target: np.ndarray) -> None:
    for index in range(len(source)):
        target[index] = source[index]
