// A game that the server hosts, from the deal to the result.

import { api } from "./api.js";
import { button, complain, html, pause } from "./dom.js";

export async function playLive(stage, state, review) {
  const table = `tables/${state.id}`;
  const people = state.seats.filter((seat) => seat === null).length;
  const takesTurnsAtScreen = people > 1 && stage.game.hidesHands;
  let atScreen = null;
  stage.isAtStake = people > 0;

  /** Resolves when the one button offered is pressed. */
  function offer(label) {
    return new Promise((done) => {
      const only = button(label, done, { class: "primary" });
      stage.tools(only);
      only.focus({ preventScroll: true });
    });
  }

  async function botTurn(seat) {
    let resumed = null;
    stage.say(`${stage.name(seat)} is playing…`, seat);
    stage.tools(...(people ? [] : [button("Pause", () => (resumed = offer("Go on")))]));
    const [next] = await Promise.all([api(`${table}/bot-turn`, {}), pause(400)]);
    await playSteps(next);
    await resumed;
    return next;
  }

  async function personsTurn(seat) {
    if (takesTurnsAtScreen && atScreen !== seat) {
      stage.board.coverHand();
      stage.say(`Pass the screen to ${stage.name(seat)}.`, seat);
      await offer(`Show ${stage.name(seat)}'s cards`);
    }
    atScreen = seat;
    if (!state.legal.length) state = await api(table);
    if (!stage.isOpen) return state;
    stage.show(state.position);
    stage.say(people > 1 ? `${stage.name(seat)} to move.` : "Your turn.", seat);
    const actions = await new Promise((play) => {
      stage.tools(button("Hint", () => hint(state, play)));
      stage.board.ask(state, play);
    });
    stage.board.withdraw();
    stage.tools();
    complain(null);
    return playSteps(await api(`${table}/play`, { actions }));
  }

  async function hint(asked, play) {
    stage.advise("Thinking…");
    const ask = (bot) => api(`${table}/hint`, { bot });
    const { turn, win_chance: chance } = await ask("search").catch(() => ask("greedy"));
    if (asked !== state || !stage.isOpen) return;
    const odds = chance === null || !stage.game.showsOdds ? "" : ` Your chances: about ${Math.round(chance * 100)}%.`;
    stage.advise(`Hint: ${stage.board.hint(turn)}.${odds} `, stage.game.playsHints && button("Play it", () => play(turn)));
  }

  async function playSteps(next) {
    for (const step of next.steps) if (stage.isOpen) await stage.play(step);
    return next;
  }

  while (stage.isOpen && !state.is_over) {
    const seat = state.position.to_move;
    try {
      state = await (state.seats[seat] === null ? personsTurn(seat) : botTurn(seat));
    } catch (error) {
      if (!stage.isOpen) return;
      const excuse = stage.game.excuse?.(error);
      complain(excuse ? new Error(excuse) : error);
      if (!excuse) await offer("Try again");
    }
  }
  if (!stage.isOpen) return;
  const replay = await api(`${table}/replay`);
  const href = URL.createObjectURL(new Blob([JSON.stringify(replay)], { type: "application/json" }));
  stage.isAtStake = false;
  stage.announce(state.rewards);
  stage.tools(
    button("Step through the game", async () => review(await api("frames", replay)), { class: "primary" }),
    html("a", { class: "button", href, download: `${stage.game.name}-replay.json` }, "Save the replay"),
  );
}
