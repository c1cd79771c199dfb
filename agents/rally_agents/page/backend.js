// Where the rules and the bots run. `rally export --format web` writes this file anew, to use backends/local.js.
//
// Both back ends have the calls below. All but `games` are asynchronous, and answer as the server's routes do.
//   games                         for each game on offer, the form's `presets` and the `options` that it may show
//   botsFor(game, rules)          the names of the bots that can play
//   open(request)                 the state of a new game, with an `id` for the next six calls
//   look(id, since)               the state, with the steps after so many moves
//   play(id, at, actions), botTurn(id, at), undo(id, at)     likewise; `at` has the state's `moves` and `undos`,
//                                 so a call is safe to repeat, and is Stale if the game has moved on
//   hint(id, at), replay(id)
//   legal(position, after), apply(position, action), whyNot(position, action)     questions about a position
//   frames(replay)                every step of a replay, with a network's thoughts
//   review(replay, after, count)  what some moves cost; a back end with no search bot lacks this call
//
// For a game that has `plain` among its settings, the positions of states and steps are those of `plainPosition`.

export { backend } from "./backends/server.js";
