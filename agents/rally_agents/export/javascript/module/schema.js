// Checking input against the JSON Schema that Python's own models give.

import { checkKeys, isObject, label, refuse, shown } from "./errors.js";

const TYPES = {
  null: [(value) => value === null, "null"],
  boolean: [(value) => typeof value === "boolean", "true or false"],
  integer: [Number.isInteger, "a whole number"],
  number: [Number.isFinite, "a finite number"],
  string: [(value) => typeof value === "string", "a string"],
  array: [Array.isArray, "a list"],
  object: [isObject, "an object with keys"],
};
const LIMITS = {
  pattern: [(value, limit) => new RegExp(limit).test(value), "match"],
  minimum: [(value, limit) => value >= limit, "be at least"],
  maximum: [(value, limit) => value <= limit, "be at most"],
  exclusiveMinimum: [(value, limit) => value > limit, "be more than"],
  exclusiveMaximum: [(value, limit) => value < limit, "be less than"],
  minItems: [(value, limit) => value.length >= limit, "have a length of at least"],
  maxItems: [(value, limit) => value.length <= limit, "have a length of at most"],
};

export class Schema {
  /** `aliases` are other names for the members of enums. */
  constructor(root, aliases = {}) {
    this.aliases = new Map(Object.entries(aliases));
    this.models = { ...root.$defs, Position: root };
    if (root.properties.rules) this.models.Rules = this.#choices(root.properties.rules)[0];
  }

  /** A checked copy, with the defaults filled in, but for those that are marked `omit_default`. */
  read(schema, value, field = "") {
    const choices = this.#choices(schema);
    const chosen = choices.find((choice) => !choice.type || TYPES[choice.type][0](value));
    if (!chosen) {
      const kinds = choices.map((choice) => TYPES[choice.type][1]).join(" or ");
      refuse(`${label(field)}should be ${kinds}, not ${shown(value)}`);
    }
    for (const keyword in LIMITS) {
      if (keyword in chosen && !LIMITS[keyword][0](value, chosen[keyword])) {
        refuse(`${field}: should ${LIMITS[keyword][1]} ${chosen[keyword]} (got ${shown(value)})`);
      }
    }
    if (chosen.enum) return this.#member(chosen.enum, value, field);
    if (chosen.properties) return this.#object(chosen, value, field);
    if (chosen.type !== "array") return value;
    return Array.from(value, (item, index) =>
      this.read(chosen.items ?? chosen.prefixItems[index], item, `${field}[${index}]`),
    );
  }

  #choices(schema) {
    if (schema.$ref) return [this.models[schema.$ref.split("/").at(-1)]];
    return (schema.anyOf ?? schema.oneOf)?.flatMap((choice) => this.#choices(choice)) ?? [schema];
  }

  #member(names, value, field) {
    const name = ["string", "number"].includes(typeof value) && String(value).trim().toLowerCase();
    const meant = names.includes(name) ? name : this.aliases.get(name);
    return names.includes(meant)
      ? meant
      : refuse(`${field}: should be one of ${names.join(", ")} (got ${shown(value)})`);
  }

  #object({ properties, required = [] }, value, field) {
    checkKeys(value, Object.keys(properties), field);
    const copy = {};
    for (const key in properties) {
      const [given, inner] = [value[key], field ? `${field}.${key}` : key];
      if (given === undefined && required.includes(key)) refuse(`${inner}: is required`);
      copy[key] = given === undefined ? properties[key].default : this.read(properties[key], given, inner);
      if (properties[key].omit_default && JSON.stringify(copy[key]) === JSON.stringify(properties[key].default)) delete copy[key];
    }
    return copy;
  }
}
