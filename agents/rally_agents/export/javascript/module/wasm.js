// Calling the compiled rules. A built-in game's check nothing, so their callers must. Any other game's trap
// at an index that is out of bounds.
//
// Records and arrays live in JavaScript, and are copied in and out for each call. So the garbage collector
// frees a game that is dropped, and the module's memory does not grow with use.

import { refuse } from "./errors.js";
import { Record } from "./records.js";

const PAGE = 2 ** 16;
const ALIGNMENT = 16;
const MATH = { exp2: (power) => 2 ** power, fmod: (one, other) => one % other };

/** C's math functions by name. Those that end in f are for float32. */
const ENV = new Proxy({}, { get: (_, name) => MATH[name.replace(/f$/, "")] ?? Math[name.replace(/f$/, "")] });

/** An array that stays in the module's memory. */
export class Resident {
  constructor(address, length) {
    Object.assign(this, { address, length });
  }
}

export async function instantiate(code) {
  const { instance } = await WebAssembly.instantiate(code, { env: ENV });
  const { memory, __heap_base: heapBase, __stack_pointer: stack, ...functions } = instance.exports;
  const stackTop = stack?.value;
  let [heap, free] = [new Uint8Array(memory.buffer), heapBase.value];

  /** Returns the next free address. */
  function store(bytes, address) {
    const end = address + Math.ceil(bytes.length / ALIGNMENT) * ALIGNMENT;
    if (end > heap.length) {
      memory.grow(Math.ceil((end - heap.length) / PAGE));
      heap = new Uint8Array(memory.buffer);
    }
    heap.set(bytes, address);
    return end;
  }

  function guarded(rule, values) {
    try {
      return rule(...values);
    } catch (error) {
      if (!(stack && error instanceof WebAssembly.RuntimeError)) throw error;
      stack.value = stackTop;
      refuse("state: no game reaches it; the rules meet an index out of bounds");
    }
  }

  function call(rule, ...given) {
    const [values, copies] = [[], []];
    let top = free;
    for (const each of given) {
      if (typeof each !== "object") values.push(each);
      else if (each instanceof Resident) values.push(each.address, each.length);
      else {
        const bytes = new Uint8Array(each.buffer, each.byteOffset, each.byteLength);
        values.push(top);
        if (!(each instanceof Record)) values.push(each.length);
        copies.push([bytes, top]);
        top = store(bytes, top);
      }
    }
    const result = guarded(rule, values);
    for (const [bytes, address] of copies) bytes.set(heap.subarray(address, address + bytes.length));
    return result;
  }

  return {
    ...Object.fromEntries(Object.entries(functions).map(([name, rule]) => [name, call.bind(null, rule)])),
    /** For as long as the module lives. `length` counts the array's items. */
    keep(bytes, length) {
      const resident = new Resident(free, length);
      free = store(bytes, free);
      return resident;
    },
  };
}
