// The way in for options and positions. What it hands on is safe for the compiled rules.

import { check, checkKeys, checkWithin, checkedSeed, isObject, refuse, shown } from "./errors.js";
import { Events } from "./events.js";
import { recordClass } from "./records.js";
import { makeGame } from "./rules/index.js";
import { Schema } from "./schema.js";
import { Table } from "./table.js";

export class Engine {
  #latest = { key: null, table: null };

  constructor(manifest, wasm) {
    this.manifest = manifest;
    this.wasm = wasm;
    this.schema = new Schema(manifest.schema, manifest.constants.ALIASES);
    this.records = Object.fromEntries(
      Object.entries(manifest.records).map(([name, each]) => [name, recordClass(each)]),
    );
    this.events = new Events(manifest, this.records);
    this.game = makeGame({
      ...manifest.constants,
      STATUS: manifest.status,
      ...this,
      models: this.schema.models,
    });
  }

  /** The export's rules, with some changed. */
  tableFor(rules) {
    checkKeys(rules, Object.keys(this.schema.models.Rules.properties));
    return this.#table({ ...this.manifest.chosen_rules, ...rules }, "");
  }

  /** A table and a state. */
  deal(options) {
    checkKeys(options, ["seed", ...Object.keys(this.schema.models.Rules.properties)]);
    const { seed = 0, ...rules } = options;
    const table = this.tableFor(rules);
    const state = this.#seeded(table, seed);
    this.wasm.deal(state);
    return [table, state];
  }

  /** A table and a state, from a whole position. */
  read(given, seed) {
    const [table, position] = this.#parse(given);
    const state = this.#seeded(table, seed);
    this.game.read(state, position, table);
    return [table, state];
  }

  /** What a view's seat, or a whole position's mover, knows. */
  view(given) {
    const [table, position] = this.#parse(given);
    const [state, seat] = [table.blankState(), position.seat ?? position.to_move];
    const observe = this.game.view(state, position, table, seat);
    return {
      table,
      observe,
      mask: seat === state.to_move ? table.mask(state) : new Int8Array(table.actionNames.length),
    };
  }

  write(table, state, seat) {
    const common = {
      game: this.manifest.game,
      rules: table.copyOfRules(),
      ...(seat === null ? {} : { seat }),
    };
    return this.game.write(state, common, seat);
  }

  #seeded(table, seed) {
    const state = table.blankState();
    state.rng = this.wasm.branch(this.wasm.branch(checkedSeed(seed), 0), 0);
    return state;
  }

  #table(given, field) {
    const rules = Table.completed(this, given, field);
    const key = JSON.stringify(rules);
    if (key !== this.#latest.key) this.#latest = { key, table: new Table(this, rules) };
    return this.#latest.table;
  }

  #parse(given) {
    if (!isObject(given)) refuse(`a position is an object, not ${shown(given)}`);
    const position = this.schema.read(this.schema.models.Position, { ...given, rules: undefined });
    const isOurs = this.manifest.names.includes(position.game.trim().toLowerCase());
    check(isOurs, `game: this module plays ${this.manifest.game}, not ${shown(position.game)}`);
    const { rules = {} } = given;
    const seats = position[this.game.pieces].length;
    const table = this.#table(isObject(rules) ? { players: seats, ...rules } : rules, "rules");
    check(
      seats === table.rules.players,
      `${this.game.pieces}: there are ${seats}, for ${table.rules.players} players`,
    );
    checkWithin("to_move", position.to_move, 0, seats - 1);
    checkWithin("seat", position.seat ?? 0, 0, seats - 1);
    checkWithin("turn", position.turn, 0, table.rules.max_rounds * seats);
    return [table, { ...position, rules: table.rules }];
  }
}
