// The back end of a static export: the rules and the bots run in the browser, and it keeps the games.

import * as boards from "../boards.js";
import { Stale } from "../errors.js";
import { HostedGame } from "./hosting.js";
import { rally, whenLoaded } from "./package.js";

const LIKELIEST = 4;

/** `advisers` names the bots, the strongest first. Hints and thoughts come from the first that can play. */
export function localBackend({ games, advisers, isOpenTable }) {
  const isPlain = Object.values(games).some(({ plain }) => plain);
  const hasSecretMoves = Object.values(games).some(({ plain }) => plain?.hasSecretMoves);
  const notices = new Map();
  const advisersFor = ({ rules }) => advisers.filter((name) => rally.botsFor(rules).includes(name));

  /** When a game with no secret moves is over, all seats show what they hold. */
  function shown(game, viewer) {
    const seesAll = isOpenTable || viewer === "all";
    if (isPlain) return plainPosition(game, viewer, seesAll || (game.isOver && !hasSecretMoves));
    return game.position(seesAll ? null : viewer);
  }

  /** A later export may lack a bot that a kept game has seated. Its strongest bot then takes over. */
  function find(id, at) {
    const hosted = HostedGame.find(id, at);
    const [able, [standIn]] = [rally.botsFor(hosted.game.rules), advisersFor(hosted.game)];
    const gone = new Set(hosted.seats.filter((name) => name !== null && !able.includes(name)));
    if (gone.size && !hosted.game.isOver) {
      hosted.seats = hosted.seats.map((name) => (gone.has(name) ? standIn : name));
      notices.set(id, `This page no longer has ${[...gone].join(" or ")}, so ${standIn} plays on in that place.`);
    }
    return hosted;
  }

  /** The game in which to advise a person who is to move: without the handicaps that a bot would have in that seat. */
  function forPerson(game) {
    const correct = boards[Object.keys(games)[0]]?.forPerson;
    return correct ? rally.fromPosition(correct(game.position())) : game;
  }

  /** What the mover thinks, if it is a network, and else what the strongest network would think in its place. */
  function thinker(game, players) {
    const [able, judges] = [rally.botsFor(game.rules), advisersFor(game)];
    return (now) => {
      const seen = players[now.toMove] === "person" ? forPerson(now) : now;
      const view = seen.position(now.toMove);
      for (const by of [players[now.toMove], ...judges].filter((name) => able.includes(name))) {
        const { probabilities, ...opinion } = rally.analyse(view, { bot: by });
        // People err too when they move, so their odds are those under the true rules.
        const { winChance } = seen === now ? opinion : rally.analyse({ ...view, rules: now.position(now.toMove).rules }, { bot: by });
        const likeliest = Object.entries(probabilities ?? {}).toSorted((a, b) => b[1] - a[1]).slice(0, LIKELIEST);
        if (probabilities) return { by, probabilities: Object.fromEntries(likeliest), win_chance: winChance };
      }
      return null;
    };
  }

  /** Plays `moves` on `game`, and tells each as the `reader` may know it. */
  function stepsOf(game, moves, viewer, think, reader = viewer) {
    return moves.map((move) => {
      const thought = think?.(game) ?? null;
      return { ...game.play(move, { viewer: isOpenTable ? "all" : reader }), position: shown(game, viewer), thought };
    });
  }

  function state(hosted, since, viewer = hosted.viewer) {
    const { id, seats, game, undos } = hosted;
    const earlier = hosted.after(since);
    // The log stays in sight while a screen is passed on, so there it names nobody's secret move.
    const reader = hasSecretMoves && hosted.people > 1 ? "spectator" : viewer;
    const legal = viewer === game.toMove ? game.legalActions() : [];
    const illegal = legal.length ? game.actionNames.filter((action) => !legal.includes(action)) : [];
    return {
      ...{ id, seats, legal, undos, can_undo: hosted.canUndo(isPlain), is_over: game.isOver, rewards: game.rewards },
      ...{ moves: game.moves.length, position: shown(game, viewer), ids: game.ids },
      ...{ before: shown(earlier, viewer), ids_before: earlier.ids },
      why_not: Object.fromEntries(illegal.map((action) => [action, game.whyNot(action)])),
      steps: stepsOf(earlier, game.moves.slice(since), viewer, viewer === "all" ? thinker(game, seats) : null, reader),
      notice: notices.get(id),
    };
  }

  /** A person's `actions`, or without them the turn of the bot that is to move. */
  function move(id, at, actions) {
    const hosted = find(id, at);
    if ((hosted.mover === null) !== Boolean(actions)) throw new Stale("It is another seat's turn.");
    const { viewer } = hosted;
    hosted.play(actions ?? hosted.turnOf(hosted.mover, isPlain));
    return state(hosted, at.moves, viewer);
  }

  const calls = {
    botsFor: (_, rules) => rally.botsFor(rules),
    open: ({ rules, seats, seed }) => state(HostedGame.deal(rules, seats, seed), 0),
    look: (id, since) => state(find(id), since),
    play: move,
    botTurn: move,
    legal: (position, after) => gameAfter(position, after).legalActions(),
    whyNot: (position, action) => rally.fromPosition(position).whyNot(action),

    undo(id, at) {
      const hosted = find(id, at);
      if (!hosted.canUndo(isPlain)) throw new Stale("There is no move to undo.");
      hosted.undo();
      return state(hosted, hosted.game.moves.length);
    },

    hint(id, at) {
      const hosted = find(id, at);
      const [game, [bot]] = [forPerson(hosted.game).copy(), advisersFor(hosted.game)];
      const { winChance, probabilities } = rally.analyse(game.position(game.toMove), { bot });
      return { turn: hosted.turnOf(bot, isPlain, game), win_chance: winChance, is_random: isPlain && !probabilities };
    },

    replay(id) {
      const { game, seats } = find(id);
      return game.replay(seats.map((name) => name ?? "person"));
    },

    apply(position, action) {
      const game = rally.fromPosition(position);
      return { ...game.play(action), position: game.position() };
    },

    frames(replay) {
      const [end, { players = [], forfeit }] = [rally.restore(replay), replay];
      const game = end.rewound();
      const start = { start: shown(game, "all"), start_ids: game.ids };
      const steps = stepsOf(game, end.moves, "all", thinker(game, players));
      return { ...start, steps, players, forfeit, rewards: end.rewards, is_over: end.isOver };
    },
  };
  return { games, ...Object.fromEntries(Object.entries(calls).map(([name, call]) => [name, whenLoaded(call)])) };
}

/**
 * All that the page is told of a game with no board of its own. `observations` has one for each seat, but null for
 * those that the viewer may not see. At the end it always has them all, and `isOpen` says whether each may be shown.
 */
function plainPosition(game, viewer, isOpen) {
  const { players, isOver } = game;
  const observations = Array.from({ length: players }, (_, seat) => (isOpen || isOver || seat === viewer ? game.observation(seat) : null));
  const whose = viewer === "all" ? { state: game.position().state } : { seat: viewer };
  return { ...game.position("spectator"), ...whose, observations, isOpen, rewards: isOver ? game.rewards : null };
}

function gameAfter(position, actions) {
  const game = rally.fromPosition(position);
  actions.forEach((action) => game.play(action));
  return game;
}
