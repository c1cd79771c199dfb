// The cards, and the buttons with which a person plays a turn.

import { SEATS, button, chip, count, html, inOurWords, isGameKey, range } from "../dom.js";
import { Errand, insist } from "../errors.js";
import { CARDS, cardUnder, face, handSize, victim } from "./cards.js";
import { sandOn, targetsFor } from "./targets.js";

export class Hand {
  #asked = null; // { state, play } while it is a person's move
  #chosen = []; // indices into the hand
  #discards = new Set(); // likewise
  #unpaid = null; // { actions, price, paid } between a steering move under sand and its last payment
  #owner = undefined; // on a shared screen, the seat that has it, or null
  #side = "left";
  #targets = null;
  #finding = new Errand(); // the targets of the chosen cards
  #previewed = null; // the target of a first tap, until it is confirmed
  #keys = {};

  constructor(parent, road) {
    this.road = road;
    this.row = html("div", { class: "cards" });
    this.prompt = html("p", { class: "prompt" });
    this.buttons = html("div", { class: "choices" });
    this.offers = html("div", { class: "row offers" });
    parent.append(this.row, html("div", { class: "question" }, this.prompt, this.offers), this.buttons);
    addEventListener("keydown", this.#press);
  }

  get isShown() {
    return this.#owner === undefined || this.#owner === this.position.seat;
  }

  close() {
    removeEventListener("keydown", this.#press);
    this.#finding.cancel();
    this.#asked = null;
  }

  /** Marks for discarding stay on their cards until the turn ends. */
  show(position) {
    const marked = position.turn === this.position?.turn ? [...this.#discards].map((index) => this.cards[index]) : [];
    this.position = position;
    this.cards = this.isShown ? position.racers[position.seat ?? position.to_move].hand : [];
    this.#discards.clear();
    for (const name of marked) this.#discards.add(this.cards.findIndex((card, index) => card === name && !this.#discards.has(index)));
    this.#discards.delete(-1);
    this.#draw();
  }

  showOnly(seat) {
    this.#owner = seat;
    if (this.position) this.show(this.position);
  }

  ask(state, play) {
    this.#asked = { state, play };
    this.#choose([]);
    this.row.querySelector("button:enabled")?.focus({ preventScroll: true });
  }

  withdraw() {
    this.#asked = null;
    this.#choose([]);
    this.road.hint([]);
  }

  #press = (event) => isGameKey(event) && this.#keys[event.key.toLowerCase()]?.();

  #pick(index) {
    const isNitro = (it) => CARDS[this.cards[it]].kind === "nitro";
    if (this.#unpaid) this.#pay(index);
    else if (this.#discards.delete(index)) this.#choose([]);
    else if (this.#chosen.includes(index)) this.#choose(this.#chosen.filter((it) => it !== index));
    else this.#choose([...(isNitro(index) ? this.#chosen.filter(isNitro) : []), index]);
  }

  async #choose(chosen) {
    const signal = this.#finding.begin();
    const owed = this.#asked && this.position.sand_owed; // only if another program made the move
    [this.#chosen, this.#targets, this.#unpaid] = [chosen, null, owed ? { actions: [], price: owed, paid: [] } : null];
    this.#previewed = null;
    this.road.offer([]);
    this.#draw();
    if (!chosen.length) return;
    const { state } = this.#asked;
    const headings = state.legal.filter((action) => action.startsWith("play:crossing"));
    if (headings.length === 1) this.#side = headings[0].split(":")[2];
    const targets = await insist(() => targetsFor(chosen.map((index) => this.cards[index]), state, this.#side), signal);
    this.#targets = targets;
    this.#draw();
    const rivals = this.position.racers.filter((_, seat) => seat !== this.position.to_move);
    const leader = rivals.toSorted((a, b) => b.row - a.row)[0];
    this.road.offer(targets, this.#take, targets[0]?.mark === "" ? leader : null);
    if (!targets.length) this.offers.querySelector("button:enabled")?.focus({ preventScroll: true });
  }

  /** The focus goes back to the card. */
  #putBack() {
    const index = this.#chosen.at(-1);
    this.#choose([]);
    this.row.children[index]?.focus({ preventScroll: true });
  }

  #take = (target, isPrecise) => {
    if ((!isPrecise || target.hitsSelf) && target !== this.#previewed) {
      this.road.pin((this.#previewed = target));
      return this.#draw();
    }
    if (!target.price) return this.#asked.play(target.actions);
    this.#unpaid = { ...target, paid: [] };
    this.road.keep(target);
    this.#draw();
    this.row.querySelector("button:enabled").focus({ preventScroll: true });
  };

  /** The move and its payment are sent together, so until then it can be taken back. */
  #pay(index) {
    const { actions, price, paid } = this.#unpaid;
    if (paid.push(index) < price) return this.#draw();
    paid.forEach((it) => this.#discards.delete(it));
    this.#asked.play([...actions, ...paid.map((it) => `discard:${this.cards[it]}`)]);
  }

  #draw() {
    this.#keys = {};
    this.row.replaceChildren(...range(handSize(this.position.rules)).map((index) => this.#card(index)));
    this.prompt.textContent = this.#asked ? this.#promptText() : "";
    this.offers.replaceChildren(...(this.#asked && !this.#unpaid ? this.#offers() : []));
    this.buttons.replaceChildren(...(this.#asked ? this.#choices() : []));
  }

  #card(index) {
    const card = cardUnder(this.position.rules, this.cards[index]);
    if (!card) return html("div", { class: "card empty" });
    const [isChosen, isPaid, sand] = [this.#chosen.includes(index), this.#unpaid?.paid.includes(index), sandOn(this.position)];
    const isUsable = this.#asked && (!this.#unpaid || (card.kind === "steering" && !isChosen && !isPaid));
    const price = card.kind === "steering" && sand > 0 && html("small", {}, `sand +${sand}`);
    const look = { class: `card ${card.kind}${this.#discards.has(index) || isPaid ? " discarded" : ""}`, title: card.tip };
    const pressed = { "aria-pressed": String(isChosen), "data-card": this.cards[index], "data-place": `card ${index}` };
    return this.#button([...face(card), price], String(index + 1), isUsable, () => this.#pick(index), { ...look, ...pressed });
  }

  /** These four never change places, so a second click cannot land on another. */
  #choices() {
    const { state: { legal }, play } = this.#asked;
    const [isFree, canRoll] = [!this.#chosen.length && !this.#unpaid, legal.includes("forward")];
    const ending = [...[...this.#discards].map((index) => `discard:${this.cards[index]}`), "end_turn"];
    const endLabel = this.#discards.size ? `Discard ${this.#discards.size} and end turn` : "End turn";
    const discard = () => (this.#chosen.forEach((index) => this.#discards.add(index)), this.#putBack());
    return [
      this.#button("Roll forward", "f", isFree && canRoll, () => play(["forward"]), { class: isFree && canRoll && "primary" }),
      this.#button(endLabel, "e", isFree && legal.includes(ending[0]), () => play(ending), { class: isFree && !canRoll && "primary" }),
      this.#button("Discard", "d", !isFree && !this.#unpaid, discard),
      this.#button("Back", "escape", !isFree, () => this.#putBack()),
    ];
  }

  /** The buttons beside the prompt, for the chosen card. */
  #offers() {
    const [{ state: { legal }, play }, name] = [this.#asked, this.cards[this.#chosen[0]]];
    const playing = (label, key, action, look) => this.#button(label, key, legal.includes(action), () => play([action]), { class: "primary", ...look });
    if (this.#previewed) return [button("Play it there", () => this.#take(this.#previewed), { class: "primary" })];
    if (name === "sand") return [playing("Spread the sand", "s", "play:sand")];
    if (name === "crossing") {
      const other = this.#side === "left" ? "right" : "left";
      const turn = () => ((this.#side = other), this.#choose([...this.#chosen]));
      return [this.#button(`Make it head ${other}`, "s", legal.includes(`play:crossing:${other}`), turn)];
    }
    const thefts = name === "steal" ? legal.filter((action) => action.startsWith("play:steal")) : [];
    return thefts.map((action) => {
      const seat = victim(action, this.position);
      const label = `Steal from ${SEATS[seat].name}`;
      return playing(thefts.length > 1 ? chip(seat) : label, null, action, { "aria-label": label, title: label });
    });
  }

  #promptText() {
    const name = this.cards[this.#chosen[0]];
    if (this.#unpaid) return `Sand! Choose ${count(this.#unpaid.price - this.#unpaid.paid.length, "more steering card")} to pay for that move, or go back.`;
    if (this.#previewed) return `${this.#previewed.label.replace(/^./, (first) => first.toUpperCase())}? Confirm it, or choose another place.`;
    if (!name && this.#discards.size) return "Crossed-out cards go when you end the turn. Choose one to keep it.";
    if (!name) {
      const blocked = this.#asked.state.why_not.forward;
      if (!blocked) return "Choose a card to play or discard. You may also roll one row forward, once a turn.";
      return this.position.forward_used ? "Choose a card to play or discard, or end the turn." : `You cannot roll forward. ${inOurWords(blocked)}`;
    }
    const { tip, kind } = cardUnder(this.position.rules, name);
    const canSteal = kind === "steal" && this.#asked.state.legal.some((action) => action.startsWith("play:steal"));
    if (kind === "sand" || canSteal || !this.#targets) return tip;
    if (!this.#targets.length) return `It cannot be played now. ${this.#whyNot(name)}`;
    const price = Math.max(...this.#targets.map((target) => target.price ?? 0));
    const about = price ? `The sand makes it cost ${count(price, "more steering card")}.` : name === "crossing" ? `It will head ${this.#side}.` : tip;
    const police = this.#targets.some(({ actions }) => actions[0].startsWith("drive")) ? " Blue ones move a police car." : "";
    return `${about} Choose a marked place.${police}`;
  }

  /** The engine's reasons against each way to play a card. */
  #whyNot(name) {
    const isOwn = ([action]) => action.startsWith("play:") && action.split(":")[1] === name;
    const ways = Object.entries(this.#asked.state.why_not).filter(isOwn);
    const isSteered = CARDS[name].kind === "steering" && new Set(ways.map(([, reason]) => reason)).size > 1;
    const reasons = isSteered ? ways.map(([action, reason]) => `To the ${action.split(":")[2]}: ${reason}`) : [ways[0][1]];
    return inOurWords(reasons.join(" "));
  }

  #button(label, key, isEnabled, action, attributes = {}) {
    if (key && isEnabled) this.#keys[key] = action;
    return button(label, action, { disabled: !isEnabled, "aria-keyshortcuts": key, ...attributes });
  }
}
