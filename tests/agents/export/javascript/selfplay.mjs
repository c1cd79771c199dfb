// Plays seeded games, and prints a line for each: all that is seen before each move, and at the end.
import assert from "node:assert/strict";

const { load } = await import(process.argv[2]);
const [rally, tables, games] = [await load(), JSON.parse(process.argv[3]), Number(process.argv[4])];
const packed = (numbers) => Buffer.from(numbers.buffer).toString("base64");
// `console.log` would queue gigabytes that the reader has not yet taken.
const print = (record) => new Promise((sent) => process.stdout.write(`${JSON.stringify(record)}\n`, sent));
const wanderer = await load({ seed: 1, temperature: 1e9 });

for (let seed = 0; seed < games; seed++) {
  const [game, steps] = [rally.newGame({ seed, ...tables[seed % tables.length] }), []];
  for (let step = seed; ; step++) {
    const seat = step % 3 ? game.toMove : step % game.players;
    const position = game.position(step % 2 ? seat : null);
    const seen = {
      seat,
      position,
      mask: packed(game.actionMask()),
      observation: packed(game.observation(seat)),
    };
    if (step % 10 === 0) assert.deepEqual(rally.fromPosition(position).position(), position);
    if (game.isOver) {
      await print({ steps: [...steps, seen], rewards: game.rewards, isCutOff: game.isCutOff });
      break;
    }
    const view = game.position(game.toMove);
    const choice = rally.choose(view);
    const move = step % 7 ? choice : wanderer.choose(view);
    steps.push({ ...seen, choice, move });
    game.play(move);
  }
}
