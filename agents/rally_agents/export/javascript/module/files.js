// Finding and reading the three files that are not JavaScript.

import { checkKeys, isObject, refuse, shown } from "./errors.js";

// A bundler finds these files only if each URL is spelt out in this way.
const BESIDE_MODULE = {
  "rally.json": () => new URL("./rally.json", import.meta.url),
  "rules.wasm": () => new URL("./rules.wasm", import.meta.url),
  "weights.bin": () => new URL("./weights.bin", import.meta.url),
};
const ADVICE = "if a bundler has moved the code away from its files, say where they are: load({ files })";

/** `files` is the option of `load`. */
export async function readFiles(files) {
  const names = Object.keys(BESIDE_MODULE);
  if (!(files === undefined || isAddress(files))) checkKeys(files, names, "files");
  const [description, code, weights] = await Promise.all(names.map((name) => read(name, files)));
  try {
    return { manifest: JSON.parse(new TextDecoder().decode(description)), code, weights };
  } catch (cause) {
    throw new Error(`what was loaded as rally.json is not JSON; ${ADVICE}`, { cause });
  }
}

async function read(name, files) {
  const given = isAddress(files) ? `${String(files).replace(/[^/]$/, "$&/")}${name}` : files?.[name];
  if (ArrayBuffer.isView(given)) return new Uint8Array(given.buffer, given.byteOffset, given.byteLength);
  if (given instanceof ArrayBuffer) return new Uint8Array(given);
  if (name === "rally.json" && isObject(given) && !isAddress(given))
    return new TextEncoder().encode(JSON.stringify(given)); // as a bundler imports JSON
  if (!(given === undefined || isAddress(given)))
    refuse(`files: ${name} should be a URL or bytes, not ${shown(given)}`);
  let address = name;
  try {
    address = String(given ?? BESIDE_MODULE[name]());
    return await download(address);
  } catch (cause) {
    throw new Error(`cannot load ${address}: ${cause.message}; ${ADVICE}`, { cause });
  }
}

function isAddress(value) {
  return typeof value === "string" || value instanceof URL;
}

/** In Node, an address with no scheme is a path. */
async function download(address) {
  const isFileUrl = address.startsWith("file:");
  if (
    globalThis.process?.versions?.node &&
    (isFileUrl || !(globalThis.location || /^\w\w+:/.test(address)))
  ) {
    const name = "node:fs/promises"; // not a literal, which a bundler would try to pack
    const { readFile } = await import(/* @vite-ignore */ /* webpackIgnore: true */ name);
    return readFile(isFileUrl ? new URL(address) : address);
  }
  const response = await fetch(address);
  if (!response.ok) throw new Error(`the server answers ${response.status}`);
  return new Uint8Array(await response.arrayBuffer());
}
