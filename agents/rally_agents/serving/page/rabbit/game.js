// Rabbit Rally, as the page sees it. It shows no length as a number: the person's eye is the game.

import { button, html, pause } from "../dom.js";
import { Lake, PLANKS } from "./lake.js";

const TITLES = ["Top Carrot Grabber", "Super Hopper", "Nibble Master"];

class Board {
  constructor(board, controls, position) {
    this.lake = new Lake(board, position);
    this.prompt = html("p", { class: "prompt" });
    this.buttons = html("div", { class: "row choices" });
    controls.append(this.prompt, this.buttons);
  }

  show(position) {
    this.position = position;
    this.lake.show(position);
  }

  async animate({ action, position }) {
    if (action.startsWith("heading") || !position.last_bridge) return;
    await this.lake.tryBridge(position.last_bridge);
    this.lake.show(position);
    await pause(500);
  }

  ask({ position: { plank } }, play) {
    let spot = null;
    const lay = button("Lay the plank", () => play([`stone:${spot.join(":")}`]), { class: "primary", disabled: true });
    const die = plank === null ? "The die will pick a plank afterwards." : `The die picked the ${PLANKS[plank].name} plank.`;
    this.prompt.textContent = `${die} Tap the water where your next stone should go, or call if the island is in reach.`;
    this.buttons.replaceChildren(lay, button("Time for a carrot!", () => play(["call"])));
    this.lake.onTap = (there) => {
      this.lake.hold((spot = there));
      lay.disabled = false;
      lay.focus({ preventScroll: true });
    };
  }

  withdraw() {
    this.lake.onTap = null;
    this.lake.hold(null);
    this.lake.point(null);
    this.prompt.textContent = "";
    this.buttons.replaceChildren();
  }

  close = () => this.lake.close();

  hint([first, aim]) {
    if (first === "call") return "call for a carrot";
    const [degrees, percent] = [first, aim].map((action) => Number(action.split(":")[1]));
    const plank = this.position.plank === null ? "the longest plank" : "the plank";
    const share = percent < 40 ? "a third of" : percent < 60 ? "half of" : percent < 80 ? "two thirds of" : "nearly all of";
    this.lake.point(degrees);
    return `go the way of the arrow, and leave a gap of ${share} ${plank}`;
  }
}

function words({ action, position: { last_bridge: bridge, rabbits, rules }, seat }) {
  if (action.startsWith("heading")) return null;
  if (!bridge) return "finds no room for a stone";
  const [[x0, y0], [x1, y1]] = bridge.span;
  const failure = Math.hypot(x1 - x0, y1 - y0) > rules.planks[bridge.plank] ? "falls short" : "is blocked";
  const deed = `${action === "call" ? "calls for a carrot" : "places a stone"}: the ${PLANKS[bridge.plank].name} plank`;
  return `${deed} ${bridge.held ? "holds" : failure}${rabbits[seat].place ? `. ${TITLES[rabbits[seat].place - 1]}!` : ""}`;
}

export const rabbit = {
  name: "rabbit",
  title: "Rabbit Rally",
  blurb: "Bridge a lake to the carrots, judging each gap by eye.",
  mostPlayers: 4,
  Board,
  words,
  options: [
    { label: "Risk: roll after placing", name: "risk", type: "checkbox" },
    { label: "Obstacles", name: "random_obstacles", min: 0, max: 8, value: 0 },
    { label: "Shore to shore, in cm", name: "distance", min: 20, max: 1000, step: "any", placeholder: "81.28" },
    { label: "The bots' error of eye", name: "eye", min: 0, max: 0.5, step: 0.01, value: 0.08 },
  ],
  rules: [
    "Be the first to reach the carrots. Each turn the die picks one of the planks that lie by the start island.",
    "Put a stone in the water, as far from your rabbit as you think that plank will span, edge to edge. If the plank is long enough, and touches no obstacle or rival, your rabbit hops. If not, it stays.",
    "When you think that the plank will reach the carrot island, call “Time for a carrot!” instead.",
    "In the risk game the die is rolled only after you have placed the stone or called.",
  ],
  standings: ({ rabbits }) => rabbits.map(({ at, place }) => TITLES[place - 1] ?? (at === "start" ? "on the shore" : "on the lake")),
  excuse: ({ message }) => message.includes("does not fit") && "A stone does not fit there. Put it in open water.",
};
