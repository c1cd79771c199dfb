"""Leduc poker: a game of bluffing in one file, whose trained policy OpenSpiel judges exactly.

    rally --import examples/leduc_poker.py train leduc --config configs/bluffing.toml --out runs/leduc
    python examples/leduc_poker.py runs/leduc        # prints its exploitability; needs the `openspiel` extra

`RULES` explains the game. A seat can lose at most 13 chips, so the rewards are chips / 13.
"""

import sys
from typing import Any, Literal

import rally_env
from rally_env.authoring import (
    Block,
    Feature,
    Mask,
    Model,
    Observation,
    Presentation,
    Seats,
    State,
    Status,
    record_at,
    roll,
    rule,
    state_record,
)

RULES = """The pack has two jacks, two queens and two kings. Each player antes a chip and gets a card in
secret. After a round of betting, one more card is turned up for both, and a second round follows.

Call to match the rival's stake, or to check. Raise to go 2 chips beyond it, or 4 in the second round; a round
has at most two raises. Fold to give up your stake.

At the showdown, a pair with the shared card wins the rival's stake, or else the higher card does."""
WORDS = Presentation(title="Leduc poker", explain=lambda options: RULES, reward_unit=("chip", 13))

RANKS, PACK_SIZE, MOST_CHIPS = 3, 6, 13
ROUNDS, MOST_TURNS, MOST_RAISES = 2, 4, 2  # the last two are for each round
FOLD, CALL, RAISE = range(3)
NONE = -1
SHARED = 2  # the place of the shared card in `cards`, after those of the two seats

STATE = state_record(
    [
        ("cards", "i1", (3,)),  # from 0 to 5; half of that is the rank
        ("stakes", "i1", (2,)),  # the chips that each seat has put in
        ("round", "i1"),
        ("folded", "i1"),  # the seat that has, or NONE
        ("actions", "i1", (ROUNDS, MOST_TURNS)),  # NONE for those still to come
    ]
)
FACES = ["jack", "queen", "king"]
TURNS = [f"round {round + 1} turn {turn + 1}" for round in range(ROUNDS) for turn in range(MOST_TURNS)]
SEEN = Block(
    "own",
    Feature("card", "", items=FACES),
    Feature("shared_card", "", items=FACES),
    Feature("pair", "the two cards have the same rank"),
    Feature("stakes", "the chips put in", items=Seats(2), scale=MOST_CHIPS),
    Feature("seat", "", items=["moves second"]),
    Feature("calls", "checks and calls so far", items=TURNS),
    Feature("raises", "bets and raises so far", items=TURNS),
)
SEEN_FIELDS = SEEN.dtype


class Options(Model):
    players: Literal[2] = 2


def deal(state: State) -> None:
    state.status, state.turn, state.to_move, state.round, state.folded = Status.RUNNING, 0, 0, 0, NONE
    state.stakes[:], state.actions[:], state.cards[:] = 1, NONE, NONE
    fill_cards(state)


def resample(state: State, seat: int) -> None:
    """A seat sees only ranks, so it does not know the suits of its own card and the shared one either."""
    own, shared = state.cards[seat] // 2, state.cards[SHARED] // 2
    state.cards[:] = NONE
    state.cards[seat] = 2 * own
    if state.round == 1:
        state.cards[SHARED] = 2 * shared + (shared == own)
    fill_cards(state)


@rule
def fill_cards(state: State) -> None:
    """Draw a card from the rest of the pack for each place that has none."""
    for place in range(len(state.cards)):
        while state.cards[place] == NONE:
            card = roll(state, PACK_SIZE)
            if card != state.cards[0] and card != state.cards[1] and card != state.cards[SHARED]:
                state.cards[place] = card


@rule
def count(state: State, action: int) -> int:
    """How often an action has been taken in this round."""
    total = 0
    for taken in state.actions[state.round]:
        total += taken == action
    return total


def mark_legal(state: State, mask: Mask) -> None:
    mask[FOLD] = state.stakes[0] != state.stakes[1]
    mask[CALL] = True
    mask[RAISE] = count(state, RAISE) < MOST_RAISES


def play(state: State, action: int) -> None:
    """A raise is 2 chips in the first round and 4 in the second. A round ends with any call but a first."""
    seat, turn = state.to_move, MOST_TURNS - count(state, NONE)
    state.actions[state.round, turn] = action
    state.turn, state.to_move = state.turn + 1, 1 - seat
    if action == FOLD:
        state.folded, state.status = seat, Status.FINISHED
        return
    state.stakes[seat] = state.stakes[1 - seat] + (action == RAISE) * (2, 4)[state.round]
    if action == CALL and turn > 0 and state.round == 0:
        state.round, state.to_move = 1, 0
    elif action == CALL and turn > 0:
        state.status = Status.FINISHED


def observe(state: State, seat: int, observation: Observation) -> None:
    seen = record_at(observation, 0, SEEN_FIELDS)
    seen.card[state.cards[seat] // 2], seen.seat = 1, seat
    if state.round == 1:
        seen.shared_card[state.cards[SHARED] // 2] = 1
        seen.pair = state.cards[SHARED] // 2 == state.cards[seat] // 2
    seen.stakes[0], seen.stakes[1] = state.stakes[seat] / MOST_CHIPS, state.stakes[1 - seat] / MOST_CHIPS
    for place in range(ROUNDS * MOST_TURNS):
        action = state.actions[place // MOST_TURNS, place % MOST_TURNS]
        seen.calls[place], seen.raises[place] = action == CALL, action == RAISE


@rule
def strength(state: State, seat: int) -> int:
    rank = state.cards[seat] // 2
    return -1 if seat == state.folded else RANKS if rank == state.cards[SHARED] // 2 else rank


def reward(state: State, seat: int) -> float:
    ours, theirs = strength(state, seat), strength(state, 1 - seat)
    chips = state.stakes[1 - seat] if ours > theirs else -state.stakes[seat] if ours < theirs else 0
    return chips / MOST_CHIPS


LEDUC = rally_env.register_game(
    "leduc",
    state=STATE,
    options=Options,
    action_names=["fold", "call", "raise"],
    layout=SEEN,
    deal=deal,
    play=play,
    mark_legal=mark_legal,
    observe=observe,
    reward=reward,
    resample=resample,
    presentation=WORDS,
)

# That is the whole game. The rest lets OpenSpiel judge a bot, in its own implementation of the rules.


def same_hand(theirs: Any) -> rally_env.Game:
    """Our game for one of OpenSpiel's states, which numbers the cards and the actions as we do."""
    history = theirs.full_history()
    cards = [step.action for step in history if step.player < 0]
    cards += [card for card in range(PACK_SIZE) if card not in cards]
    start = rally_env.new_game(LEDUC).position()
    start["state"]["cards"] = cards[: SHARED + 1]
    game = rally_env.from_position(start)
    for step in history:
        if step.player >= 0:
            game.play(step.action)
    return game


def exploitability(bot: Any) -> float:
    """What a best response wins, in chips a hand, averaged over the seats. It is 0 at an equilibrium."""
    import pyspiel
    from open_spiel.python import policy
    from open_spiel.python.algorithms import exploitability as exact

    table = policy.TabularPolicy(leduc := pyspiel.load_game("leduc_poker"))
    for row, game in enumerate(map(same_hand, table.states)):
        chances = bot.probabilities(game.observation()[None], game.action_mask()[None])
        table.action_probability_array[row] = chances[0]
    return exact.exploitability(leduc, table)


if __name__ == "__main__":
    from rally_agents import load_bot

    print(f"Exploitability: {exploitability(load_bot(sys.argv[1])):.4f} chips a hand.")
