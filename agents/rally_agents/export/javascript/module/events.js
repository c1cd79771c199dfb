// Reading what the compiled rules report: the events of a move, the pieces' ids, and reasons for refusals.

import { Wording } from "./wording.js";

export class Events {
  #format;
  #isOpenTable;
  #records;
  #types;
  #wording;

  constructor(manifest, records) {
    this.#format = manifest.events;
    this.#isOpenTable = manifest.is_open_table;
    this.#records = records;
    this.#types = new Map(Object.values(manifest.events.types).map((each) => [each.type, each]));
    this.#wording = new Wording(manifest.events.wording);
    this.commonReasons = manifest.events.common_reasons;
  }

  /** A copy of a state, with an empty log after its own fields. */
  withLog(state) {
    const logged = this.#records.logged.extending(state);
    logged.log.ids.forEach((_, index, ids) => (ids[index] = index));
    logged.log.next_id = BigInt(this.#pieces(state));
    return logged;
  }

  ids(logged) {
    return [...logged.log.ids.subarray(0, this.#pieces(logged))];
  }

  /** The events in a state's log, with all their secrets. */
  read({ log }) {
    return log.events.slice(0, Number(log.count)).map((record) => {
      const { type, fields, secrets } = this.#format.types[record.type];
      return { type, ...this.#decoded(record, [...fields, ...secrets]) };
    });
  }

  /** Fresh copies of some events as a viewer may know them, and their sentence. */
  told(whole, viewer) {
    const seesAll = viewer === "all" || (viewer === "spectator" && this.#isOpenTable);
    const events = whole.map((event) => {
      const { secrets, known_to: knownTo } = this.#types.get(event.type);
      const knows = seesAll || knownTo.some((field) => event[field] === viewer);
      const copy = { ...event };
      for (const field of secrets) copy[field] = knows ? plain(event[field]) : null;
      return copy;
    });
    return { events, words: this.#wording.sentence(events) };
  }

  /** `ask` fills in a record of facts, and returns a reason's number: 0 if legal, undefined if unknown. */
  reason(ask) {
    const facts = new this.#records.facts();
    const number = ask(facts);
    if (!number) return number === 0 ? null : this.commonReasons.unknown;
    return this.#wording.reason(this.#format.reasons[number], this.#decoded(facts, facts.scalars));
  }

  #decoded(record, names) {
    const fields = {};
    for (const name of names) {
      const meaning = this.#format.values[name]?.[record[name]];
      fields[name] = meaning === undefined ? plain(record[name]) : meaning;
    }
    return fields;
  }

  #pieces(state) {
    return state[this.#format.piece_count] ?? 0;
  }
}

/** A value, with any typed or nested arrays copied into ordinary ones. */
function plain(value) {
  return typeof value === "object" && value ? Array.from(value, plain) : value;
}
