"""The compiled steps of a search that play the game. They trust their arguments.

No seat may act on what it does not know, and two things see to that:

- A node's key is the state with all that is hidden from its mover drawn anew, always alike. So states that
  differ only in another seat's secrets share a node.
- Every world has the searcher's true secrets, so a rival that learnt from those worlds would come to guess
  them. A node that is not open therefore learns only from a world that was drawn for its own seat, the
  *believer*. In other simulations its seat only `imitate`s. Some simulations change their believer on the
  way, and what came before that learns nothing from them.

In a game without a `resample` rule, a key is made from the observation, and only the searcher learns.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rally_agents.bots.search.nodes import ROOT, copy, find_node, imitate, is_solved, moves_left, select
from rally_env.compiler.jit import as_rule, kernel, rule
from rally_env.core.chance import branch, next_bits, roll, uniform
from rally_env.core.kernels import LEAVE, Kernels, clear, count_legal, forced_action, is_running, nth_legal
from rally_env.core.state import MOST_MOVES, Mask, State

CHANGE, LEAST_PASSES = 0.7, 4
"""A simulation that may change its believer has this chance to, at a node that has had so many passes."""
DRAWS = 32
"""A node is open if so many draws of what its mover does not know change nothing."""


class SearchKernels(NamedTuple):
    descend: Callable[..., None]
    play_on: Callable[..., None]
    play_out: Callable[..., None]


@functools.cache
def search_kernels(kernels: Kernels, resample: Callable[[State, int], None] | None) -> SearchKernels:
    _, play, mark_legal, observe, reward, _ = kernels.rules
    can_redraw, redraw = resample is not None, as_rule(resample or leave_as_it_is)

    @rule
    def play_to_a_choice(state: State, action: int, mask: Mask) -> int:
        """Play an action and any forced ones after it, and mark the next. Returns how many it played."""
        moves = 0
        while action != LEAVE:
            play(state, action)
            moves += 1
            clear(mask)
            if is_running(state):
                mark_legal(state, mask)
            action = forced_action(mask) if moves < MOST_MOVES else LEAVE
        return moves

    @rule
    def guess_key(state: State, luck: int, spare: np.ndarray, words: np.ndarray) -> np.uint64:
        """A digest of the state, with what its mover does not know drawn anew. Negative `luck` draws nothing.

        `words` is the memory of `spare`, whose random stream then tells whether anything was drawn.
        """
        spare[0] = state
        spare[0].rng = np.uint64(max(luck, 0))
        if luck >= 0:
            redraw(spare[0], state.to_move)
        key = np.uint64(0)
        for place in range(1, len(words)):  # the first is the random stream
            key += branch(words[place], place)
        return key

    @rule
    def is_open(state: State, spare: np.ndarray, words: np.ndarray) -> bool:
        truth = guess_key(state, -1, spare, words)
        for luck in range(DRAWS):
            if guess_key(state, luck, spare, words) != truth:
                return False
            if spare[0].rng == np.uint64(luck):
                break
        return can_redraw

    @kernel(kernels.name)
    def descend(
        trees: np.ndarray,
        index: np.ndarray,
        nodes: np.ndarray,
        edges: np.ndarray,
        outcomes: np.ndarray,
        worlds: np.ndarray,
        root_mask: Mask,
        spare: np.ndarray,
        words: np.ndarray,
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
            leaf, path, seen, mask = leaves[row], paths[row], observations[row], masks[row]
            action = select(tree, nodes[ROOT], edges[ROOT], root_mask, True)
            # The n-th simulations of all the root's actions have the same luck, so that they compare closely.
            number = int(edges[ROOT, action].visits) + edges[ROOT, action].pending
            states[row] = worlds[number % len(worlds)]
            state, leaf.rng = states[row], branch(tree.luck, number)
            state.rng, believer, is_learning = next_bits(leaf), state.to_move, True
            may_change = can_redraw and uniform(tree, 0.0, 1.0) < tree.for_rivals
            leaf.node, leaf.depth, leaf.moves, leaf.is_final = ROOT, 0, 0, False
            while True:
                luck = state.rng
                if is_learning:
                    step = path[leaf.depth]
                    step.node, step.action, step.seat = leaf.node, action, state.to_move
                    step.moves, step.is_sure = leaf.moves, nodes[leaf.node].is_open
                    leaf.depth += 1
                leaf.moves += play_to_a_choice(state, action, mask)
                if state.rng != luck or not is_learning:
                    path[leaf.depth - 1].is_sure = False
                leaf.seat = state.to_move
                if leaf.moves + is_running(state) > tree.horizon:
                    leaf.is_final = True
                    for seat in range(state.players):
                        rewards[row, seat] = tree.least if seat == worlds[0].to_move else tree.most
                    break
                if not is_running(state):
                    leaf.is_final = True
                    for seat in range(state.players):
                        rewards[row, seat] = reward(state, seat)
                    break
                if can_redraw:
                    key = guess_key(state, 0, spare, words)
                else:
                    clear(seen)
                    observe(state, state.to_move, seen)
                    key = observation_key(state.to_move, seen, mask)
                leaf.node = find_node(tree, index, nodes, branch(key, leaf.moves))
                node = nodes[leaf.node]
                if not node.passes:
                    node.is_open = is_open(state, spare, words)
                node.passes += 1
                if is_solved(node):
                    leaf.is_final, leaf.moves = True, leaf.moves + moves_left(node, edges[leaf.node])
                    copy(outcomes[leaf.node], rewards[row])
                    break
                if not node.visits or leaf.depth == len(path):
                    clear(seen)
                    observe(state, state.to_move, seen)
                    break
                is_learning = node.is_open or state.to_move == believer
                could_change = may_change and not is_learning and node.passes > LEAST_PASSES
                if could_change and uniform(tree, 0.0, 1.0) < CHANGE:
                    withdraw(leaf, path, edges)
                    believer, is_learning, state.rng, leaf.rng = (
                        state.to_move,
                        True,
                        next_bits(tree),
                        next_bits(tree),
                    )
                    redraw(state, believer)
                if is_learning:
                    action = select(tree, node, edges[leaf.node], mask, False)
                else:
                    action = imitate(tree, leaf, edges[leaf.node], mask)

    @kernel(kernels.name)
    def play_on(
        states: np.ndarray,
        rows: np.ndarray,
        actions: np.ndarray,
        observations: np.ndarray,
        masks: Mask,
        rewards: np.ndarray,
    ) -> None:
        """In these rows, play on to the next choice and observe it, or to the end and note its rewards."""
        for place, row in enumerate(rows):
            state = states[row]
            play_to_a_choice(state, actions[place], masks[row])
            clear(observations[row])
            observe(state, state.to_move, observations[row])
            for seat in range(0 if is_running(state) else state.players):
                rewards[row, seat] = reward(state, seat)

    @kernel(kernels.name)
    def play_out(states: np.ndarray, leaves: np.ndarray, mask: Mask, rewards: np.ndarray) -> None:
        """Finish the game of each leaf that is not final with random moves. An endless one pays nothing."""
        for row in range(len(states)):
            state, leaf = states[row], leaves[row]
            if not leaf.is_final:
                while is_running(state) and leaf.moves < MOST_MOVES:
                    clear(mask)
                    mark_legal(state, mask)
                    play(state, nth_legal(mask, roll(leaf, count_legal(mask))))
                    leaf.moves += 1
                for seat in range(state.players):
                    rewards[row, seat] = 0.0 if is_running(state) else reward(state, seat)

    return SearchKernels(descend, play_on, play_out)


@rule
def leave_as_it_is(state: State, seat: int) -> None:
    pass


@rule
def withdraw(leaf: Any, path: np.ndarray, edges: np.ndarray) -> None:
    """Take back a simulation's steps so far, which are to learn nothing from it."""
    for depth in range(leaf.depth):
        edges[path[depth].node, path[depth].action].pending -= 1
    leaf.depth = 0


@rule
def observation_key(seat: int, observation: np.ndarray, mask: Mask) -> np.uint64:
    key = np.uint64(seat)
    for place in range(len(observation)):
        if observation[place]:
            key += branch(np.uint64(place), np.int64(observation[place] * 2**20))
    for action in range(len(mask)):
        if mask[action]:
            key += branch(np.uint64(len(observation)), action)
    return key
