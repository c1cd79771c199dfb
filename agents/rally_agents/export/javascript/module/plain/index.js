// Any registered game, as its record and its options describe it. The rules themselves are in rules.wasm.

import { check, refuse, shown } from "../errors.js";
import { readField, writeField } from "./fields.js";
import { Tables } from "./tables.js";

export function makeGame({ LAYOUTS, STATUS, TABLES, manifest, wasm }) {
  const [tables, fields] = [new Tables(TABLES, LAYOUTS), { shape: [], type: manifest.records.fields }];
  const fieldsOf = (state) => readField(state.data, state.byteOffset, fields);

  /** Fill a blank state from the fields that a position lists under `key`. */
  function read(state, position, variant, key = "state") {
    Object.assign(state, { to_move: position.to_move, turn: position.turn });
    writeField(state.data, state.byteOffset, fields, position[key], key);
    check(Object.values(STATUS).includes(state.status), `${key}.status: should be from 0 to ${STATUS.CUT_OFF}`);
    for (let seat = 0; seat < state.players; seat++)
      checkObservation(variant, variant.observation("features", "observe", state, seat), key);
    const canGoOn = state.status !== STATUS.RUNNING || variant.mask(state).includes(1);
    check(canGoOn, `${key}: the game is running, but the mover has no legal action`);
  }

  function checkObservation({ rules }, numbers, key) {
    const { features, shapes } = tables.layoutOf(rules);
    const plane = shapes.features.slice(1).reduce((one, other) => one * other, 1);
    const size = shapes.features[0] * plane;
    check(numbers.length === size, `${key}: should be ${size} numbers, not ${numbers.length}`);
    let start = 0;
    for (const { name, size, low, high } of features) {
      for (const number of numbers.slice(start, (start += size * plane))) {
        if (!(Math.fround(low) <= number && number <= Math.fround(high)))
          refuse(`${key}: ${name} is ${number}, outside ${low} to ${high}`);
      }
    }
  }

  function viewOfState(state, variant, seat) {
    return { mask: variant.mask(state, seat), observe: (kind) => variant.observation(kind, "observe", state, seat) };
  }

  function viewOfNumbers({ observation, legal }, variant) {
    const features = Float32Array.from(observation);
    checkObservation(variant, features, "observation");
    for (const name of legal) check(variant.actionNames.includes(name), `legal: there is no action ${shown(name)}`);
    return {
      mask: Int8Array.from(variant.actionNames, (name) => legal.includes(name)),
      observe(kind) {
        check(kind === "features", `a view without a guess holds only the seat's features, not ${shown(kind)}`);
        return features.slice();
      },
    };
  }

  return {
    completeRules: (given, field) => tables.complete(given, field),
    tableOf: (rules) => tables.indexOf(rules),
    actionNames: (rules) => [...tables.layoutOf(rules).actions],
    shapes: (rules) => tables.layoutOf(rules).shapes,
    features: (rules) => structuredClone(tables.layoutOf(rules).features),
    rewardRange: (rules) => tables.rewardRange(rules),
    setOptions: (state, rules) => state.bytes.set(tables.blankState(rules)),
    forSpectators: ({ game, rules, to_move, turn }) => ({ game, rules, to_move, turn }),
    scene: () => ({}),

    read(state, position, variant) {
      const isWhole = position.state !== null && position.seat === null;
      check(isWhole, "state: is required, and no seat; one seat's view is not a whole position");
      read(state, position, variant);
    },

    write(state, common, seat, variant) {
      const position = { ...common, to_move: state.to_move, turn: state.turn };
      if (seat === null) return { ...position, state: fieldsOf(state) };
      const { mask, observe } = viewOfState(state, variant, seat);
      const view = { ...position, observation: [...observe("features")], legal: variant.named(mask) };
      if (!wasm.resample || state.status !== STATUS.RUNNING) return view;
      const guess = Object.assign(state.copy(), { rng: 0n });
      wasm.resample(guess, seat);
      return { ...view, guess: fieldsOf(guess) };
    },

    view(state, position, variant, seat) {
      if (position.state !== null) {
        this.read(state, position, variant);
        return viewOfState(state, variant, seat);
      }
      check(position.observation && position.seat !== null, "state, or else seat and observation, are required");
      const given = viewOfNumbers(position, variant);
      if (position.guess === null) return given;
      read(state, position, variant, "guess");
      const guessed = viewOfState(state, variant, seat);
      const agrees =
        state.status === STATUS.RUNNING &&
        guessed.mask.every((bit, action) => bit === given.mask[action]) &&
        guessed.observe("features").every((number, index) => isClose(number, position.observation[index]));
      check(agrees, "guess: does not give the view's observation and legal actions");
      return guessed;
    },
  };
}

function isClose(one, other) {
  return Math.abs(one - other) <= 1e-5 * (1 + Math.abs(other));
}
