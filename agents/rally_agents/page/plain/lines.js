// The lines of a flat observation, drawn as cards: first those that are about no seat, then a row for each seat.

import { button, chip, html } from "../dom.js";

const isNamed = ({ items }) => items[0].name !== "";
const present = ({ items }) => items.filter(({ value }) => value);

/** Zeros are left out, but for a number that stands alone and is more than a flag. */
const isShown = (line) => present(line).length > 0 || !(isNamed(line) || line.isFlag || line.items.length > 1);

/** `offer` has the viewer's `legal` actions and a way to `play` one, or is null. */
export function drawLines(lines, { viewer, name, offer }) {
  const actions = offer ? cardActions(lines.filter(({ seat }) => seat === null || seat === viewer), offer.legal) : new Map();
  const draw = (line) => {
    const values = isNamed(line) ? present(line).map((item) => drawCard(item, line, actions.get(item), offer)) : numbersOf(line);
    const meaning = line.seat === null && line.meaning && html("small", {}, line.meaning);
    return html("div", { title: line.meaning || null }, html("dt", {}, line.title, meaning), html("dd", {}, values));
  };
  const about = (seat) => lines.filter((line) => line.seat === seat && isShown(line)).map(draw);
  const seats = [...new Set(lines.filter(isShown).map(({ seat }) => seat))].filter((seat) => seat !== null);
  const inOrder = seats.toSorted((one, other) => (other === viewer) - (one === viewer) || one - other);
  const row = (seat) => html("section", { class: "seat" }, html("h2", {}, chip(seat), name(seat)), html("dl", {}, about(seat)));
  return [about(null).length > 0 && html("dl", { class: "features" }, about(null)), ...inOrder.map(row)];
}

function numbersOf({ items, isFlag }) {
  return isFlag && items.length === 1 && items[0].value === 1 ? "yes" : items.map(({ value }) => value).join(", ");
}

function drawCard({ name, value, isNew }, { isFlag }, action, offer) {
  const words = [name.replaceAll("_", " "), !(isFlag && value === 1) && html("small", {}, ` ×${value}`)];
  const attributes = { class: isNew ? "card new" : "card" };
  return action ? button(words, () => offer.play([action]), attributes) : html("span", attributes, words);
}

/**
 * The action that a click on a card plays. Actions named `verb:card`, or just `card`, belong to the shortest line
 * that has the cards of all those with that verb. A card that two verbs claim takes no click.
 */
function cardActions(lines, legal) {
  const [verbOf, cardOf] = [(action) => action.slice(0, action.indexOf(":") + 1), (action) => action.slice(action.indexOf(":") + 1)];
  const isCard = (action) => lines.some(({ items }) => items.some(({ name }) => name.toLowerCase() === cardOf(action)));
  const [claims, named] = [new Map(), legal.filter(isCard)];
  for (const verb of new Set(named.map(verbOf))) {
    const actions = named.filter((action) => verbOf(action) === verb);
    const itemFor = (line, action) => present(line).find(({ name }) => name.toLowerCase() === cardOf(action));
    const [line] = lines
      .filter((each) => actions.every((action) => itemFor(each, action)))
      .toSorted((one, other) => present(one).length - present(other).length);
    for (const action of line ? actions : []) claims.set(itemFor(line, action), claims.has(itemFor(line, action)) ? null : action);
  }
  return claims;
}
