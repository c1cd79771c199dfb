// The rules of a tabletop race and bots that play it. index.d.ts explains each call.

import { Bot } from "./bot.js";
import { Engine } from "./engine.js";
import { checkKeys, refuse, shown } from "./errors.js";
import { readFiles } from "./files.js";
import { Game } from "./game.js";
import { readReplay } from "./replay.js";
import { instantiate } from "./wasm.js";

export { RallyError } from "./errors.js";

export async function load(options = {}) {
  checkKeys(options, ["seed", "temperature", "files"]);
  const { files, ...botOptions } = options;
  const { manifest, code, weights } = await readFiles(files);
  const engine = new Engine(manifest, await instantiate(code));
  const shared = engine.wasm.keep(weights, weights.length);
  const bots = manifest.bots.map((each) => new Bot(engine, each, shared, botOptions));
  const names = Object.freeze(manifest.bots.map((each) => each.name));

  /** The bot that a call's options name. */
  function botOf(given) {
    checkKeys(given, ["seed", "temperature", "bot"]);
    const { bot = names[0] } = given;
    const wanted = typeof bot === "string" && bot.trim().toLowerCase();
    const found = bots[names.findIndex((name) => name.trim().toLowerCase() === wanted)];
    return found ?? refuse(`bot: there is no ${shown(bot)}; this package has ${names.join(", ")}`);
  }

  return Object.freeze({
    game: manifest.game,
    bots: names,
    botsFor(rules = {}) {
      const variant = engine.variantFor(rules);
      return names.filter((_, index) => bots[index].plays(variant));
    },
    newGame: (given = {}) => new Game(engine, ...engine.deal(given)),
    fromPosition: (position, seed = null) => new Game(engine, ...engine.read(position, seed)),
    restore: (saved) => readReplay(saved, engine, Game),
    legalActions(position) {
      const { variant, mask } = engine.view(position);
      return variant.named(mask);
    },
    observe(position, kind = "features", actions = "numbered") {
      const view = engine.view(position);
      const [{ variant }, { observation, mask, names }] = [view, view.variant.inputs(view, kind, actions)];
      return {
        observation,
        shape: variant.shape(kind),
        mask,
        actionNames: names,
        ...(engine.game.features && kind === "features" && { features: engine.game.features(variant.rules) }),
      };
    },
    choose: (position, given = {}) => botOf(given).choose(position, given),
    analyse: (position, given = {}) => botOf(given).analyse(position, given),
  });
}
