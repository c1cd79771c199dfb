// Stepping through a replay, with all cards face up.

import { button, byId, html } from "./dom.js";

export function stepThrough(stage, { start, steps, rewards, forfeit }) {
  let shown = 0;
  let isPlaying = false;
  let queue = Promise.resolve();
  const inTurn = (work) => (queue = queue.then(() => stage.isOpen && work()));

  function mark() {
    slider.value = shown;
    toggle.textContent = isPlaying ? "Pause" : "Play";
    if (shown === steps.length && forfeit) stage.say(`Seat ${forfeit.seat + 1} forfeits: ${forfeit.detail}`);
    else if (shown === steps.length && rewards.some(Boolean)) stage.announce(rewards);
    else stage.say(`Move ${shown} of ${steps.length}`);
  }

  function jump(to) {
    [shown, isPlaying] = [Math.max(to, 0), false];
    stage.show(steps[shown - 1]?.position ?? start);
    byId("log").replaceChildren();
    steps.slice(0, shown).forEach((step) => stage.log(step));
    mark();
  }

  async function advance() {
    if (shown < steps.length) await stage.play(steps[shown++]);
    isPlaying &&= shown < steps.length;
    if (stage.isOpen) mark();
    if (isPlaying) setTimeout(() => isPlaying && inTurn(advance));
  }

  function playOrPause() {
    if ((isPlaying = !isPlaying)) inTurn(advance);
    mark();
  }

  const toggle = button("Play", playOrPause);
  const slider = html("input", { type: "range", max: steps.length, "aria-label": "Move" });
  slider.oninput = ({ target: { valueAsNumber: to } }) => inTurn(() => jump(to));
  stage.tools(button("Back", () => inTurn(() => jump(shown - 1))), button("Next", () => inTurn(advance)), toggle, slider);
  mark();
}
