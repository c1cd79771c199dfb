// Each replay shows the turn that its slider is at, and marks that on its chart.
for (const replay of document.querySelectorAll(".replay")) {
  const [slider, turns] = [replay.querySelector("input"), [...replay.querySelectorAll("li")]];
  slider.oninput = () => {
    turns.forEach((turn, index) => (turn.hidden = index !== slider.valueAsNumber));
    replay.style.setProperty("--share", turns[slider.valueAsNumber].dataset.share);
  };
  slider.oninput();
}
