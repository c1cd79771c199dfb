// What is particular to Machbox Rally. The rules themselves are in rules.wasm.

import { check } from "../errors.js";
import { reader } from "./reading.js";
import { writer } from "./writing.js";

export function makeGame(parts) {
  const { CARDS, FIXED_NAMES, KINDS, FEATURE_SIZES, MAX_PACK, MIN_RIVALS, USUAL_HAND, USUAL_PACK } = parts;
  const read = reader(parts);
  const numbered = (verb, first, length) => Array.from({ length }, (_, index) => `${verb}:${first + index}`);

  return {
    pieces: "racers",
    actionNames: (rules) => [
      ...FIXED_NAMES,
      ...numbered("lane", 0, rules.lanes),
      ...numbered("distance", 1, rules.length),
    ],
    observationSize: ({ lanes, players }) =>
      FEATURE_SIZES.fixed + Math.max(MIN_RIVALS, players - 1) * FEATURE_SIZES.rival + lanes * FEATURE_SIZES.lane,
    write: writer(parts),
    forSpectators: ({ deck, ...position }) => ({
      ...position,
      racers: position.racers.map((racer) => ({ ...racer, hand: racer.hand.length })),
    }),
    scene: ({ lanes, length, cars }, ids) => ({
      lanes,
      length,
      cars: ids.map((id, index) => {
        const { kind, lane, last_lane: lastLane, tail, row, stalled, recovering } = cars[index];
        return { id, kind: KINDS[kind], lane, lastLane, tail, row, stalled, recovering };
      }),
    }),
    read: (state, position, variant) => read(state, position, variant, { shuffle: true }),

    setOptions(state, { players, lanes, car_lengths: lengths, hand_size: hand = USUAL_HAND, pack = {}, nitro }) {
      check(lanes >= players, `lanes: ${players} players need ${players} lanes, not ${lanes}`);
      const counts = CARDS.map((name, card) => pack[name] ?? USUAL_PACK[card]);
      const size = counts.reduce((one, other) => one + other);
      check(size <= MAX_PACK, `pack: has ${size} cards, and may have at most ${MAX_PACK}`);
      check(size >= players * hand, `pack: has ${size} cards, but ${players} hands of ${hand} need ${players * hand}`);
      state.pack.set(counts);
      state.assign({ hand_size: hand, nitro_adds: nitro === "add" });
      state.first_traffic = state.car_count = players;
      lengths.forEach((rows, seat) =>
        state.cars[seat].assign({ kind: KINDS.indexOf("racer"), tail: 1 - rows }),
      );
    },

    view(state, position, variant, seat) {
      read(state, position, variant, { shuffle: false });
      const { hand } = position.racers[seat];
      check(
        Array.isArray(hand) || !hand,
        `racers[${seat}].hand: the observer's own cards must be named, not counted`,
      );
      return { observe: (kind) => variant.observation(kind, "observe", state, seat) };
    },
  };
}
