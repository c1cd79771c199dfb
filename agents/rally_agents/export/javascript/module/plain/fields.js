// A record's fields as JSON values, and back. The schema has checked what is written.

import { check } from "../errors.js";

export function readField(data, start, field) {
  const parts = partsOf(start, field);
  if (field.shape.length) return parts.map(([, ...place]) => readField(data, ...place));
  if (parts) return Object.fromEntries(parts.map(([name, ...place]) => [name, readField(data, ...place)]));
  const value = data[`get${accessor(field.type)}`](start, true);
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  return field.type === "bool" ? value !== 0 : value;
}

export function writeField(data, start, field, value, path) {
  const parts = partsOf(start, field);
  for (const [key, ...place] of parts ?? [])
    writeField(data, ...place, value[key], field.shape.length ? `${path}[${key}]` : `${path}.${key}`);
  if (parts) return;
  const name = accessor(field.type);
  const isBig = name.startsWith("Big");
  data[`set${name}`](start, isBig ? BigInt(value) : value, true);
  check(!isBig || data[`get${name}`](start, true) === BigInt(value), `${path}: does not fit a ${field.type}`);
}

/** The key, the start and the layout of each item of an array or each field of a record; null for a number. */
function partsOf(start, { shape: [length, ...shape], type }) {
  if (length !== undefined) {
    const stride = shape.reduce((one, other) => one * other, type.size ?? bitsOf(type) / 8);
    return Array.from({ length }, (_, index) => [index, start + index * stride, { shape, type }]);
  }
  return type.fields ? Object.entries(type.fields).map(([name, each]) => [name, start + each.offset, each]) : null;
}

function bitsOf(type) {
  return type === "bool" ? 8 : Number(type.match(/\d+/)[0]);
}

/** A NumPy type as DataView's methods name it. */
function accessor(type) {
  if (type === "bool") return "Uint8";
  return (type.endsWith("int64") ? "Big" : "") + type[0].toUpperCase() + type.slice(1);
}
