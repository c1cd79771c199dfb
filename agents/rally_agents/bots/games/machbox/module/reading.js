// From a position to a state.

import { check, refuse } from "../errors.js";
import { checkPosition, finishers, openSequences, sandOnRoad } from "./checks.js";

export function reader({ CARDS, FIXED_NAMES, KINDS, STATUS, STEERING_CARDS, STEP, wasm }) {
  const numbered = (names) => names.map((name) => CARDS.indexOf(name));

  function counted(cards) {
    const counts = CARDS.map(() => 0);
    for (const card of cards) counts[card] += 1;
    return counts;
  }

  function setCars(state, position) {
    const names = [];
    for (const group of ["racers", "police", "traffic"]) {
      if (group === "traffic") state.first_traffic = names.length;
      position[group].forEach((given, index) => {
        const [car, { lane, row, kind = "police" }] = [state.cars[names.length], given];
        car.assign(given);
        if (group === "racers")
          car.assign({ last_lane: lane, tail: row + 1 - position.rules.car_lengths[index] });
        else wasm.put_placed_car(car, KINDS.indexOf(kind), lane, row);
        const other = names.find((_, earlier) => wasm.overlap(car, state.cars[earlier]));
        check(!other, `${other} and ${group}[${index}] overlap`);
        names.push(`${group}[${index}]`);
      });
    }
    state.car_count = names.length;
    wasm.chart_cars(state);
  }

  function setTurn(state, position) {
    const { driving, placing } = position;
    state.assign(position);
    state.driven = driving === null ? state.to_move : state.players + driving;
    state.step =
      {
        driving: STEP.DRIVE,
        nitro: STEP.NITRO,
        placing: placing?.lane === null ? STEP.LANE : STEP.GAP,
        sand_owed: STEP.SAND,
        discarding: STEP.DISCARD,
      }[openSequences(position)[0]] ?? STEP.OPEN;
    if (placing) state.assign({ placing: KINDS.indexOf(placing.kind), placing_lane: placing.lane });
    if (finishers(position).length) state.status = STATUS.FINISHED;
    else if (state.turn === state.max_turns) state.status = STATUS.CUT_OFF;
  }

  /** Those that the position does not name. */
  function unseenCards(inPack, { racers, discards, deck }) {
    const hands = racers.map((racer) => racer.hand);
    const named = counted(numbered(discards.concat(deck ?? [], ...hands.filter(Array.isArray))));
    const excess = named.findIndex((count, card) => count > inPack[card]);
    check(excess < 0, `${named[excess]} ${CARDS[excess]} cards are named; the pack has ${inPack[excess]}`);
    const unseen = CARDS.flatMap((_, card) => Array(inPack[card] - named[card]).fill(card));
    const hidden = hands.filter(Number.isInteger).reduce((one, other) => one + other, 0);
    check(
      unseen.length >= hidden,
      `racers: the counted hands hold ${hidden} cards, but only ${unseen.length} are left`,
    );
    check(
      !deck || unseen.length === hidden,
      `deck: must be complete, but ${unseen.length - hidden} cards are nowhere`,
    );
    return unseen;
  }

  /** The cards as they lie; then, should a counted hand need help to finish its sequence, the same
   * with each kind of card in turn, and enough steering cards for the sand, brought to the front. */
  function* ordersToTry(position, unseen) {
    yield unseen;
    for (const first of new Set(unseen)) {
      const [front, rest] = [[first], []];
      for (const card of unseen.filter((_, index) => index !== unseen.indexOf(first))) {
        (STEERING_CARDS.includes(card) && front.length <= sandOnRoad(position) ? front : rest).push(card);
      }
      yield [...front, ...rest];
    }
  }

  /** Deal the unseen cards from the front: to the mover, the other seats, and then the deck. */
  function setCards(state, position, [...unseen]) {
    for (let places = 0; places < state.players; places++) {
      const seat = (state.to_move + places) % state.players;
      const { hand } = position.racers[seat];
      const cards = Array.isArray(hand) ? numbered(hand) : unseen.splice(0, hand);
      state.hands[seat].set(counted(cards));
      state.hand_sizes[seat] = cards.length;
    }
    const [deck, discards] = [position.deck ? numbered(position.deck) : unseen, numbered(position.discards)];
    state.assign({ deck_size: deck.length, discards_size: discards.length });
    state.deck.set(deck.reverse());
    state.discards.set(discards);
    state.discarded.set(counted(discards));
  }

  function canGoOn(state, variant) {
    if (state.status !== STATUS.RUNNING || state.step === STEP.OPEN) return true;
    const canPay = wasm.steering_count(state.hands[state.to_move]) >= state.sand_owed;
    return canPay && variant.mask(state).includes(1, state.step === STEP.NITRO ? FIXED_NAMES.length : 0);
  }

  return (state, position, variant, { shuffle }) => {
    const pack = Object.fromEntries(CARDS.map((name, card) => [name, state.pack[card]]));
    checkPosition(position, { handSize: state.hand_size, pack, nitroAdds: state.nitro_adds });
    setCars(state, position);
    setTurn(state, position);
    const unseen = unseenCards(state.pack, position);
    for (let index = unseen.length - 1; shuffle && index > 0; index--) {
      const other = wasm.roll(state, index + 1);
      [unseen[index], unseen[other]] = [unseen[other], unseen[index]];
    }
    for (const order of ordersToTry(position, unseen)) {
      setCards(state, position, order);
      if (canGoOn(state, variant)) return;
    }
    refuse(`${openSequences(position)[0]}: the mover cannot finish this sequence`);
  };
}
