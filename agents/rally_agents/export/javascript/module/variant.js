// A game under one set of rule options, which are checked.

import { check, checkKeys, refuse, shown } from "./errors.js";

export class Variant {
  #engine;
  #json;
  #blank;

  constructor(engine, rules) {
    this.#engine = engine;
    this.#json = JSON.stringify(rules, (_, value) => value ?? undefined);
    this.rules = rules;
    this.#blank = engine.records.state.from(engine.manifest.blank_state);
    this.#blank.assign(rules);
    this.#blank.max_turns = rules.max_rounds * rules.players;
    engine.game.setOptions(this.#blank, rules);
    this.actionNames = Object.freeze(engine.game.actionNames(rules));
  }

  /** Every option, from those that are given. */
  static completed({ manifest, schema, game }, given, field) {
    const [model, inner] = [schema.models.Rules, (name) => (field ? `${field}.${name}` : name)];
    checkKeys(given, Object.keys(model.properties), field);
    if (game.completeRules) return game.completeRules(given, field);
    const rules = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined));
    const players = schema.read(
      model.properties.players,
      rules.players ?? model.properties.players.default,
      inner("players"),
    );
    for (const name of manifest.each_seat.filter((name) => name in rules)) {
      if (!Array.isArray(rules[name])) rules[name] = Array(players).fill(rules[name]);
      check(
        rules[name].length === players,
        `${inner(name)}: should be one number, or one for each of ${players} seats`,
      );
    }
    const all = schema.read(model, { ...manifest.default_rules[players], ...rules }, field);
    return {
      ...all,
      ...game.dependentDefaults?.(all),
      ...Object.fromEntries(Object.keys(rules).map((name) => [name, all[name]])),
    };
  }

  blankState() {
    return this.#blank.copy();
  }

  copyOfRules() {
    return JSON.parse(this.#json);
  }

  /** It is empty unless the game is running and the seat is to move. */
  mask(state, seat = state.to_move) {
    const mask = new Int8Array(this.actionNames.length);
    if (state.status === this.#engine.manifest.status.RUNNING && seat === state.to_move)
      this.#engine.wasm.mark_legal(state, mask);
    return mask;
  }

  named(mask) {
    return this.actionNames.filter((_, action) => mask[action]);
  }

  /** The shape of an observation. Some kinds exist only under rules that are like the export's. */
  shape(kind) {
    const { game, manifest } = this.#engine;
    const kinds = Object.keys(manifest.observations);
    if (!kinds.includes(kind))
      refuse(`observation: should be one of ${kinds.join(", ")} (got ${shown(kind)})`);
    if (game.shapes) return [...game.shapes(this.rules)[kind]];
    if (kind === "features") return [game.observationSize(this.rules)];
    this.checkFit(manifest.observations[kind].fits, `the observation ${kind} was exported`);
    return [...manifest.observations[kind].shape];
  }

  /** `write` is the rule for that kind, and takes `given` and then the numbers. */
  observation(kind, write, ...given) {
    const numbers = new Float32Array(this.shape(kind).reduce((one, other) => one * other));
    this.#engine.wasm[kind === "features" ? write : `${write}_${kind}`](...given, numbers);
    return numbers;
  }

  /** A view's observation, and its mask in a kind of action. `names` has the action that each of those is now. */
  inputs({ state, observe, mask: numbered }, kind, actions) {
    const [observation, { manifest, wasm }] = [observe(kind), this.#engine];
    if (actions === "numbered") return { observation, mask: numbered, names: this.actionNames };
    const fits = actions === manifest.observations[kind].actions;
    check(fits, `actions: ${shown(actions)} do not go with the observation ${kind}`);
    const [indices, count] = [new Int16Array(numbered.length), manifest.relative_actions.length];
    const [mask, names] = [new Int8Array(count), Array(count).fill(null)];
    wasm.renumber(state, indices);
    indices.forEach((index, action) => ([mask[index], names[index]] = [numbered[action], this.actionNames[action]]));
    return { observation, mask, names };
  }

  checkFit(fits, what) {
    for (const [name, values] of Object.entries(fits)) {
      if (!values.includes(this.rules[name]))
        refuse(`${what} for ${name}=${values.join(" or ")}, not ${this.rules[name]}`);
    }
  }
}
