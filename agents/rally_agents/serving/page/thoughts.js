// What the bots made of a game: the likeliest moves, the win chances, and the moves that cost most.

import { api } from "./api.js";
import { SEATS, button, byId, chip, html, percent, svg } from "./dom.js";

const [REVIEWED_AT_ONCE, COSTLIEST, LEAST_COST] = [10, 5, 0.005];

export class Thoughts {
  /** `steps` may grow. `jump` takes a number of moves played. */
  constructor(stage, start, steps, jump) {
    Object.assign(this, { stage, start, steps, jump });
    this.likeliest = html("div", { class: "likeliest" });
    this.curve = svg("svg", { class: "curve", preserveAspectRatio: "none", role: "img", "aria-label": "Win chances", onclick: this.#click });
    this.chart = html("div", {}, html("h2", {}, "Win chances. Click to go to a move."), this.curve);
    this.costliest = html("div", { class: "costliest" });
    byId("thoughts").append(this.chart, this.likeliest, this.costliest);
  }

  show(shown) {
    this.likeliest.replaceChildren(...this.#beforeMove(shown));
    this.chart.hidden = !this.steps.some((step) => step.thought?.win_chance != null);
    this.curve.setAttribute("viewBox", `0 -3 ${Math.max(this.steps.length, 1)} 106`);
    const lines = SEATS.map(({ colour }, seat) => {
      const isKnown = (step) => step.seat === seat && step.thought?.win_chance != null;
      const points = this.steps.flatMap((step, move) => (isKnown(step) ? [move, (100 - 100 * step.thought.win_chance).toFixed(1)] : []));
      return svg("polyline", { points: points.join(" "), stroke: colour });
    });
    this.curve.replaceChildren(svg("path", { d: `M0 50H${this.steps.length}` }), ...lines, svg("path", { class: "now", d: `M${shown} -3V103` }));
  }

  /** A search weighs each move, which takes some time, so the list fills as it goes. */
  async review(replay) {
    const [verdicts, record] = [[], typeof replay === "string" ? JSON.parse(replay) : replay];
    try {
      for (let after = 0; after < this.steps.length && this.stage.isOpen; after += REVIEWED_AT_ONCE) {
        this.#list(verdicts, `Looking at move ${after + 1} of ${this.steps.length}…`);
        verdicts.push(...(await api("review", { replay: record, after, count: REVIEWED_AT_ONCE })).moves);
      }
      const isByHand = verdicts.some(({ cost }) => cost === null);
      const none = verdicts.some(({ cost }) => cost >= LEAST_COST) ? "" : "Search found no mistake. ";
      this.#list(verdicts, none + (isByHand ? "Stones that a person placed cannot be weighed." : ""));
    } catch (error) {
      this.#list(verdicts, error.status === 422 ? "Search cannot judge a game under these rules." : error.message);
    }
  }

  #list(verdicts, note) {
    const worst = verdicts.filter(({ cost }) => cost >= LEAST_COST).toSorted((a, b) => b.cost - a.cost).slice(0, COSTLIEST);
    const entry = ({ move, seat, action, best, cost }) =>
      button(
        [chip(seat), `Move ${move}, −${percent(cost)}: ${this.#name(action, move - 1)}. Better: ${this.#name(best, move - 1)}.`],
        () => this.jump(move - 1),
      );
    this.costliest.replaceChildren(html("h2", {}, "The costliest moves, by search"), ...worst.map(entry), html("p", {}, note));
  }

  #beforeMove(move) {
    const { thought, seat, action: played } = this.steps[move] ?? {};
    if (!thought) return [];
    const who = thought.by === this.stage.players[seat] ? `${this.stage.name(seat)} thinks` : `In ${SEATS[seat].name}'s place, ${thought.by} thinks`;
    const odds = thought.win_chance === null ? "" : `, with a ${percent(thought.win_chance)} chance to win`;
    const rows = Object.entries(thought.probabilities).map(([action, share]) =>
      html("p", { style: `--share:${percent(share)}` }, html("b", {}, percent(share)), this.#name(action, move), action === played && " (played)"),
    );
    return [html("h2", {}, chip(seat), `${who}${odds}:`), ...rows];
  }

  #name(action, move) {
    return this.stage.game.actionName(action, this.steps[move - 1]?.position ?? this.start);
  }

  #click = ({ clientX }) => {
    const { left, width } = this.curve.getBoundingClientRect();
    this.jump(Math.round((this.steps.length * (clientX - left)) / width));
  };
}
