// Machbox Rally, as the page sees it.

import { count, pause } from "../dom.js";
import { actionInWords, cardName, cardUnder } from "./cards.js";
import { Hand } from "./hand.js";
import { Road } from "./road.js";
import { placesOf } from "./targets.js";

class Board {
  constructor(board, controls, position) {
    this.road = new Road(board, position.rules);
    this.hand = new Hand(controls, this.road);
  }

  show(position, ids) {
    this.position = position;
    this.road.show(position, ids);
    this.hand.show(position);
  }

  async animate({ action, seat, position, ids, events }) {
    const played = events.find(({ type }) => type === "played");
    if (played && seat !== position.seat) {
      this.road.flash(cardUnder(position.rules, played.card), seat);
      await pause(550);
    }
    this.road.show(position, ids, events);
    await pause(/^(discard|lane|drive|play:nitro)/.test(action) ? 120 : 480);
  }

  ask = (state, play) => this.hand.ask(state, play);
  withdraw = () => this.hand.withdraw();
  close = () => this.hand.close();
  showHandOf = (seat) => this.hand.showOnly(seat);

  /** Marks the turn on the road, unless `signal` has aborted by then, and resolves to it in words. */
  async hint(turn, signal) {
    const places = await placesOf(turn, this.position);
    if (!signal.aborted) this.road.hint(places);
    return turn.map((action, index) => actionInWords(action, this.position, turn.slice(0, index))).join(", ");
  }

  /** A missed turn or a theft stays in view for a round. A stolen card is named only beside the hand of one who knows it. */
  notices({ events, position }, name) {
    const until = position.turn + position.racers.length;
    return events.flatMap(({ type, seat, victim, card }) => {
      if (type === "turn_missed") return { seat, until, words: () => `${name(seat)} was hit, and has missed a turn.` };
      if (type !== "stolen") return [];
      const isKnown = () => card && this.hand.isShown && this.position.seat === position.seat;
      const words = () => `${name(seat)} stole ${isKnown() ? `the card “${cardName(position.rules, card)}”` : "a card"} from ${name(victim)}.`;
      return { seat, words, until: position.seat === seat ? position.turn + 1 : until };
    });
  }
}

export default {
  name: "machbox",
  title: "Machbox Rally",
  blurb: "Race with a hidden hand of cards, and get in your rivals' way.",
  seatCounts: [2, 3, 4, 5, 6, 7, 8],
  hidesHands: true,
  hasSteps: true,
  playsHints: true,
  showsOdds: true,
  Board,
  actionName: actionInWords,
  options: [
    { label: "House rule: recovery", note: "Nobody misses two turns running. Off, it is the rulebook's game.", name: "recovery", type: "checkbox", checked: true },
    { label: "Rows to the finish", name: "length", min: 10, max: 100, value: 50 },
    { label: "Lanes", name: "lanes", min: 2, max: 12, placeholder: "6 or more" },
    { label: "Length of the racers", note: "One number, or one each: 2, 4", name: "car_lengths", type: "text", pattern: "[\\d\\s,;]*", value: 3 },
    { label: "Least gap for crossing cars", name: "crossing_min_gap", min: 1, max: 10, value: 1 },
    { label: "Cards in a hand", name: "hand_size", min: 3, max: 7, value: 5 },
    {
      label: "Changes to the pack", note: "Cards and their numbers: police 0, nitro_3 6", name: "pack", type: "text",
      pattern: "(\\s*\\w+[\\s:=]+\\d+[\\s,;]*)*", title: "should be cards and their numbers, as in police 0, nitro_3 6",
      read: (text) => Object.fromEntries([...text.toLowerCase().matchAll(/(\w+)[\s:=]+(\d+)/g)].map(([, card, copies]) => [card, Number(copies)])),
      write: (pack) => Object.entries(pack).map((entry) => entry.join(" ")).join(", "),
    },
    {
      label: "House rule: nitro adds up", note: "Nitro 3 and 2 give 5 rows, not 6.", name: "nitro", type: "checkbox",
      read: (isOn) => (isOn ? "add" : "multiply"),
      write: (nitro) => nitro === "add",
    },
  ],
  rules: [
    "Be the first to reach the chequered line. Each turn you draw up to a full hand, usually of five cards, play as many as you like, and may roll one row forward for free. Then the traffic moves.",
    "Choose a card, and the road shows where it can go. Nitro cards multiply, or under a house rule add up, so choose several for a longer run; each car gets one run a turn.",
    "Drive into a rival from behind, and they miss a turn. Anyone may drive a police car with their steering and nitro cards, and it too hits a racer from behind.",
    "With the house rule on, a racer that has missed a turn is recovering: it cannot be hit until its next turn begins.",
    "While sand lies on the road, each steering card costs one more for each sand. Cards that you discard are replaced in your next turn.",
    "Keys: the digits choose cards; the arrows move among the marked places and Enter takes one; F rolls forward, D marks a discard, E ends the turn, Escape takes a choice back.",
  ],
  warning: ({ recovery }) =>
    !recovery && "Without recovery a racer can be hit turn after turn. The stronger bots play for that, and you may miss dozens of turns running.",
  words: ({ words }) => words.split(":")[0], // a stolen card's name follows a colon, and others may read the log
  standings: ({ racers, rules }) =>
    racers.map(({ row, hand, stalled, recovering, sand }) =>
      [`row ${row} of ${rules.length}`, count(hand.length ?? hand, "card"), stalled && "hit", recovering && "recovering", sand && `${sand} sand`]
        .filter(Boolean)
        .join(", "),
    ),
};
