// A game with a person in it, from wherever it stands to the result.

import { backend } from "./backend.js";
import { button, inOurWords, pause, percent } from "./dom.js";
import { Errand, Gone, Refused, Stale, complain, insist } from "./errors.js";

export async function playLive(stage, table, stepThrough) {
  const { seats } = table.state;
  const people = seats.filter((seat) => seat === null).length;
  const isScreenShared = people > 1 && stage.game.hidesHands;
  const hinting = new Errand();
  let atScreen = null;
  let refusal = "";
  let plan = []; // what is left of a hint that the person follows by hand
  let interrupt = null; // while the page waits for a person, it ends the wait with a deed

  function handOver(seat) {
    atScreen = seat;
    if (isScreenShared) stage.showHandOf(seat);
  }

  /** After an undo within a turn, its person keeps the screen. */
  function redraw() {
    const { before, ids_before: ids, steps, position, is_over: isOver } = table.state;
    if (isOver || position.to_move !== atScreen) handOver(null);
    stage.jump({ position: before, ids }, steps);
  }

  /** `offer` is given `act`, which takes a deed: a call of the table's. Resolves to the result of the first. */
  async function waitForPerson(offer) {
    const deed = await new Promise((act) => offer((interrupt = act)));
    interrupt = null;
    hinting.cancel();
    stage.board.withdraw();
    stage.tools();
    complain(null);
    return deed();
  }

  /** A page that comes back into view, as after the browser's Back, may have missed some moves. */
  async function catchUp() {
    const act = interrupt;
    if (act && !document.hidden && (await table.news())) act(() => table.reload());
  }

  async function botTurn(seat) {
    stage.say(`${stage.name(seat)} is playing…`, seat);
    const [steps] = await Promise.all([table.botTurn(), pause(400)]);
    return steps;
  }

  /** The cards show only if it is still this person's turn: the game may have moved on in another tab. */
  function passScreen(seat) {
    const show = async () => {
      await table.reload();
      redraw();
      if (table.state.position.to_move === seat && !table.state.is_over) handOver(seat);
      return [];
    };
    stage.say(`Pass the screen to ${stage.name(seat)}.`, seat);
    return waitForPerson((act) => stage.offer(`Show ${stage.name(seat)}'s cards`, () => act(show)));
  }

  function personsTurn(seat) {
    if (isScreenShared && atScreen !== seat) return passScreen(seat);
    if ((table.state.position.seat ?? seat) !== seat) return table.reload(); // it was told for the person before
    stage.say(people > 1 ? `${stage.name(seat)} to move.` : "Your turn.", seat);
    return waitForPerson((act) => {
      const [turn, rest] = [{ act, play: (actions) => act(() => play(actions)) }, plan];
      stage.tools(button("Hint", () => hint(turn, table.hint)), undoButton(act));
      stage.advise(refusal);
      stage.board.ask(table.state, turn.play);
      [refusal, plan] = ["", []];
      if (rest.length) hint(turn, () => ({ turn: rest, win_chance: null }));
    });
  }

  /** Cards that are played or paid together may come in any order. */
  async function play(actions) {
    const [{ moves }, hinted] = [table.state, plan];
    const isAsHinted = String(hinted.slice(0, actions.length).toSorted()) === String(actions.toSorted());
    const steps = await table.play(actions).catch((error) => explain(error, actions));
    plan = isAsHinted && steps && table.state.moves === moves + actions.length ? hinted.slice(actions.length) : [];
    return steps;
  }

  async function explain(error, [action]) {
    if (!(error instanceof Refused)) throw error;
    refusal = inOurWords((await backend.whyNot(table.state.position, action).catch(() => null)) ?? error.message);
    return [];
  }

  /** `ask` gives the advice. A hint that comes after the person has moved is dropped, and so is its failure. */
  async function hint(turn, ask) {
    const signal = hinting.begin();
    const attempt = async () => {
      stage.advise("Thinking…");
      try {
        const advice = await ask();
        signal.throwIfAborted();
        plan = advice.turn;
        return { ...advice, words: await stage.board.hint(advice.turn, signal) };
      } finally {
        if (!signal.aborted) stage.advise();
      }
    };
    try {
      const { turn: actions, words, win_chance: chance, is_random: isRandom } = await insist(attempt, signal);
      const odds = chance === null || !stage.game.showsOdds ? "" : ` Your chances: about ${percent(chance)}.`;
      const advice = isRandom ? `This page has no trained bot to ask. A move at random: ${words}. ` : `Hint: ${words}.${odds} `;
      stage.advise(advice, stage.game.playsHints && button("Play it", () => turn.play(actions)));
    } catch (error) {
      if (error instanceof Stale || error instanceof Gone) turn.act(() => table.reload());
      else if (!signal.aborted) stage.advise(`There is no hint just now. ${error.message}`);
    }
  }

  /** Among several people, only a turn of several steps has any to take back. */
  function undoButton(act) {
    const isOffered = people === 1 || (stage.game.hasSteps && !table.state.is_over);
    return isOffered && button("Undo", () => act(table.undo), { disabled: !table.state.can_undo });
  }

  /** Resolves only if the last move is taken back. */
  async function result() {
    stage.announce(table.state.rewards);
    const replay = await table.replay();
    const review = button("Step through the game", () => stepThrough(replay), { class: "primary" });
    return waitForPerson((act) => stage.tools(review, stage.saveButton(() => replay), undoButton(act)));
  }

  stage.signal.addEventListener("abort", () => hinting.cancel());
  for (const type of ["pageshow", "visibilitychange"]) addEventListener(type, catchUp, { signal: stage.signal });
  redraw();
  while (stage.isOpen) {
    const { position: { to_move: seat }, is_over: isOver } = table.state;
    stage.isAtStake = !isOver;
    const steps = await (isOver ? result() : seats[seat] === null ? personsTurn(seat) : botTurn(seat));
    if (!steps) plan = [];
    if (!steps && stage.isOpen) redraw();
    for (const step of steps ?? []) {
      if (!stage.isOpen) return;
      if (step.position.to_move !== atScreen || step.position.rewards) handOver(null);
      await stage.play(step);
    }
  }
}
