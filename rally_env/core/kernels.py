"""The entry points from Python into a game's compiled rules. They trust their arguments.

Each is compiled when first called, so a program pays only for those that it uses.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rally_env.compiler.jit import ThreadedKernel, as_rule, gives_number, kernel, prange, rule
from rally_env.core.chance import branch, roll
from rally_env.core.state import Mask, Observation, State, Status, record

PASS = -1
"""In place of an action, this plays nothing but refreshes the observation and the mask."""
LEAVE = -2
"""In place of an action, this leaves the slot as it is."""
ILLEGAL = -3
DEAL = -4
"""In place of an action for `move_kernel`, this begins a game."""
MOST_DEALS = 100
"""After so many new games in one step, forced moves are no longer skipped: the game may have no others."""
FEW_ACTIONS = 16
"""A mask of up to so many is quicker to read whole than to leave at a place that the CPU cannot predict."""

SLOT = record(
    [
        ("key", "u8"),  # the slot's k-th game is dealt from branch(key, k)
        ("dealt", "i8"),  # games so far
        ("rng", "u8"),  # the stream of `random_actions`
        ("to_move", "i8"),
        ("is_over", "?"),
    ]
)


@rule
def clear(numbers: np.ndarray) -> None:
    for index in range(len(numbers)):
        numbers[index] = 0


@rule
def is_running(state: State) -> bool:
    return state.status == Status.RUNNING


@rule
def start_next_stream(state: State, slot: Any) -> None:
    state.rng = branch(slot.key, slot.dealt)
    slot.dealt += 1


@rule
def note_mover(state: State, slot: Any) -> None:
    slot.to_move, slot.is_over = state.to_move, not is_running(state)


@rule
def count_legal(mask: Mask) -> int:
    count = np.int32(0)
    for action in range(len(mask)):
        count = np.int32(count + mask[action])  # narrow, so that many are added at once
    return int(count)


@rule
def nth_legal(mask: Mask, to_pass: int) -> int:
    """The legal action that has `to_pass` others before it; 0 if there is none."""
    if len(mask) <= FEW_ACTIONS:
        passed = 0
        for action in range(len(mask)):
            to_pass -= mask[action]
            passed += to_pass >= 0
        return passed if to_pass < 0 else 0
    for action in range(len(mask)):
        to_pass -= mask[action]
        if to_pass < 0:
            return action
    return 0


@rule
def forced_action(mask: Mask) -> int:
    return nth_legal(mask, 0) if count_legal(mask) == 1 else LEAVE


@rule
def nothing_is_secret(state: State, action: int) -> bool:
    return False


class Rules(NamedTuple):
    """The six rules that make a game. `register_game` explains them."""

    deal: Callable[[State], None]
    play: Callable[[State, int], None]
    mark_legal: Callable[[State, Mask], None]
    observe: Callable[[State, int, Observation], None]
    reward: Callable[[State, int], float]
    progress: Callable[[State, int], float]


class Kernels:
    """A game's rules, wrapped so that Python can call them."""

    def __init__(self, name: str, **rules: Any) -> None:
        self.name, self.rules = name, Rules(**{key: as_rule(function) for key, function in rules.items()})
        deal, play, mark_legal, observe, reward, progress = self.rules
        reward, progress = gives_number(reward), gives_number(progress)

        @kernel(name)
        def deal_one(states: np.ndarray, key: np.uint64) -> None:
            states[0].rng = key
            deal(states[0])

        @kernel(name)
        def play_one(states: np.ndarray, action: int, mask: Mask) -> int:
            """Play `action` unless it is PASS, and refresh the mask. Returns the mover, or -1 at the end."""
            state = states[0]
            if action != PASS:
                play(state, action)
            clear(mask)
            if not is_running(state):
                return -1
            mark_legal(state, mask)
            return state.to_move

        @kernel(name)
        def observe_one(states: np.ndarray, seat: int, observation: Observation) -> None:
            observe(states[0], seat, observation)

        @kernel(name)
        def observe_all(states: np.ndarray, seats: np.ndarray, observations: Observation) -> None:
            for index in range(len(states)):
                observe(states[index], seats[index], observations[index])

        @kernel(name)
        def progress_all(states: np.ndarray, progresses: np.ndarray) -> None:
            for index in range(len(states)):
                for seat in range(states[index].players):
                    progresses[index, seat] = progress(states[index], seat)

        @kernel(name)
        def reward_one(states: np.ndarray, rewards: np.ndarray) -> None:
            for seat in range(len(rewards)):
                rewards[seat] = reward(states[0], seat)

        def step_all(
            states: np.ndarray,
            slots: np.ndarray,
            actions: np.ndarray,
            observations: Observation,
            masks: Mask,
            final_observations: Observation,
            final_states: np.ndarray,
            rewards: np.ndarray,
            endings: np.ndarray,
            autoreset: bool,
            skip_forced: bool,
        ) -> None:
            """Play each slot's action, deal its next game if one is due, and write its observation."""
            for index in prange(len(states)):
                state, action, mask = states[index], actions[index], masks[index]
                if action == LEAVE:
                    continue
                clear(observations[index])  # early, so that the writing overlaps the move
                deals = 0
                while action != LEAVE:
                    if action != PASS and is_running(state):
                        play(state, action)
                        if not (is_running(state) or endings[index]):
                            endings[index], final_states[index] = state.status, state
                            for seat in range(state.players):
                                rewards[index, seat] = reward(state, seat)
                                clear(final_observations[index, seat])
                                observe(state, seat, final_observations[index, seat])
                    if autoreset and not is_running(state):
                        start_next_stream(state, slots[index])
                        deal(state)
                        deals += 1
                    clear(mask)
                    if is_running(state):
                        mark_legal(state, mask)
                    action = forced_action(mask) if skip_forced and deals < MOST_DEALS else LEAVE
                note_mover(state, slots[index])
                observe(state, state.to_move, observations[index])

        self.deal_one, self.play_one, self.observe_one = deal_one, play_one, observe_one
        self.observe_all, self.progress_all, self.reward_one = observe_all, progress_all, reward_one
        self.step_all = ThreadedKernel(name, step_all)

    def __reduce__(self) -> tuple[Any, ...]:
        return kernels_for, (self.name, self.rules)


@functools.cache
def kernels_for(name: str, rules: Rules) -> Kernels:
    """The kernels of these rules. Versions of a game that have the same rules get the same kernels."""
    return Kernels(name, **rules._asdict())


@functools.cache
def turn_kernel(kernels: Kernels, policy: Callable[[Observation, Mask], int]) -> Callable[..., None]:
    """The kernel of `Batch.play_ahead`. It undoes the action that ends a turn, from a `spare` copy."""
    choose, (_, play, mark_legal, observe, _, _) = as_rule(policy), kernels.rules

    @kernel(kernels.name)
    def play_turns(
        states: np.ndarray, masks: Mask, slots: np.ndarray, spare: np.ndarray, seen: Observation, lasts: Any
    ) -> None:
        for index in range(len(slots)):
            state, mask = states[slots[index]], masks[slots[index]]
            while True:
                clear(seen)
                observe(state, state.to_move, seen)
                lasts[index] = action = choose(seen, mask)
                if not (0 <= action < len(mask) and mask[action]):
                    break
                spare[0] = state
                play(state, action)
                if state.to_move != spare[0].to_move or not is_running(state):
                    states[slots[index]] = spare[0]
                    break
                clear(mask)
                mark_legal(state, mask)

    return play_turns


@functools.cache
def move_kernel(kernels: Kernels) -> Callable[[np.ndarray, np.ndarray], None]:
    """A kernel that only deals or plays. The checks call it on records that are not quite the game's own."""
    deal, play = kernels.rules.deal, kernels.rules.play

    @kernel(kernels.name)
    def move_all(states: np.ndarray, actions: np.ndarray) -> None:
        for index in range(len(states)):
            if actions[index] == DEAL:
                deal(states[index])
            else:
                play(states[index], actions[index])

    return move_all


@functools.cache
def resample_kernel(game: str, resample: Callable[[State, int], None]) -> Callable[..., None]:
    draw_anew = as_rule(resample)

    @kernel(game)
    def resample_all(states: np.ndarray, seats: np.ndarray, keys: np.ndarray) -> None:
        for index in range(len(states)):
            states[index].rng = keys[index]
            draw_anew(states[index], seats[index])

    return resample_all


@functools.cache
def secrecy_kernel(game: str, is_secret: Callable[[State, int], bool]) -> Callable[..., None]:
    hides = gives_number(as_rule(is_secret))

    @kernel(game)
    def mark_secrets(states: np.ndarray, actions: np.ndarray, secrets: np.ndarray) -> None:
        for index in range(len(states)):
            secrets[index] = hides(states[index], actions[index])

    return mark_secrets


@functools.partial(ThreadedKernel, "shared")
def vet_actions(slots: np.ndarray, masks: Mask, chosen: np.ndarray, actions: np.ndarray) -> None:
    """Put LEAVE, PASS or ILLEGAL in place of each action that is not to be played."""
    for index in prange(len(slots)):
        if not chosen[index]:
            actions[index] = LEAVE
        elif slots[index].is_over:
            actions[index] = PASS
        elif not (0 <= actions[index] < masks.shape[1] and masks[index, actions[index]]):
            actions[index] = ILLEGAL


@functools.partial(ThreadedKernel, "shared")
def pick_at_random(slots: np.ndarray, masks: Mask, actions: np.ndarray) -> None:
    for index in prange(len(slots)):
        actions[index] = nth_legal(masks[index], roll(slots[index], count_legal(masks[index])))
