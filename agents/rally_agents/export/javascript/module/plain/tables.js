// The sets of rules that the export has listed. The package plays no others.

import { label, refuse, shown } from "../errors.js";

export class Tables {
  constructor(tables, layouts) {
    Object.assign(this, { tables, layouts });
    this.indices = new Map(tables.map(({ rules }, index) => [JSON.stringify(rules), index]));
  }

  /** Every option, from those that are given. */
  complete(given, field) {
    const [rules, advice] = [Object.entries(given).filter(([, value]) => value != null), "export it again for that"];
    let found = this.tables;
    for (const [name, value] of rules) {
      const allowed = new Set(found.map((table) => JSON.stringify(table.rules[name] ?? null)));
      found = found.filter((table) => spelling(table.rules[name]) === spelling(value));
      if (!found.length)
        refuse(`${label(field)}${name}: this package plays ${[...allowed].join(", ")}, not ${shown(value)}; ${advice}`);
    }
    const isGiven = (name) => rules.some(([key]) => key === name);
    const table = found.find((each) => Object.keys(each.rules).every((name) => isGiven(name) || each.implied.includes(name)));
    return table?.rules ?? refuse(`${label(field)}this package does not play the other options' defaults; ${advice}`);
  }

  indexOf(rules) {
    return this.indices.get(JSON.stringify(rules));
  }

  layoutOf(rules) {
    return this.layouts[this.tables[this.indexOf(rules)].layout];
  }

  rewardRange(rules) {
    return this.tables[this.indexOf(rules)].reward_range;
  }

  blankState(rules) {
    return this.tables[this.indexOf(rules)].blank_state.match(/../g).map((byte) => parseInt(byte, 16));
  }
}

/** The same text for equal values, whatever the order of their keys. */
function spelling(value) {
  if (typeof value !== "object" || value === null) return `${typeof value} ${String(value)}`;
  return `[${Object.keys(value).sort().map((key) => `${key}: ${spelling(value[key])}`)}]`;
}
