// The list of seats: each one's score and its latest moves, and at the end its place.

import { chip, count, html, range } from "../dom.js";
import { rounded } from "./legend.js";

const MOST_MOVES = 3;
const ORDINALS = ["1st", "2nd", "3rd", "4th", "5th", "6th", "7th", "8th"];

/** A seat's one number that is called so stands beside its name. */
export const isScore = ({ title, seat, items }) => seat !== null && items.length === 1 && /^(\w+ )?(scores?|points)$/.test(title);

/** `lines` are those in sight. */
export function drawSeats(stage, { rules, to_move: mover, rewards, seat: viewer }, lines) {
  const [steps, seats] = [stage.past.slice(1), range(rules.players)];
  const sinceViewer = steps.slice(steps.findLastIndex(({ seat }) => seat === (viewer ?? mover)) + 1);
  const drawSeat = (seat) => {
    const isOwn = (step) => step.seat === seat;
    const moves = sinceViewer.some(isOwn) ? sinceViewer.filter(isOwn).slice(-MOST_MOVES) : steps.filter(isOwn).slice(-1);
    const score = lines.find((line) => isScore(line) && line.seat === seat);
    const standing = rewards ? result(rewards, seat, stage.game.rewardUnit) : [score && count(score.items[0].value, "point"), seat === mover && "to move"];
    const latest = moves.map((step) => stage.game.words(step).replace(/^(plays|makes) /, "")).join(", ");
    const revealed = latest && moves.every(({ action }) => action === null) && news(lines, seat);
    const words = [html("b", {}, stage.name(seat)), " ", standing.filter(Boolean).join(", "), " ", html("small", {}, latest && `last: ${latest}`, revealed)];
    return html("li", { class: !rewards && seat === mover && "mover" }, chip(seat), html("span", {}, words));
  };
  return (rewards ? seats.toSorted((one, other) => rewards[other] - rewards[one]) : seats).map(drawSeat);
}

/** What has come to light of a seat whose moves were secret. */
function news(lines, seat) {
  const namesIn = ({ items }) => items.filter(({ name, isNew }) => name && isNew).map(({ name }) => name);
  const line = lines.find((each) => each.seat === seat && namesIn(each).length);
  return line && `; ${line.title}: ${namesIn(line).join(", ")}`;
}

function result(rewards, seat, unit) {
  const [own, others] = [rewards[seat], rewards.filter((_, other) => other !== seat)];
  const place = (others.includes(own) ? "joint " : "") + ORDINALS[others.filter((reward) => reward > own).length];
  if (!unit) return [others.length > 0 && place];
  const [noun, scale] = unit;
  const amount = rounded(own * scale);
  const sign = amount < 0 ? "−" : amount > 0 && rewards.some((reward) => reward < 0) ? "+" : "";
  return [others.length > 0 && place, sign + count(Math.abs(amount), noun)];
}
