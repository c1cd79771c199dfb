// The form for a new game. The server says which bots can play what it describes, and it offers only those.

import { api, insist } from "./api.js";
import { SEATS, byId, chip, html, range } from "./dom.js";

const PERSON = "";
const LEVELS = ["easy", "medium", "hard", "search"];

export class Setup {
  #form = byId("setup");
  #bots = [];
  #wishes = []; // each seat's, which comes back when the rules allow it again
  #check = null;

  constructor(games, start) {
    this.games = games;
    const choice = ({ name, title, blurb }, index) =>
      html(
        "label",
        {},
        html("input", { type: "radio", name: "game", value: name, checked: index === 0, onchange: () => this.#showOptions() }),
        html("span", {}, title, html("small", {}, blurb)),
      );
    byId("games").append(...Object.values(games).map(choice));
    byId("players").onchange = () => (this.#showSeats(), this.refresh());
    byId("options").oninput = () => this.refresh();
    this.#form.onsubmit = async (event) => {
      event.preventDefault();
      if (!(await this.refresh(api))) return;
      const seats = [...byId("seats").querySelectorAll("select")].map((select) => select.value || null);
      await start({ game: this.game.name, rules: this.#rules(), seats });
    };
    this.#showOptions();
  }

  get game() {
    return this.games[this.#form.elements.game.value];
  }

  /** Resolves to whether the game would start. Only the latest answer is shown. */
  async refresh(ask = insist) {
    const check = (this.#check = ask("bots", { game: this.game.name, rules: this.#rules() }));
    const { bots, fault } = await check.catch((error) => (error.status === 422 ? { fault: error.message } : Promise.reject(error)));
    if (check !== this.#check) return false;
    if (bots) this.#bots = bots.map((bot) => bot.name);
    if (bots) this.#showSeats();
    const lacking = this.#bots.includes("hard") ? "" : "The levels from easy to hard play only the usual table, so fewer bots are on offer.";
    byId("fit").textContent = fault ? this.#inOurWords(fault) : lacking;
    byId("fit").classList.toggle("fault", Boolean(fault));
    byId("start").disabled = Boolean(fault);
    return !fault;
  }

  #showOptions() {
    const { mostPlayers, options } = this.game;
    byId("players").replaceChildren(...range(mostPlayers - 1).map((n) => html("option", {}, n + 2)));
    byId("options").replaceChildren(
      ...options.map(({ label, note, ...input }) =>
        html("label", {}, html("span", {}, label, note && html("small", {}, note)), html("input", { type: "number", ...input })),
      ),
    );
    this.#showSeats();
    this.refresh();
  }

  #showSeats() {
    const names = [PERSON, ...new Set([...LEVELS.filter((level) => this.#bots.includes(level)), ...this.#bots])];
    const seats = range(Number(byId("players").value));
    if (this.shown === (this.shown = [seats.length, ...names].join())) return;
    const rows = seats.map((seat) => {
      const select = html("select", { name: `seat${seat}`, onchange: () => (this.#wishes[seat] = select.value) });
      select.append(...names.map((name) => html("option", { value: name }, name ? `bot: ${name}` : "a person")));
      select.value = [this.#wishes[seat] ?? (seat ? "easy" : PERSON), "greedy", PERSON].find((name) => names.includes(name));
      return html("label", {}, chip(seat), SEATS[seat].name, select);
    });
    byId("seats").replaceChildren(...rows);
  }

  #rules() {
    const given = [...byId("options").querySelectorAll("input")].filter((input) => input.value.trim() !== "");
    return { players: Number(byId("players").value), ...Object.fromEntries(given.map((input) => [input.name, valueOf(input)])) };
  }

  #inOurWords(fault) {
    const [, name, cause] = fault.match(/^rules: (\w+)\S*: (.*)/) ?? [];
    const label = this.game.options.find((option) => option.name === name)?.label;
    return label ? `${label}: ${cause}.` : fault;
  }
}

/** A text field holds one number, or one for each seat. */
function valueOf({ type, checked, value }) {
  if (type === "checkbox") return checked;
  const numbers = value.split(/[\s,;[\]]+/).filter(Boolean);
  return numbers.length === 1 ? numbers[0] : numbers;
}
