// A game with a person in it, from wherever it stands to the result.

import { button, complain, pause, percent } from "./dom.js";

export async function playLive(stage, table, stepThrough) {
  const { seats } = table.state;
  const people = seats.filter((seat) => seat === null).length;
  const takesTurnsAtScreen = people > 1 && stage.game.hidesHands;
  let atScreen = null;
  stage.isAtStake = true;

  function handOver(seat) {
    atScreen = seat;
    if (takesTurnsAtScreen) stage.board.showHandOf(seat);
  }

  async function botTurn(seat) {
    stage.say(`${stage.name(seat)} is playing…`, seat);
    stage.tools();
    const [steps] = await Promise.all([table.botTurn(), pause(400)]);
    return steps;
  }

  async function personsTurn(seat) {
    if (takesTurnsAtScreen && atScreen !== seat) {
      stage.say(`Pass the screen to ${stage.name(seat)}.`, seat);
      await stage.offer(`Show ${stage.name(seat)}'s cards`);
    }
    const missed = table.state.legal.length ? [] : await table.look();
    if (missed.length || !stage.isOpen) return missed;
    handOver(seat);
    stage.show(table.state.position);
    stage.say(people > 1 ? `${stage.name(seat)} to move.` : "Your turn.", seat);
    const actions = await new Promise((play) => {
      stage.tools(button("Hint", () => hint(play)));
      stage.board.ask(table.state, play);
    });
    stage.board.withdraw();
    stage.tools();
    complain(null);
    return table.play(actions).catch(refused);
  }

  function refused(error) {
    if (error.status !== 422) throw error;
    complain(new Error(stage.game.excuse?.(error) || error.message));
    return [];
  }

  async function hint(play) {
    const asked = table.state;
    stage.advise("Thinking…");
    const answer = table.hint("search").catch(() => table.hint("greedy"));
    const { turn, win_chance: chance } = await answer.finally(() => asked === table.state && stage.advise(""));
    if (asked !== table.state || !stage.isOpen) return;
    const odds = chance === null || !stage.game.showsOdds ? "" : ` Your chances: about ${percent(chance)}.`;
    stage.advise(`Hint: ${stage.board.hint(turn)}.${odds} `, stage.game.playsHints && button("Play it", () => play(turn)));
  }

  handOver(null);
  stage.jump(table.state.before, table.state.steps);
  while (stage.isOpen && !table.state.is_over) {
    const seat = table.state.position.to_move;
    for (const step of await (seats[seat] === null ? personsTurn(seat) : botTurn(seat))) {
      if (!stage.isOpen) return;
      if (step.position.to_move !== atScreen) handOver(null);
      await stage.play(step);
    }
  }
  if (!stage.isOpen) return;
  stage.isAtStake = false;
  stage.announce(table.state.rewards);
  const replay = await table.replay();
  if (stage.isOpen) stage.tools(button("Step through the game", () => stepThrough(replay), { class: "primary" }), stage.saveLink(replay));
}
