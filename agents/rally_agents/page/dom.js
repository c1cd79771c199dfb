// Small helpers for building the page.

export const SEATS = [
  ["Red", "#f0675c"], ["Yellow", "#f5b82e"], ["Green", "#4fbf7b"], ["Purple", "#b685e0"],
  ["Orange", "#f08f45"], ["Blue", "#45bfd0"], ["Pink", "#ee8fb9"], ["Lime", "#aec24a"],
].map(([name, colour]) => ({ name, colour }));

/** A small screen, and one so narrow that the board stands above the controls. The styles have the same queries. */
export const SMALL = matchMedia("(max-width: 760px), (max-height: 500px)");
export const NARROW = matchMedia("(max-width: 760px) and (orientation: portrait), (max-width: 540px)");

/** Each arrow key's direction, as right and up. */
export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export const byId = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const button = (label, onclick, attributes = {}) => html("button", { onclick, ...attributes }, label);

export const fillWith = (id, ...children) => byId(id).replaceChildren(...children.filter(Boolean));

export const chip = (seat) => html("span", { class: "chip", style: `--seat:${SEATS[seat].colour}` }, seat + 1);

export const range = (count) => [...Array(count).keys()];

/** Wait, for as long as the chosen pace of animation makes of it. */
export function pause(milliseconds) {
  const pace = Number(byId("pace").value);
  return pace ? new Promise((resume) => setTimeout(resume, milliseconds * pace)) : Promise.resolve();
}

export const percent = (share) => `${Math.round(share * 100)}%`;

export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

/** The engine counts seats and lanes from 0. The page names seats by colour, and counts lanes from 1. */
export function inOurWords(sentence) {
  const named = sentence.replace(/\bseat (\d)/gi, (_, seat) => SEATS[seat].name);
  return named.replace(/\b(lane) (\d+)/gi, (_, word, lane) => `${word} ${Number(lane) + 1}`).replaceAll("_", " ");
}

/** Whether a key is meant for the game, and not for the browser or a dialog. */
export const isGameKey = ({ ctrlKey, metaKey, altKey, target }) => !(ctrlKey || metaKey || altKey || target.closest("dialog"));
