// Calling the compiled rules. They check nothing, so their callers must.
//
// Records and arrays live in JavaScript, and are copied in and out for each call. So the garbage collector
// frees a game that is dropped, and the module's memory does not grow with use.

import { Record } from "./records.js";

const PAGE = 2 ** 16;
const ALIGNMENT = 16;

/** An array that stays in the module's memory. */
class Resident {
  constructor(address, length) {
    Object.assign(this, { address, length });
  }
}

export async function instantiate(code) {
  const { instance } = await WebAssembly.instantiate(code, { env: Math });
  const { memory, __heap_base: heapBase, ...functions } = instance.exports;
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
    const result = rule(...values);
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
