// The ways into a game or a replay: the form, a file, and the address.

import { backend } from "./backend.js";
import * as boards from "./boards.js"; // written by `page_files`
import { byId, html } from "./dom.js";
import { Errand, Gone, Refused, complain, insist } from "./errors.js";
import { ignoreRepeats, keepFocus, keepKeysForTheGame } from "./input.js";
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
const entering = new Errand();
let [stage, table] = [null, null];

const nameOfGame = (position) => String(position.game).replace(/_v\d+$/, "");

/** Ask the back end for something to show. The latest way in that the person has taken counts. */
function enter(call) {
  complain(null);
  return insist(call, entering.begin());
}

function open(position, players) {
  const game = GAMES[nameOfGame(position)];
  if (!game) throw new Refused(`This page cannot show ${position.game}.`);
  stage?.close();
  return (stage = new Stage(game, position, players));
}

/** The last game stays on offer until it is over or gone, or another is played. */
function leave(isGone = false) {
  const id = isGone ? (fromAddress("table") ?? recall("table")) : table?.state.is_over && table.id;
  if (id === recall("table")) remember("table", null);
  entering.cancel();
  stage?.close();
  table = null;
  toAddress("table", null);
  byId("resume").hidden = !recall("table");
  setup.refresh(); // the server may have other bots by now
}

/** `state` has all the steps so far. */
async function sitDown(state) {
  const own = open(state.before, state.seats);
  table = new Table(state, own.signal);
  toAddress("table", state.id);
  remember("table", state.id);
  complain(state.notice);
  try {
    if (state.seats.includes(null)) await playLive(own, table, stepThrough);
    else await new Timeline(own, { ...state, start: state.before, start_ids: state.ids_before }).watch(table);
  } catch (error) {
    if (own.isOpen) throw error;
  }
}

async function stepThrough(replay, isFromFile = false) {
  const frames = await enter(() => backend.frames(replay));
  const players = frames.players.map((name) => (name === "person" ? null : name));
  new Timeline(open(frames.start, players), frames, isFromFile).finish(replay);
}

async function openFile(file) {
  const replay = await file.text().then(JSON.parse).catch(() => null);
  if (!replay?.start || !replay.moves) throw new Refused(`“${file.name}” is not a replay. Choose one that this page saved, or that rally recorded.`);
  await stepThrough(replay, true).catch((error) => {
    throw error instanceof Refused ? new Refused(otherGame(replay.start) ?? `The replay “${file.name}” cannot be shown. ${error.message}`) : error;
  });
}

/** A sentence, if a replay starts from a position of a game that this page does not have. */
function otherGame(start) {
  const name = nameOfGame(start).toLowerCase();
  if (!start.game || Object.keys(GAMES).some((ours) => ours.toLowerCase() === name)) return null;
  const theirs = name.replaceAll("_", " ").replace(/\b./g, (letter) => letter.toUpperCase());
  const ours = new Intl.ListFormat("en").format(Object.values(GAMES).map(({ title }) => title));
  return `This is ${/^[AEIO]/.test(theirs) ? "an" : "a"} ${theirs} replay, and this page plays only ${ours}.`;
}

function setPace(pace) {
  document.documentElement.style.setProperty("--pace", (byId("pace").value = pace));
  remember("pace", pace);
}

async function resume(id) {
  if (id) await sitDown(await enter(() => backend.look(id, 0)));
}

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  if (event.reason instanceof Gone) leave(true);
  if (event.reason.name !== "AbortError") complain(event.reason.message);
});
addEventListener("hashchange", () => resume(fromAddress("table")));
ignoreRepeats(document.body);
keepFocus(document.body);
keepKeysForTheGame(byId("pace"));

const setup = new Setup(GAMES, async (request) =>
  sitDown(await enter(() => backend.open({ ...request, seed: new URLSearchParams(location.search).get("seed") }))),
);
byId("replay-file").onchange = ({ target }) => {
  if (target.files.length) openFile(target.files[0]);
  target.value = "";
};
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
