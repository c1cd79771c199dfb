// The form for a new game. It offers only the bots that can play its rules, and comes back as it was last sent.
// Each game keeps its own entries while another is chosen.

import { backend } from "./backend.js";
import { SEATS, byId, chip, html, range } from "./dom.js";
import { Errand, Refused, insist } from "./errors.js";
import { recall, remember } from "./memory.js";

const PERSON = "";
const NOBODY = " "; // no bot can have this name
const LEVELS = ["easy", "medium", "hard", "search"];

export class Setup {
  #form = byId("setup");
  #last = recall("form") ?? {};
  #bots = [];
  #wishes = this.#last.seats?.map((name) => name ?? PERSON) ?? []; // each seat's, which comes back when the rules allow it again
  #checking = new Errand();
  #drafts = new Map(); // for each game that has been shown: its number of players, its options' rows and its wishes

  constructor(games, start) {
    this.games = games;
    const choice = ({ name, title, blurb }, index) => {
      const checked = this.#last.game in games ? name === this.#last.game : index === 0;
      const radio = html("input", { type: "radio", name: "game", value: name, checked, onchange: () => this.#showOptions() });
      return html("label", {}, radio, html("span", {}, title, html("small", {}, blurb)));
    };
    byId("games").append(...Object.values(games).map(choice));
    byId("players").onchange = ({ target }) => {
      this.#drafts.get(this.game).players = Number(target.value);
      this.#showSeats();
      this.refresh();
    };
    byId("options").oninput = ({ target }) => (this.#fillInFor(target), this.refresh());
    this.#form.onsubmit = async (event) => {
      event.preventDefault();
      const shown = this.#seats();
      if (!(await this.refresh())) return;
      const seats = this.#seats();
      if (shown.some((name, seat) => name && name !== NOBODY && name !== seats[seat])) return; // that bot has gone
      remember("form", (this.#last = { game: this.game.name, rules: this.#rules(), seats }));
      await start(this.#last);
    };
    this.#showOptions();
  }

  get game() {
    return this.games[this.#form.querySelector("[name=game]:checked").value];
  }

  /** Resolves to whether the game would start. Only the latest call is answered. */
  async refresh() {
    const { bots, fault = "" } = await this.#botsThatFit(this.#checking.begin());
    if (bots) this.#bots = bots;
    if (bots) this.#showSeats();
    const absent = range(Number(byId("players").value)).map((seat) => this.#wish(seat)).filter((name) => name && !this.#bots.includes(name));
    const lacking = absent.length ? `Not on offer under these rules: ${[...new Set(absent)].join(", ")}.` : "";
    byId("fit").textContent = fault || [lacking, this.game.warning?.(this.#rules())].filter(Boolean).join(" ");
    const isReady = !fault && !this.#seats().includes(NOBODY);
    byId("fit").classList.toggle("fault", !isReady);
    byId("start").disabled = !isReady;
    return isReady;
  }

  async #botsThatFit(signal) {
    const mistyped = this.#inputs().find((input) => !input.validity.valid);
    if (mistyped) return { fault: this.#inOurWords(`${mistyped.name}: ${expected(mistyped)}`) };
    try {
      return { bots: await insist(() => backend.botsFor(this.game.name, this.#rules()), signal) };
    } catch (error) {
      if (error instanceof Refused) return { fault: this.#inOurWords(error.message) };
      throw error;
    }
  }

  #showOptions() {
    if (!this.#drafts.has(this.game)) this.#drafts.set(this.game, this.#firstDraft());
    const { players, rows, wishes } = this.#drafts.get(this.game);
    byId("players").replaceChildren(...this.game.seatCounts.map((count) => html("option", { selected: count === players }, count)));
    byId("options").replaceChildren(...rows);
    byId("options").parentElement.hidden = !rows.length;
    this.#wishes = wishes;
    this.#showSeats();
    this.refresh();
  }

  #firstDraft() {
    const { name, options } = this.game;
    const { presets, options: known } = backend.games[name];
    const rules = { ...presets, ...(this.#last.game === name && this.#last.rules) };
    const row = ({ label, note, read, write = (value) => value, fills, ...attributes }) => {
      const given = attributes.name in rules && { [attributes.type === "checkbox" ? "checked" : "value"]: write(rules[attributes.name]) };
      return html("label", {}, html("span", {}, label, note && html("small", {}, note)), html("input", { type: "number", ...attributes, ...given }));
    };
    const rows = options.filter((option) => known?.includes(option.name) ?? true).map(row);
    return { players: rules.players, rows, wishes: [...this.#wishes] };
  }

  /** A switch may come with values for other fields, which it `fills` in while it is on. */
  #fillInFor({ name, checked }) {
    const { fills = {} } = this.game.options.find((option) => option.name === name);
    for (const input of this.#inputs().filter((it) => it.name in fills)) input.value = checked ? fills[input.name] : "";
  }

  /** Until a seat is chosen, the first is a person's and the others go to the back end's first opponent. */
  #wish(seat) {
    return this.#wishes[seat] ?? (seat ? (backend.games[this.game.name].opponent ?? "easy") : PERSON);
  }

  #showSeats() {
    const names = [PERSON, ...new Set([...LEVELS.filter((level) => this.#bots.includes(level)), ...this.#bots])];
    const seats = range(Number(byId("players").value));
    if (this.shown === (this.shown = [this.game.name, seats.length, ...names].join())) return;
    const rows = seats.map((seat) => {
      const select = html("select", { name: `seat${seat}`, onchange: () => ((this.#wishes[seat] = select.value), this.refresh()) });
      select.append(...names.map((name) => html("option", { value: name }, name ? `bot: ${name}` : "a person")));
      // A bot that was chosen is never replaced by another: the seat stays empty until it is chosen again.
      const standIns = this.#wishes[seat] ? [] : ["greedy", "random", PERSON];
      const name = [this.#wish(seat), ...standIns].find((each) => names.includes(each)) ?? NOBODY;
      if (name === NOBODY) select.prepend(html("option", { value: NOBODY, disabled: true }, "choose…"));
      select.value = name;
      return html("label", {}, chip(seat), SEATS[seat].name, select);
    });
    byId("seats").replaceChildren(...rows);
  }

  #seats() {
    return [...byId("seats").querySelectorAll("select")].map((select) => select.value || null);
  }

  #inputs() {
    return [...byId("options").querySelectorAll("input")];
  }

  #rules() {
    const { presets = {} } = backend.games[this.game.name];
    const given = this.#inputs().filter((input) => input.value.trim() !== "");
    const entry = (input) => [input.name, valueOf(input, this.game.options.find(({ name }) => name === input.name).read, presets[input.name])];
    return { players: Number(byId("players").value), ...Object.fromEntries(given.map(entry).filter(([, value]) => value !== undefined)) };
  }

  /** A fault begins with the name of a rule option, which the form shows under a label. */
  #inOurWords(fault) {
    const [, name, cause] = fault.match(/^(?:rules: )?(\w+)\S*: (.*)/i) ?? [];
    const label = this.game.options.find((option) => option.name === name)?.label;
    return label ? `${label}: ${cause}.` : fault;
  }
}

/** A text field holds one number, or one for each seat, unless its option has its own way to `read` it, given its preset. */
function valueOf({ type, checked, value, valueAsNumber }, read, preset) {
  if (read) return read(type === "checkbox" ? checked : value, preset);
  if (type !== "text") return type === "checkbox" ? checked : valueAsNumber;
  const numbers = value.match(/\d+/g)?.map(Number) ?? [];
  return numbers.length === 1 ? numbers[0] : numbers;
}

function expected({ type, step, min, max, title }) {
  if (title) return title;
  if (type === "text") return "should be one whole number, or one for each seat";
  return `should be a ${step ? "" : "whole "}number from ${min} to ${max}`;
}
