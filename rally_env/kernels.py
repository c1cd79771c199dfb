"""The doors from Python into a game's compiled rules. They trust their arguments.

Each is compiled when first called, so a program pays only for those that it uses.
"""

from collections.abc import Callable

import numpy as np

from rally_env.chance import branch, roll
from rally_env.compiled import kernel, rule
from rally_env.state import Mask, Observation, State, Status, record

SLOT = record(
    [
        ("key", "u8"),  # the slot's k-th game is dealt from branch(key, k)
        ("dealt", "i8"),  # games so far
        ("rng", "u8"),  # the stream of `random_actions`
        ("action", "i8"),  # the action about to be played
        ("to_move", "i8"),
        ("chosen", "?"),  # whether the call under way concerns this slot
        ("is_over", "?"),
    ]
)


@rule
def clear(numbers: np.ndarray) -> None:
    for index in range(len(numbers)):
        numbers[index] = 0


class Kernels:
    """Wraps the six rules that make a game."""

    def __init__(
        self,
        name: str,
        *,
        deal: Callable[[State], None],
        play: Callable[[State, int], None],
        mark_legal: Callable[[State, Mask], None],
        observe: Callable[[State, int, Observation], None],
        reward: Callable[[State, int], float],
        progress: Callable[[State, int], float],
    ) -> None:
        """`mark_legal` and `observe` are handed zeros; `progress` runs from 0 at the start to 1."""
        self.reward = reward

        @kernel(name)
        def deal_one(states: np.ndarray, key: np.uint64) -> None:
            states[0].rng = key
            deal(states[0])

        @kernel(name)
        def play_one(states: np.ndarray, action: int, mask: Mask) -> int:
            """Play `action` unless it is -1, and refresh the mask. Returns the mover, or -1 at the end."""
            state = states[0]
            if action >= 0:
                play(state, action)
            clear(mask)
            if state.status != Status.RUNNING:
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
        def step_all(
            states: np.ndarray,
            slots: np.ndarray,
            observations: Observation,
            masks: Mask,
            final_observations: Observation,
            rewards: np.ndarray,
            endings: np.ndarray,
            autoreset: bool,
            start: int,
            stop: int,
        ) -> None:
            """For each chosen slot: play its action unless that is -1, deal anew if due, and look."""
            for index in range(start, stop):
                state, slot = states[index], slots[index]
                if not slot.chosen:
                    continue
                if slot.action >= 0 and state.status == Status.RUNNING:
                    play(state, slot.action)
                    if state.status != Status.RUNNING:
                        endings[index] = state.status
                        for seat in range(state.players):
                            rewards[index, seat] = reward(state, seat)
                            clear(final_observations[index, seat])
                            observe(state, seat, final_observations[index, seat])
                if autoreset and state.status != Status.RUNNING:
                    state.rng = branch(slot.key, slot.dealt)
                    slot.dealt += 1
                    deal(state)
                slot.to_move = state.to_move
                slot.is_over = state.status != Status.RUNNING
                clear(observations[index])
                observe(state, slot.to_move, observations[index])
                clear(masks[index])
                if not slot.is_over:
                    mark_legal(state, masks[index])

        self.deal_one, self.play_one, self.observe_one = deal_one, play_one, observe_one
        self.observe_all, self.progress_all, self.step_all = observe_all, progress_all, step_all


@kernel("shared")
def first_illegal(slots: np.ndarray, masks: Mask) -> int:
    """The first chosen, running slot whose action its mask forbids, or -1."""
    for index in range(len(slots)):
        slot = slots[index]
        if slot.chosen and not slot.is_over:
            legal = 0 <= slot.action < masks.shape[1] and masks[index, slot.action]
            if not legal:
                return index
    return -1


@kernel("shared")
def pick_at_random(slots: np.ndarray, masks: Mask, actions: np.ndarray) -> None:
    for index in range(len(slots)):
        mask = masks[index]
        legal = 0
        for action in range(len(mask)):
            legal += mask[action]
        to_pass = roll(slots[index], legal)
        for action in range(len(mask)):
            to_pass -= mask[action]
            if to_pass < 0:
                actions[index] = action
                break
