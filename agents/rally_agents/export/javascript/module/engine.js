// The way in for options and positions. What it hands on is safe for the compiled rules.

import { check, checkKeys, checkWithin, checkedSeed, isObject, refuse, shown } from "./errors.js";
import { Events, NoEvents } from "./events.js";
import { recordClass } from "./records.js";
import { makeGame } from "./rules/index.js";
import { Schema } from "./schema.js";
import { Variant } from "./variant.js";

export class Engine {
  #latest = { key: null, variant: null };

  constructor(manifest, wasm) {
    this.manifest = manifest;
    this.wasm = wasm;
    this.schema = new Schema(manifest.schema, manifest.constants.ALIASES);
    this.records = Object.fromEntries(
      Object.entries(manifest.records).map(([name, each]) => [name, recordClass(each)]),
    );
    this.events = manifest.events ? new Events(manifest, this.records) : new NoEvents(manifest);
    this.game = makeGame({
      ...manifest.constants,
      STATUS: manifest.status,
      ...this,
      models: this.schema.models,
    });
  }

  /** The export's rules, with some changed. */
  variantFor(rules) {
    checkKeys(rules, Object.keys(this.schema.models.Rules.properties));
    return this.#variant({ ...this.manifest.chosen_rules, ...rules }, "");
  }

  /** Deal a game. Returns its variant and its state. */
  deal(options) {
    checkKeys(options, ["seed", ...Object.keys(this.schema.models.Rules.properties)]);
    const { seed = 0, ...rules } = options;
    const variant = this.variantFor(rules);
    const state = this.#seeded(variant, seed);
    this.wasm.deal(state);
    return [variant, state];
  }

  /** Set up a whole position. Returns its variant and its state. */
  read(given, seed) {
    const [variant, position] = this.#parse(given);
    const state = this.#seeded(variant, seed);
    this.game.read(state, position, variant);
    return [variant, state];
  }

  /** What a view's seat, or a whole position's mover, knows. */
  view(given) {
    const [variant, position] = this.#parse(given);
    const [state, seat] = [variant.blankState(), position.seat ?? position.to_move];
    const { mask, ...seen } = this.game.view(state, position, variant, seat);
    return { variant, state, ...seen, mask: mask ?? variant.mask(state, seat) };
  }

  write(variant, state, seat) {
    const common = {
      game: this.manifest.game,
      rules: variant.copyOfRules(),
      ...(seat === null ? {} : { seat }),
    };
    return this.game.write(state, common, seat, variant);
  }

  #seeded(variant, seed) {
    const state = variant.blankState();
    state.rng = this.wasm.branch(this.wasm.branch(checkedSeed(seed), 0), 0);
    return state;
  }

  #variant(given, field) {
    const rules = Variant.completed(this, given, field);
    const key = JSON.stringify(rules);
    if (key !== this.#latest.key) this.#latest = { key, variant: new Variant(this, rules) };
    return this.#latest.variant;
  }

  #parse(given) {
    if (!isObject(given)) refuse(`a position is an object, not ${shown(given)}`);
    const isForeign = typeof given.game === "string" && !this.manifest.names.includes(given.game.trim().toLowerCase());
    check(!isForeign, `game: this module plays ${this.manifest.game}, not ${shown(given.game)}`);
    const position = this.schema.read(this.schema.models.Position, { ...given, rules: undefined });
    const { rules = {} } = given;
    const pieces = position[this.game.pieces]?.length;
    const variant = this.#variant(isObject(rules) ? { players: pieces, ...rules } : rules, "rules");
    const { players: seats, max_turns: mostTurns } = variant.blankState();
    check((pieces ?? seats) === seats, `${this.game.pieces}: there are ${pieces}, for ${seats} players`);
    checkWithin("to_move", position.to_move, 0, seats - 1);
    checkWithin("seat", position.seat ?? 0, 0, seats - 1);
    checkWithin("turn", position.turn, 0, mostTurns);
    return [variant, { ...position, rules: variant.rules }];
  }
}
