// Two bots and a spectator, each on a boardgame.io client of its own. Run it with:
//
//   rally export machbox easy hard --format js --out bot
//   npm install --install-links boardgame.io@0.50 ./bot
//   node match.js [SEED]
//
// For people on a network, give the same game to boardgame.io's `Server`, and use `SocketIO` for `Local`.

import { Client } from "boardgame.io/dist/cjs/client.js";
import { Local } from "boardgame.io/dist/cjs/multiplayer.js";
import { load } from "rally-machbox";
import { machbox } from "./game.js";

const rally = await load();
const game = machbox(rally, { recovery: true, seed: process.argv[2] ? Number(process.argv[2]) : null });
const multiplayer = Local();

function join(playerID) {
  const client = Client({ game, multiplayer, playerID, numPlayers: 2, debug: false });
  client.start();
  return client;
}

const [spectator, ...players] = [undefined, "0", "1"].map(join);
const settled = () => new Promise((done) => setTimeout(done));

players[0].moves.deal();
await settled();
while (!spectator.getState().ctx.gameover) {
  const seat = Number(spectator.getState().ctx.currentPlayer);
  const { position } = players[seat].getState().G;
  players[seat].moves.play(rally.choose(position, { bot: rally.bots.at(-seat) }));
  await settled();
  console.log(`Seat ${seat} ${spectator.getState().G.lastMove.words}`);
}
console.log(JSON.stringify(spectator.getState().ctx.gameover));
