// Refusing bad input, in a line that names the field and the cause.

export class RallyError extends Error {
  name = "RallyError";
}

export function refuse(complaint) {
  throw new RallyError(complaint);
}

export function check(condition, complaint) {
  if (!condition) refuse(complaint);
}

export function checkWithin(field, value, low, high) {
  if (!(Number.isInteger(value) && low <= value && value <= high)) {
    refuse(`${field}: should be a whole number from ${low} to ${high} (got ${shown(value)})`);
  }
}

export function checkKeys(object, keys, field = "") {
  if (!isObject(object)) refuse(`${label(field)}should be an object with keys, not ${shown(object)}`);
  const unknown = Object.keys(object).find((key) => !keys.includes(key));
  if (unknown !== undefined)
    refuse(`${label(field)}unknown key ${shown(unknown)}; the keys are ${keys.join(", ")}`);
}

export function checkedSeed(seed) {
  if (seed === null) return BigInt(Math.floor(Math.random() * 2 ** 53));
  const isWhole = Number.isSafeInteger(seed) || typeof seed === "bigint";
  if (isWhole && 0 <= seed && seed < 2n ** 64n) return BigInt(seed);
  refuse(`seed: should be a whole number from 0, and a BigInt from 2**53 to 2**64 - 1 (got ${shown(seed)})`);
}

export function isObject(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function label(field) {
  return field && `${field}: `;
}

export function shown(value) {
  if (Array.isArray(value)) return `a list of ${value.length}`;
  if (isObject(value)) return "an object";
  return (typeof value === "string" ? JSON.stringify(value) : String(value)).slice(0, 60);
}
