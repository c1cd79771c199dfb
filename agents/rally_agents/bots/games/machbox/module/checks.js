// What the schema cannot say of a position, and needs no state.

import { check, checkWithin } from "../errors.js";

/** `cards` has the rules for the cards, with their defaults filled in. */
export function checkPosition(position, cards) {
  checkCars(position);
  checkCards(position, cards);
  checkRacers(position);
  checkSequence(position, cards);
}

export function finishers({ racers, rules }) {
  return [...racers.keys()].filter((seat) => racers[seat].row === rules.length);
}

export function openSequences({ driving, nitro, placing, sand_owed, discarding }) {
  const isOpen = { driving: driving !== null && !nitro, nitro, placing, sand_owed, discarding };
  return Object.keys(isOpen).filter((name) => isOpen[name]);
}

export function sandOnRoad({ racers }) {
  return racers.reduce((sand, racer) => sand + racer.sand, 0);
}

function checkCars(position) {
  const { lanes, length } = position.rules;
  for (const group of ["racers", "police", "traffic"]) {
    position[group].forEach((car, index) => {
      checkWithin(`${group}[${index}].lane`, car.lane, car.kind?.startsWith("crossing") ? -1 : 0, lanes - 1);
      checkWithin(`${group}[${index}].row`, car.row, 0, group === "racers" ? length : length - 1);
    });
  }
}

function checkCards({ racers, sand_owed: owed }, { handSize, pack }) {
  racers.forEach(({ hand, sand }, seat) => {
    const held = hand.length ?? hand;
    check(held <= handSize, `racers[${seat}].hand: should have at most ${handSize} cards, not ${held}`);
    checkWithin(`racers[${seat}].sand`, sand, 0, Math.min(handSize, pack.sand));
  });
  checkWithin("sand_owed", owed, 0, handSize - 1);
}

/** Whether the nitro cards of some hand give a run of so many rows. */
function isRun(rows, { handSize, pack, nitroAdds }) {
  const upTo = (most) => [...Array(most + 1).keys()];
  const givesIt = (threes, twos, ones) => {
    const count = threes + twos + ones;
    return count > 0 && count <= handSize && rows === (nitroAdds ? 3 * threes + 2 * twos + ones : 3 ** threes * 2 ** twos);
  };
  return upTo(pack.nitro_3).some((threes) =>
    upTo(pack.nitro_2).some((twos) => upTo(pack.nitro_1).some((ones) => givesIt(threes, twos, ones))),
  );
}

function checkRacers(position) {
  const { racers, rules, to_move: mover, turn, winner } = position;
  racers.forEach(({ boosted, recovering, stalled }, seat) => {
    check(seat === mover || !boosted, `racers[${seat}].boosted: it is not the mover`);
    if (!recovering) return;
    const field = `racers[${seat}].recovering`;
    check(rules.recovery, `${field}: needs the rule option \`recovery\``);
    check(!stalled, `${field}: such a racer cannot have been hit`);
    check(
      seat !== mover || turn === rules.max_rounds * rules.players,
      `${field}: that ends as the racer's turn begins`,
    );
  });
  const seats = finishers(position);
  check(seats.length <= 1, `racers: seats ${seats.join(" and ")} cannot all have won`);
  check(winner === null || winner === seats[0], `winner: seat ${winner} is not at the finish`);
}

function checkSequence(position, cards) {
  const { driving, nitro, placing, police, racers, sand_owed: owed } = position;
  const [open, sand] = [openSequences(position), sandOnRoad(position)];
  check(open.length <= 1, `${open.join(" and ")}: only one sequence can be open`);
  check(!(open.length && finishers(position).length), `${open}: the game is over`);
  check(!nitro || isRun(nitro, cards), `nitro: no cards ${cards.nitroAdds ? "add" : "multiply"} to ${nitro}`);
  check(owed <= sand, `sand_owed: is ${owed}, but ${sand} sands lie on the road`);
  const car = driving === null ? racers[position.to_move] : police[driving];
  check(car, `driving: there is no police car ${driving}`);
  check(!(nitro && car.boosted), "nitro: that car has had its run in this turn");
  checkWithin("placing.lane", placing?.lane ?? 0, 0, position.rules.lanes - 1);
}
