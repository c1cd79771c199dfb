// A game with a person in it, from wherever it stands to the result.

import { backend } from "./backend.js";
import { button, complain, inOurWords, pause, percent } from "./dom.js";
import { Gone, Refused, Stale } from "./errors.js";

export async function playLive(stage, table, stepThrough) {
  const { seats } = table.state;
  const people = seats.filter((seat) => seat === null).length;
  const isScreenShared = people > 1 && stage.game.hidesHands;
  let atScreen = null;
  let refusal = "";

  function handOver(seat) {
    atScreen = seat;
    if (isScreenShared) stage.showHandOf(seat);
  }

  function redraw() {
    const { before, ids_before: ids, steps } = table.state;
    handOver(null);
    stage.jump({ position: before, ids }, steps);
  }

  async function botTurn(seat) {
    stage.say(`${stage.name(seat)} is playing…`, seat);
    const [steps] = await Promise.all([table.botTurn(), pause(400)]);
    return steps;
  }

  /** The cards show only if it is still this person's turn: the game may have moved on in another tab. */
  async function passScreen(seat) {
    stage.say(`Pass the screen to ${stage.name(seat)}.`, seat);
    await stage.offer(`Show ${stage.name(seat)}'s cards`);
    await table.reload();
    if (!stage.isOpen) return [];
    redraw();
    if (table.state.position.to_move === seat) handOver(seat);
    return [];
  }

  async function personsTurn(seat) {
    if (isScreenShared && atScreen !== seat) return passScreen(seat);
    if ((table.state.position.seat ?? seat) !== seat) return table.reload(); // it was told for the person before
    stage.say(people > 1 ? `${stage.name(seat)} to move.` : "Your turn.", seat);
    const turn = { isOpen: true };
    const deed = await new Promise((act) => {
      Object.assign(turn, { act, play: (actions) => act(() => table.play(actions).catch((error) => explain(error, actions))) });
      stage.tools(button("Hint", () => hint(turn)), undoButton(act));
      stage.advise(refusal);
      stage.board.ask(table.state, turn.play);
    });
    [turn.isOpen, refusal] = [false, ""];
    stage.board.withdraw();
    stage.tools();
    complain(null);
    return deed();
  }

  async function explain(error, [action]) {
    if (!(error instanceof Refused)) throw error;
    refusal = inOurWords((await backend.whyNot(table.state.position, action).catch(() => null)) ?? error.message);
    return [];
  }

  /** A hint that comes after the person has moved is dropped, and so is its failure. */
  async function hint(turn) {
    const isWanted = () => turn.isOpen && stage.isOpen;
    stage.advise("Thinking…");
    try {
      const { turn: actions, win_chance: chance, is_random: isRandom } = await table.hint();
      const words = isWanted() && (await stage.board.hint(actions, isWanted));
      const odds = chance === null || !stage.game.showsOdds ? "" : ` Your chances: about ${percent(chance)}.`;
      const advice = isRandom ? `This page has no trained bot to ask. A move at random: ${words}. ` : `Hint: ${words}.${odds} `;
      if (isWanted()) stage.advise(advice, stage.game.playsHints && button("Play it", () => turn.play(actions)));
    } catch (error) {
      if (error instanceof Stale || error instanceof Gone) turn.act(() => table.reload());
      else if (isWanted()) stage.advise(`There is no hint just now. ${error.message}`);
    }
  }

  function undoButton(act) {
    return people === 1 && button("Undo", () => act(() => table.undo()), { disabled: !table.state.can_undo });
  }

  /** Resolves only if the last move is taken back. */
  async function result() {
    stage.announce(table.state.rewards);
    const replay = await table.replay();
    if (!stage.isOpen) return [];
    const review = button("Step through the game", () => stepThrough(replay), { class: "primary" });
    const deed = await new Promise((act) => stage.tools(review, stage.saveButton(() => replay), undoButton(act)));
    stage.tools();
    return deed();
  }

  redraw();
  while (stage.isOpen) {
    const { position: { to_move: seat }, is_over: isOver } = table.state;
    stage.isAtStake = !isOver;
    const steps = await (isOver ? result() : seats[seat] === null ? personsTurn(seat) : botTurn(seat));
    if (!steps && stage.isOpen) redraw();
    for (const step of steps ?? []) {
      if (!stage.isOpen) return;
      if (step.position.to_move !== atScreen || step.position.rewards) handOver(null);
      await stage.play(step);
    }
  }
}
