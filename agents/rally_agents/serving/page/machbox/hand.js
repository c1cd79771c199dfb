// The cards, and the buttons with which a person plays a turn.

import { SEATS, button, html, range } from "../dom.js";
import { CARDS, face, victim } from "./cards.js";
import { targetsFor } from "./targets.js";

export class Hand {
  #asked = null; // { state, play } while it is a person's move
  #chosen = []; // indices into the hand
  #discards = new Set();
  #side = "left";
  #targets = null;
  #keys = {};

  constructor(parent, road) {
    this.road = road;
    this.row = html("div", { class: "cards" });
    this.prompt = html("p", { class: "prompt" });
    this.buttons = html("div", { class: "row choices" });
    parent.append(this.row, this.prompt, this.buttons);
    addEventListener("keydown", this.#press);
  }

  close() {
    removeEventListener("keydown", this.#press);
    this.#asked = null;
  }

  show(position) {
    this.position = position;
    this.cards = position.racers[position.seat ?? position.to_move].hand;
    this.#draw();
  }

  cover() {
    this.cards = [];
    this.#draw();
  }

  ask(state, play) {
    this.#asked = { state, play };
    this.#choose([]);
    this.row.querySelector("button:enabled")?.focus({ preventScroll: true });
  }

  withdraw() {
    this.#asked = null;
    this.#discards.clear();
    this.#choose([]);
  }

  #press = (event) => {
    const isOurs = !(event.ctrlKey || event.metaKey || event.altKey || event.target.closest("select, dialog"));
    if (isOurs) this.#keys[event.key.toLowerCase()]?.();
  };

  #pick(index) {
    const isNitro = (it) => CARDS[this.cards[it]].kind === "nitro";
    if (this.position.sand_owed) this.#asked.play([`discard:${this.cards[index]}`]);
    else if (this.#discards.delete(index)) this.#choose([]);
    else if (this.#chosen.includes(index)) this.#choose(this.#chosen.filter((it) => it !== index));
    else this.#choose([...(isNitro(index) ? this.#chosen.filter(isNitro) : []), index]);
  }

  async #choose(chosen) {
    [this.#chosen, this.#targets] = [chosen, null];
    this.road.offer([]);
    this.#draw();
    if (!chosen.length) return;
    const targets = await targetsFor(chosen.map((index) => this.cards[index]), this.#asked.state, this.#side);
    if (this.#chosen !== chosen) return;
    this.#targets = targets;
    this.#draw();
    const rivals = this.position.racers.filter((_, seat) => seat !== this.position.to_move);
    const leader = rivals.toSorted((a, b) => b.row - a.row)[0];
    this.road.offer(targets, this.#asked.play, targets[0]?.mark === "" ? leader : null);
    if (!targets.length) this.buttons.querySelector("button:enabled").focus({ preventScroll: true });
  }

  #draw() {
    this.#keys = this.#asked ? { escape: () => this.#choose([]) } : {};
    this.row.replaceChildren(...range(5).map((index) => this.#card(index)));
    this.prompt.textContent = this.#asked ? this.#promptText() : "";
    this.buttons.replaceChildren(...(this.#asked && !this.position.sand_owed ? this.#choices() : []));
  }

  #card(index) {
    const card = CARDS[this.cards[index]];
    if (!card) return html("div", { class: "card empty" });
    const isUsable = this.#asked && (!this.position.sand_owed || card.kind === "steering");
    const look = { class: `card ${card.kind}${this.#discards.has(index) ? " discarded" : ""}`, title: card.tip };
    const pressed = { "aria-pressed": String(this.#chosen.includes(index)), "data-card": this.cards[index] };
    return this.#button(face(card), String(index + 1), isUsable, () => this.#pick(index), { ...look, ...pressed });
  }

  #choices() {
    const { state: { legal }, play } = this.#asked;
    const plain = (label, key, actions, look) => this.#button(label, key, legal.includes(actions[0]), () => play(actions), look);
    const discards = [...this.#discards].map((index) => `discard:${this.cards[index]}`);
    if (!this.#chosen.length) {
      const ending = discards.length ? `Discard ${discards.length} and end turn` : "End turn";
      return [
        plain("Roll forward", "f", ["forward"], { class: legal.includes("forward") && "primary" }),
        plain(ending, "e", [...discards, "end_turn"], { class: !legal.includes("forward") && "primary" }),
      ];
    }
    const face = (side) => () => ((this.#side = side), this.#choose([...this.#chosen]));
    const other = this.#side === "left" ? "right" : "left";
    const own = {
      sand: () => [plain("Spread the sand", "s", ["play:sand"], { class: "primary" })],
      crossing: () => [this.#button(`Make it head ${other}`, "s", true, face(other))],
      steal: () =>
        legal
          .filter((action) => action.startsWith("play:steal"))
          .map((action) => plain(`Steal from ${SEATS[victim(action, this.position)].name}`, null, [action], { class: "primary" })),
    };
    const discard = () => (this.#chosen.forEach((index) => this.#discards.add(index)), this.#choose([]));
    return [
      ...(own[this.cards[this.#chosen[0]]]?.() ?? []),
      this.#button("Discard", "d", true, discard),
      this.#button("Back", "escape", true, () => this.#choose([])),
    ];
  }

  #promptText() {
    const { sand_owed: owed, racers } = this.position;
    const [name, sand] = [this.cards[this.#chosen[0]], racers.reduce((sum, racer) => sum + racer.sand, 0)];
    if (owed) return `Sand! Choose ${owed} more steering card${owed > 1 ? "s" : ""} to pay for that move.`;
    if (!name) {
      return this.#discards.size
        ? "Crossed-out cards go when you end the turn. Choose one to keep it."
        : "Choose a card to play or discard. You may also roll one row forward, once a turn.";
    }
    const { tip, kind } = CARDS[name];
    if (kind === "sand" || !this.#targets) return tip;
    if (kind === "steal") return this.buttons.childElementCount > 2 ? tip : "No rival has a card to steal.";
    const police = this.#targets.some(({ actions }) => actions[0].startsWith("drive")) ? " Blue ones move a police car." : "";
    if (this.#targets.length) return `${name === "crossing" ? `It will head ${this.#side}.` : tip} Choose a marked place.${police}`;
    const reasons = { steering: sand ? `sand makes it cost ${sand} more` : "the way is shut", nitro: "no car can make a run" };
    return `${tip} It cannot be played now: ${reasons[kind] ?? "there is no room"}.`;
  }

  #button(label, key, isEnabled, action, attributes = {}) {
    if (key && isEnabled) this.#keys[key] = action;
    return button(label, action, { disabled: !isEnabled, "aria-keyshortcuts": key, ...attributes });
  }
}
