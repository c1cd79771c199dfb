// The ways into a game or a replay: the form, a file, and the address.

import { fromAddress, toAddress } from "./address.js";
import { api, insist } from "./api.js";
import { button, byId, complain, html, ignoreRepeats } from "./dom.js";
import { machbox } from "./machbox/game.js";
import { rabbit } from "./rabbit/game.js";
import { playLive } from "./live.js";
import { Setup } from "./setup.js";
import { Stage } from "./stage.js";
import { Table } from "./table.js";
import { Timeline } from "./timeline.js";

const GAMES = { machbox, rabbit };
const GONE = "This game is gone. The server has been restarted, or the game lay idle too long.";
let stage = null;

function open(position, players) {
  const game = GAMES[position.game.split("_")[0]];
  if (!game) throw new Error(`This page cannot show ${position.game}.`);
  stage?.close();
  return (stage = new Stage(game, position, players));
}

function leave() {
  stage?.close();
  toAddress("table", null);
}

/** `state` has all the steps so far. */
async function sitDown(state) {
  const table = new Table(state);
  toAddress("table", state.id);
  const own = open(state.before, state.seats);
  try {
    if (state.seats.includes(null)) await playLive(own, table, stepThrough);
    else await new Timeline(own, { ...state, start: state.before }).watch(table);
  } catch (error) {
    if (own.isOpen) throw error;
  }
}

async function stepThrough(replay) {
  const frames = await api("frames", replay);
  const players = frames.players.map((name) => (name === "person" ? null : name));
  new Timeline(open(frames.start, players), frames).finish(replay);
}

async function followAddress() {
  const id = fromAddress("table");
  if (id) await sitDown(await insist(`tables/${encodeURIComponent(id)}?since=0`));
}

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  if (event.reason.status !== 404) return complain(event.reason);
  leave();
  complain(new Error(GONE), button("Start a new game", () => (complain(null), byId("setup").requestSubmit())));
});
addEventListener("hashchange", followAddress);
ignoreRepeats(document.body);

const setup = new Setup(GAMES, async (request) =>
  sitDown(await api("tables", { ...request, seed: new URLSearchParams(location.search).get("seed") })),
);
byId("replay-file").onchange = async ({ target }) => {
  const text = await target.files[0].text();
  target.value = "";
  await stepThrough(text);
};
byId("pace").onchange = ({ target }) => document.documentElement.style.setProperty("--pace", target.value);
byId("how").onclick = () => {
  const { title, rules } = stage?.isOpen ? stage.game : setup.game;
  byId("rules").firstChild.replaceChildren(html("h2", {}, title), ...rules.map((it) => html("p", {}, it)));
  byId("rules").showModal();
  byId("rules").scrollTop = 0;
};
byId("leave").onclick = () => (!stage.isAtStake || confirm("Leave this game?")) && leave();
followAddress();
