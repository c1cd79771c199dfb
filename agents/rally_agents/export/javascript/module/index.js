// The rules of a tabletop race and a bot that plays it. index.d.ts explains each call.

import { Bot } from "./bot.js";
import { Engine } from "./engine.js";
import { checkKeys } from "./errors.js";
import { Game } from "./game.js";
import { instantiate } from "./wasm.js";

export { RallyError } from "./errors.js";

export async function load(options = {}) {
  checkKeys(options, ["seed", "temperature"]);
  // A bundler finds these files only if each URL is spelt out in this way.
  const [description, code, weights] = await Promise.all([
    read(new URL("./rally.json", import.meta.url)),
    read(new URL("./rules.wasm", import.meta.url)),
    read(new URL("./weights.bin", import.meta.url)),
  ]);
  const manifest = JSON.parse(new TextDecoder().decode(description));
  const engine = new Engine(manifest, await instantiate(code));
  const bot = new Bot(engine, manifest.bot, weights, options);
  return Object.freeze({
    game: manifest.game,
    newGame: (given = {}) => new Game(engine, ...engine.deal(given)),
    fromPosition: (position, seed = 0) => new Game(engine, ...engine.read(position, seed)),
    legalActions(position) {
      const { table, mask } = engine.view(position);
      return table.named(mask);
    },
    observe(position, kind = "features") {
      const { table, mask, observe } = engine.view(position);
      return { observation: observe(kind), shape: table.shape(kind), mask, actionNames: table.actionNames };
    },
    choose: (position, given = {}) => bot.choose(position, given),
    analyse: (position, given = {}) => bot.analyse(position, given),
  });
}

async function read(url) {
  if (url.protocol === "file:" && globalThis.process) {
    const name = "node:fs/promises"; // not a literal, which a bundler would try to pack
    return (await import(/* @vite-ignore */ /* webpackIgnore: true */ name)).readFile(url);
  }
  const response = await fetch(url);
  if (!response.ok) throw new Error(`cannot load ${url}: the server answers ${response.status}`);
  return new Uint8Array(await response.arrayBuffer());
}
