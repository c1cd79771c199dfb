// The back end of `rally serve`: its public API. A server with a token is opened as /#token=…, or asks for it.

import * as boards from "../boards.js";
import { Gone, Locked, Refused, Stale, retryAll } from "../errors.js";
import { fromAddress } from "../memory.js";

const PATIENCE = 60_000;
const GONE = "This game is gone. The server has been restarted, or the game lay idle too long.";
const ERRORS = { 409: Stale, 413: Refused, 422: Refused };
let [token, prompts] = [fromAddress("token"), 0];

const table = (id, route) => `tables/${encodeURIComponent(id)}${route}`;
const query = ({ moves, undos }) => `?at=${moves}&undos=${undos}`;

export const backend = {
  // A getter, because the boards import this module too.
  get games() {
    return Object.fromEntries(Object.keys(boards).map((name) => [name, {}]));
  },
  botsFor: async (game, rules) => (await api("bots", { game, rules })).bots.map((bot) => bot.name),
  open: (request) => api("tables", request),
  look: (id, since) => api(table(id, `?since=${since}`)),
  play: (id, { moves, undos }, actions) => api(table(id, "/play"), { actions, at: moves, undos }),
  botTurn: (id, at) => api(table(id, `/bot-turn${query(at)}`), {}),
  undo: (id, at) => api(table(id, `/undo${query(at)}`), {}),
  replay: (id) => api(table(id, "/replay")),
  legal: async (position, after) => (await api("legal", { position, after })).legal,
  apply: (position, action) => api("apply", { position, action }),
  whyNot: async (position, action) => (await api("why-not", { position, action })).why_not,
  frames: (replay) => api("frames", replay),
  review: async (replay, after, count) => (await api("review", { replay, after, count })).moves,

  /** From `search`, or from `greedy` under rules that search does not play. */
  hint(id, at) {
    const ask = (bot) => api(table(id, `/hint${query(at)}`), { bot, by_hand: true });
    return ask("search").catch((error) => (error instanceof Refused ? ask("greedy") : Promise.reject(error)));
  },
};

async function api(path, body) {
  const earlierPrompts = prompts;
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${inAscii(token)}` }) };
  const request = { method: body ? "POST" : "GET", headers, body: JSON.stringify(body), signal: AbortSignal.timeout(PATIENCE) };
  const lost = () => Promise.reject(new Error("The server does not answer. Is rally serve still running?"));
  const response = await fetch(`v1/${path}`, request).catch(lost);
  if (response.ok) return response.json().catch(lost);
  if (response.status === 404) throw new Gone(GONE);
  if (response.status === 401) {
    if (prompts === earlierPrompts) askForToken(); // calls that were under way together share one answer
    if (!token) throw new Locked("This server needs its token.");
    return api(path, body);
  }
  const { error = `The server failed, with the status ${response.status}.` } = await response.json().catch(() => ({}));
  throw new (ERRORS[response.status] ?? Error)(error[0].toUpperCase() + error.slice(1));
}

/** Browsers do not agree on how to send other letters in a header. */
const inAscii = (text) => (/^[ -~]+$/.test(text) ? text : encodeURIComponent(text));

function askForToken() {
  token = prompt(`${token ? "That token is wrong. " : ""}This server needs its token:`)?.trim();
  prompts += 1;
}

addEventListener("hashchange", () => {
  if (!fromAddress("token")) return;
  token = fromAddress("token");
  retryAll();
});
