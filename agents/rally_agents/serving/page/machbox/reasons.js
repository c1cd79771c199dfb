// Why a card cannot be played. The server has said that it cannot; this only finds the words.

import { SEATS, count } from "../dom.js";
import { CARDS } from "./cards.js";
import { SIZES, carsOf, leadOf, overlap, sandOn } from "./targets.js";

const POLICE_GAP = 3;

export function whyNot(card, position) {
  const { kind } = CARDS[card];
  if (kind === "steal") return "no rival has a card to steal";
  if (kind === "police" || kind === "traffic") return noPlace(card, position);
  const nor = position.police.length ? ", and no police car can use it" : "";
  if (kind === "nitro") return (position.racers[position.to_move].boosted ? "your racer has had its one run this turn" : inTheWay(position, 0, 1)) + nor;
  const [sand, spare] = [sandOn(position), position.racers[position.to_move].hand.filter((it) => CARDS[it].kind === "steering").length - 1];
  if (spare < sand) return `the sand makes it cost ${count(sand, "more steering card")}, and you have ${spare || "none"}`;
  const sides = Object.entries({ left: -1, right: 1 }).filter(([side]) => !card.includes("_") || card.endsWith(side));
  return sides.map(([side, across]) => `to the ${side}, ${inTheWay(position, across, Number(card.startsWith("drift")))}`).join("; ") + nor;
}

function inTheWay(position, across, ahead) {
  const cars = carsOf(position);
  const own = cars[position.to_move];
  const there = { ...own, lane: own.lane + across, row: own.row + ahead };
  const other = cars.find((car) => car !== own && overlap(car, there));
  if (!other) return "the road ends";
  if (other.kind === "police") return "a police car is in the way, and cannot be hit";
  const { name } = SEATS[other.seat];
  return other.recovering ? `${name} is recovering, and cannot be hit` : `${name} is in the way, and can be hit only from behind`;
}

function noPlace(card, position) {
  const { lead, tail } = leadOf(position);
  if (card === "police") return tail < POLICE_GAP ? "it goes behind the leader, who is still too near the start" : "there is no room behind the leader";
  const [gap, [rows]] = card === "crossing" ? [position.rules.crossing_min_gap, SIZES.crossing_left] : [1, SIZES.oncoming];
  const isTooLate = lead + gap + rows > position.rules.length;
  return isTooLate ? "it goes ahead of the leader, who is too near the finish" : "every place ahead is taken, or would shut a racer in";
}
