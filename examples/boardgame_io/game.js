// Machbox Rally as a boardgame.io game, with hidden hands. The master keeps the saved game, and sends each
// client only its own view.

import { INVALID_MOVE } from "boardgame.io/dist/cjs/core.js";

/** `rally` is what the package's `load()` gives. `options` are rules, and perhaps a seed. */
export function machbox(rally, options = {}) {
  // boardgame.io sends every client the match's initial state whole, past `playerView`, with the seed of its
  // `random` plugin in it. So the cards are dealt in a move, and from a seed of our own.
  function deal({ G, ctx }) {
    if (G.saved) return INVALID_MOVE;
    return { saved: rally.newGame({ seed: null, ...options, players: ctx.numPlayers }).save() };
  }

  function play({ G, ctx, events }, action) {
    const game = G.saved && rally.restore(G.saved);
    if (!game || game.whyNot(action)) return INVALID_MOVE;
    game.play(action);
    if (game.isOver) events.endGame({ rewards: game.rewards });
    else if (String(game.toMove) !== ctx.currentPlayer) events.endTurn({ next: String(game.toMove) });
    return { saved: game.save() };
  }

  function playerView({ G, playerID }) {
    if (!G.saved) return G;
    const game = rally.restore(G.saved);
    const viewer = /^\d+$/.test(playerID) && playerID < game.players ? Number(playerID) : "spectator";
    return {
      position: game.position(viewer),
      scene: game.scene(),
      legal: viewer === game.toMove ? game.legalActions() : [],
      lastMove: game.lastOutcome(viewer),
    };
  }

  return {
    name: "machbox",
    minPlayers: 2,
    maxPlayers: 8,
    setup: () => ({}),
    // A client lacks the hidden cards, so only the master runs the moves.
    moves: { deal: { move: deal, client: false }, play: { move: play, client: false } },
    playerView,
    // The rules say whose turn it is, and an undo would let a player see a card and then choose again.
    events: { endTurn: false, pass: false, endGame: false },
    disableUndo: true,
  };
}
