// What the bots made of a game: the likeliest moves, the win chances, and the moves that cost most.

import { backend } from "./backend.js";
import { SEATS, button, byId, chip, html, percent, svg } from "./dom.js";
import { Refused, insist } from "./errors.js";

const [REVIEWED_AT_ONCE, COSTLIEST, LEAST_COST] = [10, 5, 0.005];
const AFTERTHOUGHTS = "A replay holds no thoughts. These are worked out now by this page's bots, which may not be the ones that played, even under the same names.";

export class Thoughts {
  /** `steps` may grow. `jump` takes a number of moves played. */
  constructor(stage, start, steps, jump, isFromFile) {
    Object.assign(this, { stage, start, steps, jump, isFromFile });
    this.likeliest = html("div", { class: "likeliest" });
    this.curve = svg("svg", { class: "curve", preserveAspectRatio: "none", role: "img", "aria-label": "Win chances", onclick: this.#click });
    this.key = html("p", { class: "aside" });
    this.chart = html("div", {}, html("h2", {}, "Win chances. Click to go to a move."), this.curve, this.key);
    this.costliest = html("div", { class: "costliest" });
    byId("thoughts").append(this.likeliest, this.chart, isFromFile ? html("p", { class: "aside" }, AFTERTHOUGHTS) : "", this.costliest);
  }

  show(shown) {
    this.likeliest.replaceChildren(...this.#beforeMove(shown));
    const judged = this.steps.filter((step) => step.thought?.win_chance != null);
    const judges = new Set(judged.map(({ seat, thought }) => `${SEATS[seat].name}'s by ${this.#judge(thought)}${thought.is_search ? "'s guide" : ""}`));
    const caution = judges.size > 1 ? " Each is made apart, from what that seat knows, so they need not add up to 100%." : "";
    this.key.textContent = `Estimates: ${[...judges].join(", ")}.${caution}`;
    this.chart.hidden = !judged.length;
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
    if (!backend.review) return;
    const verdicts = [];
    try {
      for (let after = 0; after < this.steps.length; after += REVIEWED_AT_ONCE) {
        this.#list(verdicts, `Looking at move ${after + 1} of ${this.steps.length}…`);
        verdicts.push(...(await insist(() => backend.review(replay, after, REVIEWED_AT_ONCE), this.stage.signal)));
      }
      const isByHand = verdicts.some(({ cost }) => cost === null);
      const none = verdicts.some(({ cost }) => cost >= LEAST_COST) ? "" : "Search found no mistake. ";
      this.#list(verdicts, none + (isByHand ? "Stones that a person placed cannot be weighed." : ""));
    } catch (error) {
      this.#list(verdicts, error instanceof Refused ? "Search cannot judge a game under these rules." : error.message);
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
    const isOwn = thought.by === this.stage.players[seat] && !this.isFromFile;
    const who = isOwn ? `${this.stage.name(seat)} thinks` : `In ${SEATS[seat].name}'s place, ${this.#judge(thought)} thinks`;
    const odds = thought.win_chance === null ? "" : `, with a ${percent(thought.win_chance)} chance to win${thought.is_search ? " by its guide" : ""}`;
    const rows = Object.entries(thought.probabilities).map(([action, share]) =>
      html("p", { style: `--share:${percent(share)}` }, html("b", {}, percent(share)), this.#name(action, move), action === played && " (played)"),
    );
    return [html("h2", {}, chip(seat), `${who}${odds}:`), ...rows];
  }

  #judge({ by }) {
    return this.isFromFile ? `today's ${by}` : by;
  }

  #name(action, move) {
    return this.stage.game.actionName(action, this.steps[move - 1]?.position ?? this.start);
  }

  #click = ({ clientX }) => {
    const { left, width } = this.curve.getBoundingClientRect();
    this.jump(Math.round((this.steps.length * (clientX - left)) / width));
  };
}
