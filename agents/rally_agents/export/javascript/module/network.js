// A policy and value network, whose products are compiled.

import { check } from "./errors.js";
import { Resident } from "./wasm.js";

const ACTIVATIONS = {
  relu: (number) => (number > 0 ? number : 0),
  tanh: Math.tanh,
  leakyrelu: (number) => Math.max(number, 0.01 * number),
  elu: (number) => (number > 0 ? number : Math.expm1(number)),
  silu: (number) => number / (1 + Math.exp(-number)),
};
const TERM_BYTES = 8;

export class Network {
  /** `weights` is weights.bin, which is kept in the module's memory for all the bots. */
  constructor(wasm, { inputs, activation, has_value: hasValue, tile, layers }, weights) {
    Object.assign(this, { wasm, hasValue, activate: ACTIVATIONS[activation] });
    this.layers = layers.map(({ start, rows, outputs }) => {
      const end = start + rows * tile * Float32Array.BYTES_PER_ELEMENT;
      check(end <= weights.length, "weights.bin is shorter than rally.json says: export the bot again");
      const sums = new Float32Array(Math.ceil(outputs / tile) * tile);
      return { weights: new Resident(weights.address + start, rows), sums, outputs: sums.subarray(0, outputs) };
    });
    const terms = Math.max(inputs, ...layers.map((layer) => layer.outputs));
    this.terms = wasm.keep(new Uint8Array(terms * TERM_BYTES), terms);
  }

  /** A logit for each of its own kind of action, and the value. */
  heads(observation) {
    let numbers = observation;
    for (const { weights, sums, outputs } of this.layers) {
      if (numbers !== observation) {
        for (let index = 0; index < numbers.length; index++) numbers[index] = this.activate(numbers[index]);
      }
      this.wasm.apply_layer(weights, numbers, this.terms, sums);
      numbers = outputs;
    }
    return this.hasValue
      ? { logits: numbers.slice(0, -1), value: numbers.at(-1) }
      : { logits: numbers.slice(), value: null };
  }
}
