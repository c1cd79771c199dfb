// Where cards can go. The engine says what is legal; this says which fields that means.

import { backend } from "../backend.js";
import { SEATS } from "../dom.js";
import { CARDS } from "./cards.js";

const SIZES = { oncoming: [3, 1], police: [3, 1], crossing_left: [2, 2], crossing_right: [2, 2] };

/** Every car on the road, with its size in rows and lanes. */
export function carsOf({ racers, police, traffic, rules }) {
  const sized = (car, kind) => ({ ...car, kind, rows: SIZES[kind][0], lanes: SIZES[kind][1] });
  return [
    ...racers.map((car, seat) => ({ ...car, kind: "racer", seat, rows: rules.car_lengths[seat], lanes: 1 })),
    ...police.map((car, index) => ({ ...sized(car, "police"), index })),
    ...traffic.map((car) => sized(car, car.kind)),
  ];
}

export const sandOn = ({ racers }) => racers.reduce((sum, racer) => sum + racer.sand, 0);

/** The leading row, and the rearmost tail among the racers on it. */
function leadOf({ racers, rules }) {
  const lead = Math.max(...racers.map((racer) => racer.row));
  return { lead, tail: Math.min(...racers.flatMap(({ row }, seat) => (row === lead ? [row - rules.car_lengths[seat] + 1] : []))) };
}

const overlap = (a, b) =>
  a.lane < b.lane + b.lanes && b.lane < a.lane + a.lanes && a.row - a.rows < b.row && b.row - b.rows < a.row;
const numbers = (legal, verb) => legal.filter((it) => it.startsWith(`${verb}:`)).map((it) => Number(it.split(":")[1]));

function victimName({ kind, seat }, { to_move: mover }) {
  if (kind === "racer") return SEATS[seat].name + (seat === mover ? ", your own racer" : "");
  return kind === "oncoming" ? "an oncoming car" : "a crossing car";
}

/** Each target is a car as it would lie, the actions that put it there, whether it hits a car or the mover's own, and its price in sand. */
export async function targetsFor(cards, { position, legal }, side) {
  const legalAfter = async (after) => (after.length ? backend.legal(position, after) : legal);
  const { kind } = CARDS[cards[0]];
  if (kind === "police" || kind === "traffic") return placings(cards[0], side, position, legal, legalAfter);
  if (kind !== "nitro" && kind !== "steering") return [];
  const cars = carsOf(position);
  const drivable = [
    [cars[position.to_move], []],
    ...numbers(legal, "drive").map((index) => [cars[position.racers.length + index], [`drive:${index}`]]),
  ];
  const found = drivable.map(async ([car, drive]) => {
    const moves = await (kind === "nitro" ? runs : steers)(cards, drive, await legalAfter(drive), legalAfter);
    return moves.map(({ across, ahead, actions, label }) => {
      const there = { ...car, lane: car.lane + across, row: car.row + ahead };
      const victims = cars.filter((other) => other !== car && overlap(other, there));
      const [hits, hitsSelf] = [victims.length > 0, victims.includes(cars[position.to_move])];
      const whom = hits ? `, and hit ${victims.map((victim) => victimName(victim, position)).join(" and ")}` : "";
      const who = drive.length ? `police car ${"AB"[car.index]}: ` : "";
      const wins = car.kind === "racer" && !hits && there.row >= position.rules.length;
      const price = kind === "steering" && !wins ? sandOn(position) : 0;
      const mark = hitsSelf ? "hit you" : hits ? "hit" : across ? "●" : ahead;
      return { ...there, actions, hits, hitsSelf, price, mark, label: who + label + whom };
    });
  });
  return (await Promise.all(found)).flat();
}

/** Where the actions of a turn would take cars, and which cars they would hit, as far as that can be foreseen. */
export async function placesOf(turn, position) {
  const places = [];
  for (const action of turn.filter((it) => !/^(play:steal|end_turn)/.test(it))) {
    const after = await backend.apply(position, action);
    const cars = carsOf((position = after.position));
    for (const { type, car } of after.events.filter((event) => ["moved", "placed", "hit"].includes(event.type))) {
      if (after.ids.includes(car)) places.push({ ...cars[after.ids.indexOf(car)], hits: type === "hit" });
    }
  }
  return places;
}

function steers([card], drive, legal) {
  return legal
    .filter((action) => action.startsWith("play:") && action.split(":")[1] === card)
    .map((action) => ({
      across: action.endsWith("left") ? -1 : 1,
      ahead: Number(card.startsWith("drift")),
      actions: [...drive, action],
      label: action.slice("play:".length).replace(/[:_]/, " "),
    }));
}

async function runs(cards, drive, legal, legalAfter) {
  const plays = [...drive, ...cards.map((card) => `play:${card}`)];
  const distances = legal.includes(plays.at(-1)) ? numbers(await legalAfter(plays), "distance") : [];
  return distances.reverse().map((ahead) => ({ across: 0, ahead, actions: [...plays, `distance:${ahead}`], label: `run ${ahead}` }));
}

async function placings(card, side, position, legal, legalAfter) {
  const [play, kind] = card === "crossing" ? [`play:crossing:${side}`, `crossing_${side}`] : [`play:${card}`, card];
  if (!legal.includes(play)) return [];
  const [rows, lanes] = SIZES[kind];
  const { lead, tail } = leadOf(position);
  const found = numbers(await legalAfter([play]), "lane").map(async (lane) =>
    numbers(await legalAfter([play, `lane:${lane}`]), "distance").map((gap) => {
      const row = kind === "police" ? tail - gap : lead + gap + rows - 1;
      const actions = [play, `lane:${lane}`, `distance:${gap}`];
      return { kind, lane, row, rows, lanes, actions, mark: "", label: `lane ${lane + 1}, row ${row}` };
    }),
  );
  return (await Promise.all(found)).flat();
}
