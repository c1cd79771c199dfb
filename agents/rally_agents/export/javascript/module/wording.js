// Sentences from the phrases and templates in rally.json, which Python reads too.
//
// In a template, `{row}` stands for the value of a field. `{kind|car}` looks that value up in the list of
// terms called `car`, and stands for the template that it finds there, or else for the one under "*".

export class Wording {
  constructor({ phrases, reasons, terms }) {
    Object.assign(this, { phrases, reasons, terms });
  }

  /** A move in words, from its events. */
  sentence(events) {
    const types = new Set(events.map((event) => event.type));
    let words = "";
    for (const { when, text, again, unless } of this.phrases) {
      if (!types.has(when.type)) continue;
      matching(when, events).forEach((event, count) => {
        if (unless.some((pattern) => matching(pattern, events).length)) return;
        words += this.#filled(count ? (again ?? text) : text, event);
      });
    }
    return words;
  }

  /** Why an action is illegal, as a whole sentence. */
  reason(name, facts) {
    const text = this.#filled(this.reasons[name], facts);
    return text[0].toUpperCase() + text.slice(1);
  }

  #filled(template, fields) {
    return template.replace(/\{(\w+)(?:\|(\w+))?\}/g, (_, name, list) => {
      const value = fields[name];
      const text = String(typeof value === "number" && value % 1 ? Number(value.toPrecision(6)) : value);
      return list ? this.#filled(this.terms[list][text] ?? this.terms[list]["*"] ?? "", fields) : text;
    });
  }
}

function matching(pattern, events) {
  return events.filter((event) => {
    for (const key in pattern) if (event[key] !== pattern[key]) return false;
    return true;
  });
}
