// The back end of a static export: the rules and the bots run in the browser, and it keeps the games.

import { Stale } from "../errors.js";
import { HostedGame } from "./hosting.js";
import { rally, whenLoaded } from "./package.js";

const LIKELIEST = 4;

/** `advisers` names the bots, the strongest first. Hints and thoughts come from the first that can play. */
export function localBackend({ games, advisers, isOpenTable }) {
  const isPlain = Object.values(games).some(({ plain }) => plain);
  const advisersFor = ({ rules }) => advisers.filter((name) => rally.botsFor(rules).includes(name));
  const shown = (game, viewer) => game.position(isOpenTable || viewer === "all" ? null : viewer);

  /** What the mover thinks, if it is a network, and else what the strongest network would think in its place. */
  function thinker(game, players) {
    const [able, judges] = [rally.botsFor(game.rules), advisersFor(game)];
    return (now) => {
      for (const by of [players[now.toMove], ...judges].filter((name) => able.includes(name))) {
        const { probabilities, winChance } = rally.analyse(now.position(now.toMove), { bot: by });
        const likeliest = Object.entries(probabilities ?? {}).toSorted((a, b) => b[1] - a[1]).slice(0, LIKELIEST);
        if (probabilities) return { by, probabilities: Object.fromEntries(likeliest), win_chance: winChance };
      }
      return null;
    };
  }

  /** Plays `moves` on `game`, and tells each as the viewer may know it. */
  function stepsOf(game, moves, viewer, think) {
    return moves.map((move) => {
      const thought = think?.(game) ?? null;
      return { ...game.play(move, { viewer: isOpenTable ? "all" : viewer }), position: shown(game, viewer), thought };
    });
  }

  function state(hosted, since, viewer = hosted.viewer) {
    const { id, seats, game, undos } = hosted;
    const earlier = hosted.after(since);
    const legal = viewer === game.toMove ? game.legalActions() : [];
    const illegal = legal.length ? game.actionNames.filter((action) => !legal.includes(action)) : [];
    return {
      ...{ id, seats, legal, undos, can_undo: hosted.canUndo, is_over: game.isOver, rewards: game.rewards },
      ...{ moves: game.moves.length, position: shown(game, viewer), ids: game.ids },
      ...{ before: shown(earlier, viewer), ids_before: earlier.ids },
      why_not: Object.fromEntries(illegal.map((action) => [action, game.whyNot(action)])),
      steps: stepsOf(earlier, game.moves.slice(since), viewer, viewer === "all" ? thinker(game, seats) : null),
    };
  }

  /** A person's `actions`, or without them the turn of the bot that is to move. */
  function move(id, at, actions) {
    const hosted = HostedGame.find(id, at);
    if ((hosted.mover === null) !== Boolean(actions)) throw new Stale("It is another seat's turn.");
    const { viewer } = hosted;
    hosted.play(actions ?? hosted.turnOf(hosted.mover, isPlain));
    return state(hosted, at, viewer);
  }

  const calls = {
    botsFor: (_, rules) => rally.botsFor(rules),
    open: ({ rules, seats, seed }) => state(HostedGame.deal(rules, seats, seed), 0),
    look: (id, since) => state(HostedGame.find(id), since),
    play: move,
    botTurn: move,
    legal: (position, after) => gameAfter(position, after).legalActions(),
    whyNot: (position, action) => rally.fromPosition(position).whyNot(action),

    undo(id, at) {
      const hosted = HostedGame.find(id, at);
      hosted.undo();
      return state(hosted, hosted.game.moves.length);
    },

    hint(id, at) {
      const hosted = HostedGame.find(id, at);
      const [{ game }, [bot]] = [hosted, advisersFor(hosted.game)];
      return { turn: hosted.turnOf(bot, isPlain), win_chance: rally.analyse(game.position(game.toMove), { bot }).winChance };
    },

    replay(id) {
      const { game, seats } = HostedGame.find(id);
      return game.replay(seats.map((name) => name ?? "person"));
    },

    apply(position, action) {
      const game = rally.fromPosition(position);
      return { ...game.play(action), position: game.position() };
    },

    frames(replay) {
      const [end, { players = [], forfeit }] = [rally.restore(replay), replay];
      const game = end.rewound();
      const start = { start: game.position(), start_ids: game.ids };
      const steps = stepsOf(game, end.moves, "all", thinker(game, players));
      return { ...start, steps, players, forfeit, rewards: end.rewards, is_over: end.isOver };
    },
  };
  const observe = (position) => rally.observe(position.state ? rally.fromPosition(position).position(0) : position);
  return { games, observe, ...Object.fromEntries(Object.entries(calls).map(([name, call]) => [name, whenLoaded(call)])) };
}

function gameAfter(position, actions) {
  const game = rally.fromPosition(position);
  actions.forEach((action) => game.play(action));
  return game;
}
