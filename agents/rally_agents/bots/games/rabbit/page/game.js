// Rabbit Rally, as the page sees it. It shows no length as a number: the person's eye is the game.

import { backend } from "../backend.js";
import { ARROWS, button, html, isGameKey, pause } from "../dom.js";
import { Lake, PLANKS } from "./lake.js";

const TITLES = ["Top Carrot Grabber", "Super Hopper", "Nibble Master"];
const PLACES = ["1st", "2nd", "3rd", "4th"];

/** As in configs/rabbit_room.toml. */
const ROOM = [
  { box: [70, -15, 110, 45] }, { circle: [170, -12, 11] }, { box: [225, -30, 246, 4] },
  { circle: [300, 2, 2] }, { circle: [300, 42, 2] }, { circle: [340, 2, 2] }, { circle: [340, 42, 2] },
];

const isRoom = (obstacles) => JSON.stringify(obstacles) === JSON.stringify(ROOM);
const isBridge = ({ type }) => type === "bridge_held" || type === "bridge_fell";

class Board {
  #keys = {};

  constructor(board, controls, position) {
    this.lake = new Lake(board, position);
    this.prompt = html("p", { class: "prompt" });
    this.buttons = html("div", { class: "row choices" });
    controls.append(this.prompt, this.buttons);
    addEventListener("keydown", this.#press);
  }

  show(position) {
    this.position = position;
    this.lake.show(position);
  }

  async animate({ events, position }) {
    if (!events.some(isBridge)) return;
    await this.lake.tryBridge(position.last_bridge);
    this.lake.show(position);
    await pause(500);
  }

  /** An arrow key's stride is another in every turn, so that counting presses measures nothing. */
  ask({ position: { plank } }, play) {
    let spot = null;
    const stride = 0.5 + Math.random();
    const stone = () => play([`stone:${spot.map((it) => it.toFixed(2)).join(":")}`]);
    const lay = button("Lay the plank", stone, { class: "primary", disabled: true });
    const hold = (there) => {
      this.lake.hold((spot = there));
      lay.disabled = !spot;
      lay.focus({ preventScroll: true });
    };
    const nudge = (direction) => ({ shiftKey }) => {
      const step = this.lake.camera.onTable(direction).map((it) => it * stride * (shiftKey ? 0.25 : 1));
      hold(spot ? spot.map((it, axis) => it + step[axis]) : this.lake.beside(3 + 3 * Math.random()));
      this.lake.camera.keepInView(spot);
    };
    const die = plank === null ? "The die will pick a plank afterwards." : `The die picked the ${PLANKS[plank].name} plank.`;
    this.prompt.textContent = `${die} Tap the water, or use the arrow keys, to place your next stone. Call if the island is in reach.`;
    this.buttons.replaceChildren(lay, button("Time for a carrot!", () => play(["call"]), { "aria-keyshortcuts": "c" }));
    this.lake.onTap = hold;
    const arrows = Object.entries(ARROWS).map(([key, direction]) => [key.toLowerCase(), nudge(direction)]);
    this.#keys = { ...Object.fromEntries(arrows), c: () => play(["call"]), escape: () => hold(null) };
  }

  withdraw() {
    this.#keys = {};
    this.lake.onTap = null;
    this.lake.hold(null);
    this.lake.point(null);
    this.prompt.textContent = "";
    this.buttons.replaceChildren();
  }

  close() {
    removeEventListener("keydown", this.#press);
    this.lake.close();
  }

  #press = (event) => {
    const action = { ...this.#keys, "+": () => this.lake.zoom(1), "-": () => this.lake.zoom(-1) }[event.key.toLowerCase()];
    if (!action || !isGameKey(event)) return;
    event.preventDefault();
    action(event);
  };

  /** A call that is sure to hold is the best move, whatever the bot would rather do. */
  async hint([first, aim], signal) {
    const call = this.position.plank === null ? null : await backend.apply(this.position, "call");
    signal.throwIfAborted();
    if (first === "call" || call?.events.some(({ type }) => type === "bridge_held")) return "call for a carrot";
    const [degrees, percent] = [first, aim].map((action) => Number(action.split(":")[1]));
    const plank = this.position.plank === null ? "the longest plank" : "the plank";
    const share = percent < 40 ? "a third of" : percent < 60 ? "half of" : percent < 80 ? "two thirds of" : "nearly all of";
    this.lake.point(degrees);
    this.lake.camera.keepInView(this.lake.home.spot);
    return `go the way of the arrow, and leave a gap of ${share} ${plank}`;
  }
}

/** The engine's own sentence gives lengths away, so this tells its events without them. */
function words({ events }) {
  const find = (type) => events.find((event) => event.type === type);
  const [bridge, arrival] = [events.find(isBridge), find("arrived")];
  if (!bridge) return find("no_room") && "finds no room for a stone";
  const deed = `${find("called") ? "calls for a carrot" : "places a stone"}: the ${PLANKS[bridge.plank].name} plank`;
  return `${deed} ${{ short: "falls short", blocked: "is blocked" }[bridge.cause] ?? "holds"}${arrival ? `. ${TITLES[arrival.place - 1]}!` : ""}`;
}

function actionName(action) {
  const [verb, number] = action.split(":");
  if (verb === "heading") return Number(number) ? `head ${Math.abs(number)}° ${number > 0 ? "left" : "right"}` : "head straight on";
  return { aim: `aim at ${number}% of the plank`, call: "call" }[verb] ?? "place a stone";
}

function standings({ rabbits }) {
  const isLastOne = rabbits.filter(({ place }) => !place).length === 1;
  return rabbits.map(({ at, place }) => {
    if (place) return `${PLACES[place - 1]}, ${TITLES[place - 1]}`;
    return isLastOne ? `${PLACES[rabbits.length - 1]}, with no carrot` : at === "start" ? "on the shore" : "on the lake";
  });
}

export default {
  name: "rabbit",
  title: "Rabbit Rally",
  blurb: "Bridge a lake to the carrots, judging each gap by eye.",
  seatCounts: [2, 3, 4],
  Board,
  words,
  actionName,
  standings,
  /** A person sees the lake itself, so a bot that advises one has no error of eye. */
  forPerson: ({ rules, ...position }) => ({ ...position, rules: { ...rules, eye: rules.eye.with(position.to_move, 0) } }),
  options: [
    { label: "Risk: roll after placing", name: "risk", type: "checkbox" },
    {
      label: "The whole room", note: "Round a toy chest, a ball, books and a chair's legs.", name: "obstacles", type: "checkbox",
      fills: { distance: 400, width: 300 },
      read: (isOn, preset) => (isOn ? ROOM : isRoom(preset) ? [] : undefined),
      write: isRoom,
    },
    { label: "Obstacles", name: "random_obstacles", min: 0, max: 8, value: 0 },
    { label: "Shore to shore, in cm", name: "distance", min: 20, max: 1000, step: "any", placeholder: "81.28" },
    { label: "Width, in cm", name: "width", min: 30, max: 1000, step: "any", placeholder: "80" },
    { label: "The bots' error of eye", name: "eye", min: 0, max: 0.5, step: "any", value: 0.08 },
  ],
  rules: [
    "Be the first to reach the carrots. Each turn the die picks one of the six planks.",
    "Put a stone in the water, as far from your rabbit as you think that plank will span, edge to edge. If the plank is long enough, and touches no obstacle or rival, your rabbit hops. If not, it stays.",
    "When you think that the plank will reach the carrot island, call “Time for a carrot!” instead.",
    "In the risk game the die is rolled only after you have placed the stone or called.",
    "On a long lake the view follows the rabbit. Drag it to look around, and zoom with + and − or a pinch.",
    "Keys: the arrows move your stone, finely with Shift; Enter lays the plank, Escape picks the stone up, and C calls.",
  ],
};
