// Reading what the compiled rules report: the events of a move, the pieces' ids, and reasons for refusals.

import { Wording } from "./wording.js";

export class Events {
  #format;
  #isOpenTable;
  #logged;
  #records;
  #types;
  #wording;

  constructor(manifest, records) {
    this.#format = manifest.events;
    this.#isOpenTable = manifest.is_open_table;
    this.#logged = new records.logged();
    this.#records = records;
    this.#types = new Map(Object.values(manifest.events.types).map((each) => [each.type, each]));
    this.#wording = new Wording(manifest.events.wording);
    this.commonReasons = manifest.common_reasons;
  }

  /** The ids of a game's pieces at its start, and the next that is free. */
  firstIds(state) {
    const count = this.#pieces(state);
    return { ids: Array.from({ length: count }, (_, id) => id), nextId: BigInt(count) };
  }

  /** Have `play` change a state, through a copy with a log. Returns the events, secrets and all, and the ids. */
  record(state, { ids, nextId }, play) {
    const [logged, { log }] = [this.#logged, this.#logged];
    logged.bytes.set(state.bytes);
    log.ids.set(ids);
    [log.count, log.next_id] = [0n, nextId];
    play(logged);
    state.bytes.set(logged.bytes.subarray(0, state.byteLength));
    const events = log.events.slice(0, Number(log.count)).map((record) => {
      const { type, fields, secrets } = this.#format.types[record.type];
      return this.#decoded(record, fields.concat(secrets), { type });
    });
    return { events, ids: [...log.ids.subarray(0, this.#pieces(state))], nextId: log.next_id };
  }

  /** Fresh copies of a step's events as a viewer may know them, and their sentence. */
  told({ events: whole }, viewer) {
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

  #decoded(record, names, fields = {}) {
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

/** The same calls, for a game whose rules report nothing. */
export class NoEvents {
  constructor({ common_reasons: commonReasons, names_actions: namesActions }) {
    Object.assign(this, { commonReasons, namesActions });
  }

  firstIds() {
    return { ids: [] };
  }

  record(state, numbering, play) {
    play(state);
    return { events: [], ids: [] };
  }

  /** A game's own `narrate` is Python. Unless the game marks its secret moves, that may hide one, so none is named. */
  told({ action }) {
    return { events: [], words: this.namesActions ? `plays ${action}` : "moves" };
  }
}

/** A value, with any typed or nested arrays copied into ordinary ones. */
function plain(value) {
  return typeof value === "object" && value ? Array.from(value, plain) : value;
}
