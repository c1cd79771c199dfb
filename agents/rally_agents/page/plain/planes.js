// An observation of planes, drawn as a board. A channel that holds one seat's pieces has that seat's colour.

import { SEATS, html, range, svg } from "../dom.js";
import { rounded } from "./legend.js";

const COLOURS = ["#22303c", "#1f8f8f", "#7a5a3a", "#4f6fd0", "#8a8f1f", "#a04fb0", "#c04f6f", "#e0852f"];

/**
 * `lines` name the channels. `before` is the observation before the last move, whose new pieces are marked.
 * `offer` has the viewer's `legal` actions and a way to `play` one, or is null.
 */
export function drawPlanes(observation, lines, { shape: [rows, columns], owners, targets }, { before, viewer, offer }) {
  const planes = split(observation, rows * columns);
  const isFact = ({ index }) => planes[index].every((number) => number && number === planes[index][0]); // true of the whole board
  const all = channelsOf(lines, owners[viewer]);
  const channels = all.filter((channel) => !isFact(channel));
  const piecesAt = (numbers, cell) => channels.map((each) => ({ ...each, number: numbers[each.index * rows * columns + cell] })).filter(({ number }) => number);
  const cells = range(rows * columns);
  const added = (cell) => (before ? piecesAt(observation, cell).length - piecesAt(before, cell).length : 0);
  const filled = cells.filter((cell) => added(cell) > 0);
  const drawCell = (cell) => {
    const [cx, cy, pieces] = [cell % columns, Math.floor(cell / columns), piecesAt(observation, cell)];
    const discs = pieces.map(({ name, colour, letter, number }, depth) => [
      svg("circle", { cx, cy, r: 0.42 * (1 - depth / pieces.length), fill: colour, opacity: Math.min(Math.abs(number), 1) }, svg("title", {}, number === 1 ? name : `${name}: ${rounded(number)}`)),
      letter && svg("text", { x: cx, y: cy + 0.12, class: "letter" }, letter),
    ]);
    const isLast = filled.length < columns && filled.includes(cell);
    const actions = offer?.legal.filter((action) => targets[viewer][action]?.includes(cell)) ?? [];
    const click = actions.length === 1 && { class: "target", onclick: () => offer.play(actions) };
    const square = svg("rect", { x: cx - 0.48, y: cy - 0.48, width: 0.96, height: 0.96, rx: 0.1 });
    return svg("g", click || {}, square, discs.flat(), isLast && svg("path", { class: "last", d: `M${cx - 0.44} ${cy - 0.44}h.88v.88h-.88z` }));
  };
  const numbers = [...range(columns).map((x) => svg("text", { x, y: rows - 0.15 }, x + 1)), ...range(rows).map((y) => svg("text", { x: -0.8, y: y + 0.1 }, y + 1))];
  const key = channels.filter(({ needsKey }) => needsKey).map(({ name, colour, letter }) => html("span", {}, html("span", { class: "chip", style: `--seat:${colour}` }, letter), name));
  key.push(...all.filter(isFact).map(({ name, index }) => html("span", {}, `${name}: ${rounded(planes[index][0])}`)));
  const viewBox = `-1.1 -0.6 ${columns + 0.7} ${rows + 0.6}`;
  return [svg("svg", { class: "planes", viewBox, role: "img", "aria-label": "The board" }, cells.map(drawCell), numbers), key.length > 0 && html("p", { class: "row aside" }, key)];
}

/** The viewer's observation, less the channels that some other seat does not see. */
export function sharedPlanes(observations, viewer, { shape: [rows, columns] }) {
  const bySeat = observations.map((observation) => split(observation, rows * columns));
  const isShared = (plane) => bySeat.every((planes) => planes.some((each) => each.join() === plane.join()));
  return bySeat[viewer].flatMap((plane) => (isShared(plane) ? plane : plane.map(() => 0)));
}

const split = (numbers, size) => range(numbers.length / size).map((index) => [...numbers.slice(index * size, (index + 1) * size)]);

/** A seat's only channel needs no key. If it has several, their pieces are told apart by letters. */
function channelsOf(lines, owners) {
  const channels = lines.flatMap(({ title, meaning, seat, items }) =>
    items.map(({ name, index }, place) => ({
      name: name || (meaning || title) + (items.length > 1 ? ` ${place + 1}` : ""),
      ...{ index, owner: seat ?? owners[index] },
    })),
  );
  return channels.map((channel) => {
    const kin = channels.filter(({ owner }) => owner === channel.owner);
    if (channel.owner === null) return { ...channel, colour: COLOURS[kin.indexOf(channel) % COLOURS.length], needsKey: true };
    const { name, colour } = SEATS[channel.owner];
    return kin.length > 1 ? { ...channel, colour, letter: String.fromCharCode(65 + kin.indexOf(channel)), needsKey: true } : { ...channel, colour, name };
  });
}
