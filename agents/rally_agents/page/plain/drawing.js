// An observation, drawn from its layout alone: planes as a grid, and a flat one as a list of features.

import { html, range, svg } from "../dom.js";

const CHANNELS = ["#22303c", "#e0852f", "#1f8f8f", "#a04fb0", "#8a8f1f", "#c04f6f", "#4f6fd0", "#7a5a3a"];

const blockOf = ({ name }) => name.split(".")[0];
const rounded = (number) => String(Number(number.toFixed(3)));

/** The names as people read them. That of the block is left out if there is only one. */
function withShortNames(features) {
  const block = new Set(features.map(blockOf)).size === 1 ? "" : "$1 ";
  return features.map((each) => ({ ...each, name: each.name.replace(/^(\w+)\[0\]\./, block).replaceAll(/[._]/g, " ") }));
}

export function drawObservation({ observation, shape, features: given }) {
  const features = withShortNames(given);
  if (shape.length === 3) return drawPlanes(observation, shape, features);
  const plane = observation.length / shape[0];
  let start = 0;
  const rows = features.map((feature) => drawFeature(feature, [...observation.subarray(start, (start += feature.size * plane))]));
  return [html("dl", { class: "features" }, rows.flat())];
}

export function drawState(state) {
  const rows = Object.entries(state).map(([name, value]) => [html("dt", {}, name), html("dd", {}, JSON.stringify(value))]);
  return html("details", {}, html("summary", {}, "The whole record"), html("dl", { class: "features" }, rows.flat()));
}

/** A feature whose meaning is "one of: a, b, c" shows those names in place of numbers. */
function drawFeature({ name, meaning }, numbers) {
  const names = meaning.match(/^one of: (.*)/)?.[1].split(", ");
  const isNamed = names?.length === numbers.length;
  const cells = numbers.map((number, index) => html("span", { class: number !== 0 && "set" }, isNamed ? names[index] : rounded(number)));
  return [html("dt", {}, name, !isNamed && html("small", {}, meaning)), html("dd", {}, cells)];
}

/** Each channel is a colour. Where several are set, their discs lie one inside the other. */
function drawPlanes(observation, [channels, rows, columns], features) {
  const names = features.flatMap(({ name, meaning, size }) => range(size).map((index) => (meaning || name) + (size > 1 ? ` ${index + 1}` : "")));
  const colour = (channel) => CHANNELS[channel % CHANNELS.length];
  const cells = range(rows * columns).map((place) => {
    const [cx, cy] = [place % columns, Math.floor(place / columns)];
    const set = range(channels).map((channel) => [channel, observation[channel * rows * columns + place]]).filter(([, number]) => number);
    const discs = set.map(([channel, number], depth) =>
      svg("circle", { cx, cy, r: 0.42 * (1 - depth / set.length), fill: colour(channel), opacity: Math.min(Math.abs(number), 1) }, svg("title", {}, `${names[channel]}: ${rounded(number)}`)),
    );
    return [svg("rect", { x: cx - 0.48, y: cy - 0.48, width: 0.96, height: 0.96, rx: 0.1 }), ...discs];
  });
  const numbers = [...range(columns).map((x) => svg("text", { x, y: rows - 0.15 }, x + 1)), ...range(rows).map((y) => svg("text", { x: -0.8, y: y + 0.1 }, y + 1))];
  const key = names.map((name, channel) => html("span", {}, html("span", { class: "chip", style: `--seat:${colour(channel)}` }), name));
  const viewBox = `-1.1 -0.6 ${columns + 0.7} ${rows + 0.6}`;
  return [svg("svg", { class: "planes", viewBox, role: "img", "aria-label": "The board" }, cells.flat(), numbers), html("p", { class: "row aside" }, key)];
}
