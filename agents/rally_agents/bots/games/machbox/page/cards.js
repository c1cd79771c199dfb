// The cards' faces, and actions in words.

import { SEATS, html } from "../dom.js";

const card = (sign, name, tip, kind) => ({ sign, name, tip, kind });
const nitro = (rows) => card(`×${rows}`, "Nitro", "A run ahead; more nitro multiplies it.", "nitro");
const turn = (sign, name) => card(sign, name, "One lane sideways.", "steering");
const drift = (sign, name) => card(sign, name, "One lane sideways and one row ahead.", "steering");

export const CARDS = {
  police: card("★", "Police", "A police car behind the leader, which anyone can drive.", "police"),
  nitro_3: nitro(3),
  nitro_2: nitro(2),
  nitro_1: nitro(1),
  crossing: card("⇄", "Crossing car", "A car that crosses the road ahead.", "traffic"),
  oncoming: card("⇩", "On­coming", "A car that comes down a lane.", "traffic"),
  steal: card("?", "Steal", "Take a random card from a rival.", "steal"),
  turn_right: turn("→", "Turn right"),
  turn_left: turn("←", "Turn left"),
  turn: turn("↔︎", "Turn"),
  sand: card("∴", "Sand", "Until your next turn, each steering card costs one more.", "sand"),
  drift_right: drift("↗︎", "Drift right"),
  drift_left: drift("↖︎", "Drift left"),
  drift: drift("↖︎↗︎", "Drift"),
};

export const handSize = ({ hand_size: size = 5 }) => size;

/** A card as it looks under some rules. */
export function cardUnder({ nitro }, name) {
  const usual = CARDS[name];
  if (usual?.kind !== "nitro" || nitro !== "add") return usual;
  return { ...usual, sign: usual.sign.replace("×", "+"), tip: "A run ahead; more nitro adds to it." };
}

export const face = ({ sign, name }) => [html("b", {}, sign), html("span", {}, name)];

export const victim = (action, { to_move: mover, racers }) => (mover + Number(action.split(":")[2])) % racers.length;

export function cardName(rules, card) {
  const { name, kind, sign } = cardUnder(rules, card);
  return name.replace("\u00ad", "") + (kind === "nitro" ? ` ${sign}` : "");
}

/** `earlier` has the actions of this turn that the position does not yet show. */
export function actionInWords(action, position, earlier = []) {
  const [verb, subject, detail] = action.split(":");
  const spaced = [subject, detail].filter(Boolean).join(" ").replace("_", " ");
  if (verb === "play") return subject === "steal" ? `steal from ${SEATS[victim(action, position)].name}` : spaced;
  const placeIt = earlier.length ? "" : "place the car ";
  if (verb === "distance") return earlier.at(-1)?.startsWith("lane") || (placeIt && position.placing) ? `${placeIt}at a gap of ${subject}` : `run ${subject}`;
  if (verb === "drive") return `take police car ${"AB"[subject]}`;
  if (verb === "lane") return `${placeIt}in lane ${Number(subject) + 1}`;
  return { forward: "roll forward", end_turn: "end the turn", discard: `discard ${spaced}` }[verb];
}
