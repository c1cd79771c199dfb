"""The course of a game: the deal, the turn, and what each action does."""

from rally_env.compiler.intrinsics import scratch
from rally_env.compiler.nonnegative import big_rule, rule
from rally_env.core.chance import roll
from rally_env.core.state import State, Status, seat_after
from rally_env.games.machbox import actions
from rally_env.games.machbox.actions import PLACING_CARDS, STEERING
from rally_env.games.machbox.cards import (
    boost_of,
    draw_up,
    nitro_together,
    play_card,
    shuffle_new_pack,
    spend,
    steal,
)
from rally_env.games.machbox.driving import advance, run, sand_on_road, steer
from rally_env.games.machbox.events import Told, tell, tell_turn_began, tell_turn_missed
from rally_env.games.machbox.legal import distance_action
from rally_env.games.machbox.options import AnyOptions
from rally_env.games.machbox.placing import place
from rally_env.games.machbox.road import Area, chart_cars, put
from rally_env.games.machbox.state import COUNTS, Card, Step
from rally_env.games.machbox.traffic import move_traffic


def longest_turn(options: AnyOptions) -> int:
    """A bound on a turn's decisions: three for a card, one for a steal, the free move and the end."""
    return 3 * options.hand_size + max(options.hand_size, options.pack.steal) + 2


@big_rule
def deal(state: State) -> None:
    state.status, state.turn, state.to_move = Status.RUNNING, 0, 0
    state.first_traffic = state.car_count = state.players
    line_up(state)
    chart_cars(state)
    shuffle_new_pack(state)
    forget_turn(state)
    draw_up(state)


@big_rule
def line_up(state: State) -> None:
    """Each seat takes the lane that it rolls, or the next free one to the right."""
    taken = 0
    for seat in range(state.players):
        lane = roll(state, state.lanes)
        while taken >> lane & 1:
            lane = (lane + 1) % state.lanes
        taken |= 1 << lane
        racer = state.cars[seat]
        put(racer, Area(lane, lane, racer.tail - racer.row, 0))
        racer.stalled, racer.recovering, racer.sand = False, False, 0
        state.counts[seat] = scratch(COUNTS)


@big_rule
def play(state: State, action: int) -> None:
    state.counts[state.to_move].cards_played += (action >= actions.STEER) & (action < actions.DRIVE)
    if action == actions.FORWARD:
        state.forward_used = True
        advance(state, state.to_move, 0, 1)
    elif action == actions.END_TURN:
        end_turn(state)
    elif action < actions.NITRO:
        play_steering(state, action - actions.STEER)
    elif action < actions.PLACE:
        play_nitro(state, Card.NITRO_3 + action - actions.NITRO)
    elif action < actions.SAND:
        play_card(state, PLACING_CARDS[action - actions.PLACE])
        state.step, state.placing = Step.LANE, action - actions.PLACE
        tell(state, Told.PLACING)
    elif action == actions.SAND:
        play_card(state, Card.SAND)
        state.cars[state.to_move].sand += 1
        tell(state, Told.SAND_SPREAD)
    elif action < actions.DRIVE:
        play_card(state, Card.STEAL)
        steal(state, seat_after(state, state.to_move, action - actions.STEAL + 1))
    elif action < actions.DISCARD:
        state.step, state.driven = Step.DRIVE, state.players + action - actions.DRIVE
        tell(state, Told.DRIVING)
    elif action < actions.LANE:
        discard(state, action - actions.DISCARD)
    elif state.step == Step.LANE:
        state.step, state.placing_lane = Step.GAP, action - actions.LANE
        tell(state, Told.LANE_CHOSEN)
    else:
        play_distance(state, action - distance_action(state, 0))


@rule
def play_steering(state: State, choice: int) -> None:
    move = STEERING[choice]
    play_card(state, move.card)
    steer(state, state.driven, move.across, move.ahead)
    close_sequence(state)
    if sand_on_road(state) > 0 and state.status == Status.RUNNING:
        state.step, state.sand_owed = Step.SAND, sand_on_road(state)
        tell(state, Told.SAND_OWED)


@rule
def play_nitro(state: State, card: int) -> None:
    play_card(state, card)
    state.step, state.nitro = Step.NITRO, nitro_together(state, state.nitro, boost_of(card))
    tell(state, Told.NITRO)


@rule
def play_distance(state: State, distance: int) -> None:
    if state.step == Step.NITRO:
        run(state, state.driven, distance)
    else:
        place(state, state.placing, state.placing_lane, distance)
    close_sequence(state)


@rule
def discard(state: State, card: int) -> None:
    spend(state, card)
    tell(state, Told.DISCARDED)
    if state.step != Step.SAND:
        state.step = Step.DISCARD
    elif state.sand_owed > 1:
        state.sand_owed -= 1
    else:
        close_sequence(state)


@rule
def close_sequence(state: State) -> None:
    state.step, state.driven = Step.OPEN, state.to_move
    state.nitro = state.placing = state.placing_lane = state.sand_owed = 0


@rule
def forget_turn(state: State) -> None:
    close_sequence(state)
    state.forward_used = False
    for index in range(state.first_traffic):
        state.cars[index].boosted = False


@big_rule
def end_turn(state: State) -> None:
    """Go on, past any missed turns, to the next seat that has a decision."""
    state.counts[state.to_move].turns_ended += 1
    state.counts[state.to_move].cards_held += state.hand_sizes[state.to_move]
    tell(state, Told.TURN_ENDED)
    while True:
        move_traffic(state)
        state.turn += 1
        state.to_move = seat_after(state, state.to_move, 1)
        forget_turn(state)
        if state.turn >= state.max_turns:
            state.status = Status.CUT_OFF
            tell(state, Told.CUT_OFF)
            return
        racer = state.cars[state.to_move]
        racer.sand, racer.recovering = 0, racer.stalled & state.recovery
        if not racer.stalled:
            tell_turn_began(state)
            draw_up(state)
            return
        racer.stalled = False
        state.counts[state.to_move].turns_missed += 1
        tell_turn_missed(state)


@rule
def reward(state: State, seat: int) -> float:
    if state.status != Status.FINISHED:
        return 0.0
    return 1.0 if state.cars[seat].row >= state.length else -1.0 / (state.players - 1)


@rule
def progress(state: State, seat: int) -> float:
    return state.cars[seat].row / state.length
