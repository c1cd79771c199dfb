// The set-up form, and the way from it to a game or a replay.

import { api } from "./api.js";
import { SEATS, byId, chip, complain, html, range } from "./dom.js";
import { machbox } from "./machbox/game.js";
import { rabbit } from "./rabbit/game.js";
import { playLive } from "./live.js";
import { stepThrough } from "./replay.js";
import { Stage } from "./stage.js";

const GAMES = { machbox, rabbit };
const PERSON = "";
const LEVELS = ["easy", "medium", "hard", "search"];
const form = byId("setup");
let bots = [];
let stage = null;

const chosen = () => form.elements.game.value;
const seatChoices = () => [...byId("seats").querySelectorAll("select")];

function showOptions() {
  const game = GAMES[chosen()];
  byId("players").replaceChildren(...range(game.mostPlayers - 1).map((n) => html("option", {}, n + 2)));
  byId("options").replaceChildren(
    ...game.options.map(({ label, ...input }) => html("label", {}, label, html("input", { type: "number", ...input }))),
  );
  showSeats();
}

function showSeats() {
  const offered = bots.filter((bot) => bot.games.includes(chosen())).map((bot) => bot.name);
  const names = [PERSON, ...new Set([...LEVELS, ...offered])];
  const before = seatChoices().map((select) => select.value);
  const rows = range(Number(byId("players").value)).map((seat) => {
    const select = html("select", { name: `seat${seat}` });
    select.append(...names.map((name) => html("option", { value: name }, name ? `bot: ${name}` : "a person")));
    select.value = names.includes(before[seat]) ? before[seat] : seat ? "easy" : PERSON;
    return html("label", {}, chip(seat), SEATS[seat].name, select);
  });
  byId("seats").replaceChildren(...rows);
}

function rules() {
  const given = [...byId("options").querySelectorAll("input")].filter((input) => input.value !== "");
  return Object.fromEntries(given.map((it) => [it.name, it.type === "checkbox" ? it.checked : it.valueAsNumber]));
}

function open(position, players) {
  stage?.close();
  return (stage = new Stage(GAMES[position.game.split("_")[0]], position, players));
}

function review(frames) {
  stepThrough(open(frames.start, frames.players), frames);
}

async function start(event) {
  event.preventDefault();
  const seats = seatChoices().map((select) => select.value || null);
  const seed = new URLSearchParams(location.search).get("seed");
  const state = await api("tables", { game: chosen(), rules: rules(), seats, seed });
  await playLive(open(state.position, seats), state, review);
}

async function openReplay({ target }) {
  const text = await target.files[0].text();
  target.value = "";
  review(await api("frames", text));
}

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  complain(event.reason);
});
byId("games").append(
  ...Object.entries(GAMES).map(([name, game], index) =>
    html(
      "label",
      {},
      html("input", { type: "radio", name: "game", value: name, checked: index === 0, onchange: showOptions }),
      html("span", {}, game.title, html("small", {}, game.blurb)),
    ),
  ),
);
byId("players").onchange = showSeats;
byId("replay-file").onchange = openReplay;
byId("pace").onchange = ({ target }) => document.documentElement.style.setProperty("--pace", target.value);
byId("how").onclick = () => byId("rules").showModal();
byId("leave").onclick = () => (!stage.isAtStake || confirm("Leave this game?")) && stage.close();
form.onsubmit = start;
({ bots } = await api("bots"));
showOptions();
