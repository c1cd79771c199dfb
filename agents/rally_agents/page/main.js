// The ways into a game or a replay: the form, a file, and the address.

import { backend } from "./backend.js";
import * as boards from "./boards.js"; // written by `page_files`
import { byId, complain, html, ignoreRepeats, keepKeysForTheGame } from "./dom.js";
import { Gone, Refused, insist } from "./errors.js";
import { playLive } from "./live.js";
import { fromAddress, recall, remember, toAddress } from "./memory.js";
import { plainGame } from "./plain/game.js";
import { Setup } from "./setup.js";
import { Stage } from "./stage.js";
import { Table } from "./table.js";
import { Timeline } from "./timeline.js";

const GAMES = Object.fromEntries(
  Object.entries(backend.games).map(([name, { plain }]) => [name, plain ? plainGame(name, plain) : boards[name]]),
);
let stage = null;

function open(position, players) {
  const game = GAMES[position.game.replace(/_v\d+$/, "")];
  if (!game) throw new Refused(`This page cannot show ${position.game}.`);
  stage?.close();
  return (stage = new Stage(game, position, players));
}

function keepTable(id) {
  toAddress("table", id);
  remember("table", id);
  byId("resume").hidden = true;
}

function leave() {
  stage?.close();
  keepTable(null);
  setup.refresh(); // the server may have other bots by now
}

/** `state` has all the steps so far. */
async function sitDown(state) {
  const table = new Table(state);
  keepTable(state.id);
  const own = open(state.before, state.seats);
  if (state.notice) complain({ message: state.notice });
  try {
    if (state.seats.includes(null)) await playLive(own, table, stepThrough);
    else await new Timeline(own, { ...state, start: state.before, start_ids: state.ids_before }).watch(table);
  } catch (error) {
    if (own.isOpen) throw error;
  }
}

async function stepThrough(replay, isFromFile = false) {
  const frames = await backend.frames(replay);
  const players = frames.players.map((name) => (name === "person" ? null : name));
  new Timeline(open(frames.start, players), frames, isFromFile).finish(replay);
}

async function openFile(file) {
  const replay = await file.text().then(JSON.parse).catch(() => null);
  if (!replay?.start || !replay.moves) throw new Refused(`“${file.name}” is not a replay. Choose one that this page saved, or that rally recorded.`);
  await stepThrough(replay, true).catch((error) => {
    throw error instanceof Refused ? new Refused(`The replay “${file.name}” cannot be shown. ${error.message}`) : error;
  });
}

function setPace(pace) {
  document.documentElement.style.setProperty("--pace", (byId("pace").value = pace));
  remember("pace", pace);
}

async function resume(id) {
  if (id) await sitDown(await insist(() => backend.look(id, 0)));
}

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  if (event.reason instanceof Gone) leave();
  complain(event.reason);
});
addEventListener("hashchange", () => resume(fromAddress("table")));
ignoreRepeats(document.body);
keepKeysForTheGame(byId("pace"));

const setup = new Setup(GAMES, async (request) =>
  sitDown(await backend.open({ ...request, seed: new URLSearchParams(location.search).get("seed") })),
);
byId("replay-file").onchange = ({ target }) => target.files.length && openFile(target.files[0]).finally(() => (target.value = ""));
byId("pace").onchange = ({ target }) => setPace(target.value);
setPace(recall("pace") ?? byId("pace").value);
byId("how").onclick = () => {
  const { title, rules } = stage?.isOpen ? stage.game : setup.game;
  byId("rules").firstChild.replaceChildren(html("h2", {}, title), ...rules.map((it) => html("p", {}, it)));
  byId("rules").showModal();
  byId("rules").scrollTop = 0;
};
byId("leave").onclick = () => (!stage.isAtStake || confirm("Leave this game?")) && leave();
byId("resume").hidden = !recall("table");
byId("resume").onclick = () => resume(recall("table"));
byId("loading").remove();
byId("setup").hidden = false;
resume(fromAddress("table"));
