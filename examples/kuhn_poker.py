"""Kuhn poker: a whole game in one file, and the exact exploitability of a policy for it.

    rally --import examples/kuhn_poker.py train kuhn --config configs/bluffing.toml --out runs/kuhn
    python examples/kuhn_poker.py runs/kuhn          # prints its exploitability

`RULES` explains the game. The rewards are chips / 2. With perfect play the first seat loses 1/18 of a chip
a hand.
"""

import sys
from collections.abc import Callable
from itertools import permutations
from typing import Any, Literal

import rally_env
from rally_env.authoring import (
    Block,
    Feature,
    Mask,
    Model,
    Observation,
    Presentation,
    State,
    Status,
    record_at,
    roll,
    rule,
    state_record,
)

RULES = """Each player antes a chip, and gets the jack, the queen or the king in secret. In turn, pass or
bet one more chip. Who passes after a bet gives up. After two passes or two bets, the higher card wins."""
WORDS = Presentation(title="Kuhn poker", explain=lambda options: RULES, reward_unit=("chip", 2))

CARDS, MOST_TURNS = 3, 3
PASS, BET = 0, 1

STATE = state_record(
    [
        ("cards", "i1", (2,)),  # each seat's: 0 is the jack, 1 the queen, 2 the king
        ("actions", "i1", (MOST_TURNS,)),  # PASS or BET, for each turn so far
    ]
)
TURNS = [f"turn {turn + 1}" for turn in range(MOST_TURNS)]
SEEN = Block(
    "own",
    Feature("card", "", items=["jack", "queen", "king"]),
    Feature("seat", "", items=["moves second"]),
    Feature("passes", "", items=TURNS),
    Feature("bets", "", items=TURNS),
)
SEEN_FIELDS = SEEN.dtype


class Options(Model):
    players: Literal[2] = 2


def deal(state: State) -> None:
    state.status, state.turn, state.to_move = Status.RUNNING, 0, 0
    state.cards[0] = roll(state, CARDS)
    resample(state, 0)
    state.actions[:] = PASS


def play(state: State, action: int) -> None:
    """The hand ends with the answer to a bet, or with a second pass."""
    if state.turn > 0 and (state.actions[state.turn - 1] == BET or action == PASS):
        state.status = Status.FINISHED
    state.actions[state.turn] = action
    state.turn += 1
    state.to_move = state.turn % 2


def mark_legal(state: State, mask: Mask) -> None:
    mask[PASS] = mask[BET] = True


def observe(state: State, seat: int, observation: Observation) -> None:
    seen = record_at(observation, 0, SEEN_FIELDS)
    seen.card[state.cards[seat]], seen.seat = 1, seat
    for turn in range(state.turn):
        seen.passes[turn], seen.bets[turn] = state.actions[turn] == PASS, state.actions[turn] == BET


@rule
def stake(state: State, seat: int) -> int:
    """The chips that a seat has put in."""
    return 1 + (state.actions[seat] == BET or (seat == 0 and state.actions[2] == BET))


def reward(state: State, seat: int) -> float:
    """The greater stake wins, and between equal stakes the higher card."""
    ours, theirs = stake(state, seat), stake(state, 1 - seat)
    wins = ours > theirs if ours != theirs else state.cards[seat] > state.cards[1 - seat]
    return theirs / 2 if wins else -ours / 2


@rule
def resample(state: State, seat: int) -> None:
    """All that a seat cannot know is which of the other two cards its rival has."""
    state.cards[1 - seat] = (state.cards[seat] + 1 + roll(state, CARDS - 1)) % CARDS


KUHN = rally_env.register_game(
    "kuhn",
    state=STATE,
    options=Options,
    action_names=["pass", "bet"],
    layout=SEEN,
    deal=deal,
    play=play,
    mark_legal=mark_legal,
    observe=observe,
    reward=reward,
    resample=resample,
    presentation=WORDS,
)

# That is the whole game. The rest measures a policy: a function from a game to its mover's chances.

Policy = Callable[[rally_env.Game], Any]
Reached = list[tuple[rally_env.Game, float]]  # games with the same moves so far, and how likely each is


def chips(reached: Reached, policy: Policy, seat: int, responds: bool) -> float:
    """What a seat that holds one card wins from here: by the policy, or by its best response to it."""
    if reached[0][0].is_over:
        return sum(2 * game.rewards[seat] * chance for game, chance in reached)
    is_free, outcomes = responds and reached[0][0].to_move == seat, []
    for action in (PASS, BET):
        onward = [
            (game.copy(), chance * (1 if is_free else policy(game)[action])) for game, chance in reached
        ]
        for game, _ in onward:
            game.play(action)
        outcomes.append(chips(onward, policy, seat, responds))
    return max(outcomes) if is_free else sum(outcomes)


def value(policy: Policy, seat: int = 0, responds: bool = False) -> float:
    """A seat's mean chips a hand, over all six deals."""
    by_card: list[Reached] = [[] for _ in range(CARDS)]
    for cards in permutations(range(CARDS), 2):
        state = {"status": Status.RUNNING, "cards": cards, "actions": [PASS] * MOST_TURNS}
        by_card[cards[seat]].append((rally_env.from_position({"game": "kuhn", "state": state}), 1 / 6))
    return sum(chips(reached, policy, seat, responds) for reached in by_card)


def exploitability(policy: Policy) -> float:
    """What a best response wins, in chips a hand, averaged over the seats. It is 0 at an equilibrium."""
    return (value(policy, 0, responds=True) + value(policy, 1, responds=True)) / 2


def policy_of(bot: Any) -> Policy:
    return lambda game: bot.probabilities(game.observation()[None], game.action_mask()[None])[0]


if __name__ == "__main__":
    from rally_agents import load_bot

    learnt = policy_of(load_bot(sys.argv[1]))
    print(f"The first seat's value: {value(learnt):.4f}, where perfect play gives {-1 / 18:.4f}.")
    print(f"Exploitability: {exploitability(learnt):.4f} chips a hand.")
