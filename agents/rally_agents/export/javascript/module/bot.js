// An exported bot. With the same seed it makes the same choices as in Python.

import { RallyError, check, checkedSeed, refuse, shown } from "./errors.js";
import { Network } from "./network.js";

const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

export class Bot {
  #decisions = 0;

  constructor(engine, description, weights, { seed = null, temperature = description.temperature ?? 0 }) {
    Object.assign(this, {
      engine,
      description,
      seed: checkedSeed(seed),
      temperature: checkedTemperature(temperature),
    });
    this.network = description.network && new Network(engine.wasm, description.network, weights);
  }

  /** Whether it can play under a set of rules. */
  plays(variant) {
    try {
      if (this.network) this.#checkFit(variant);
      return true;
    } catch (error) {
      if (error instanceof RallyError) return false;
      throw error;
    }
  }

  choose(position, options) {
    const { view, temperature, seed } = this.#question(position, options);
    const draw = (weights) => this.engine.wasm.index_by_weight(Float64Array.from(weights), this.#key(seed));
    const { wasm } = this.engine;
    if (this.network) return temperature ? view.variant.actionNames[draw(this.#chances(view, temperature))] : this.#best(view);
    const isRandom = this.description.kind === "random";
    return view.variant.actionNames[isRandom ? draw(view.mask) : wasm.greedy(view.observe("features"), view.mask)];
  }

  analyse(position, options) {
    if (!this.network)
      return { action: this.choose(position, options), probabilities: null, value: null, winChance: null };
    const { view, temperature } = this.#question(position, options);
    const [{ variant }, heads] = [view, this.#heads(view)];
    const [{ value }, chances] = [heads, this.#chances(view, temperature || 1, heads)];
    const { game, manifest } = this.engine;
    const [least, most] = game.rewardRange?.(variant.rules) ?? manifest.reward_ranges[variant.rules.players];
    const reward =
      value !== null && this.description.value_is_reward ? Math.min(Math.max(value, least), most) : null;
    return {
      action: this.#best(view, heads),
      probabilities: Object.fromEntries(variant.named(view.mask).map((name) => [name, chances[variant.actionNames.indexOf(name)]])),
      value: reward,
      winChance: reward !== null && this.#knowsChances(view, temperature) ? (reward - least) / (most - least) : null,
    };
  }

  #knowsChances({ variant: { rules }, hidesRules }, temperature) {
    const { usual_temperature, win_chance_under } = this.description;
    const options = this.engine.schema.models.Rules.properties;
    const changed = Object.keys(rules).filter((name) => options[name].omit_default && rules[name] !== undefined);
    const holds = ({ choices, ranges }) =>
      changed.every((name) => name in choices || name in ranges) &&
      Object.entries(choices).every(([name, among]) => among.some((each) => isSame(each, rules[name] ?? null))) &&
      Object.entries(ranges).every(([name, [least, most]]) => [rules[name]].flat().every((n) => least <= n && n <= most));
    const isUsual = temperature === usual_temperature && !hidesRules;
    return isUsual && this.engine.manifest.pays_for_wins[rules.players] && win_chance_under.some(holds);
  }

  #question(position, { seed, temperature = this.temperature }) {
    const view = this.engine.view(position);
    check(
      view.mask.includes(1),
      "there is nothing to choose: the game is over, or this is a waiting seat's view",
    );
    return {
      view,
      temperature: checkedTemperature(temperature),
      seed: seed === undefined ? seed : checkedSeed(seed),
    };
  }

  /** A seed of the call's own makes it the first decision of a bot with that seed. */
  #key(seed) {
    return seed === undefined
      ? this.engine.wasm.branch(this.seed, this.#decisions++)
      : this.engine.wasm.branch(seed, 0);
  }

  /** The network's outputs, with the `mask` and the `names` of its own kind of action. */
  #heads(view) {
    this.#checkFit(view.variant);
    const inputs = view.variant.inputs(view, this.description.observation, this.description.actions);
    return { ...inputs, ...this.network.heads(inputs.observation) };
  }

  #best(view, { logits, mask, names } = this.#heads(view)) {
    return names[this.engine.wasm.best_action(logits, mask)];
  }

  /** The probability of each numbered action. */
  #chances(view, temperature, { logits, mask, names } = this.#heads(view)) {
    const chances = softmax(logits, mask, temperature);
    return view.variant.actionNames.map((name) => chances[names.indexOf(name)] ?? 0);
  }

  #checkFit(variant) {
    const { name, fits, tables } = this.description;
    variant.checkFit(fits, `${name}: this network was trained`);
    const isListed = !tables || tables.includes(this.engine.game.tableOf(variant.rules));
    check(isListed, `${name}: this network was trained for rules with other observations or actions`);
  }
}

function checkedTemperature(temperature) {
  if (Number.isFinite(temperature) && temperature >= 0) return temperature;
  refuse(`temperature: should be a number from 0 up (got ${shown(temperature)})`);
}

function softmax(logits, mask, temperature) {
  const most = Math.max(...logits.filter((_, action) => mask[action]));
  const weights = Float64Array.from(logits, (logit, action) =>
    mask[action] ? Math.exp((logit - most) / temperature) : 0,
  );
  const total = weights.reduce((one, other) => one + other);
  return weights.map((weight) => weight / total);
}
