// Observations, read by the legend that the export made of their layout. `rally_env/core/legend.py` explains it.
//
// A line is one row of an entry: its `title` and `meaning`, the `seat` that it is about or null, and its `items`.
// An item has a `name`, which may be empty, the `index` of its number or channel, and its `value`.

import { SEATS, range } from "../dom.js";

export const rounded = (number) => Number(number.toFixed(3)) + 0;

/** All lines of one seat's observation. */
export function linesOf(legend, observation, observer, players) {
  return legend.flatMap(({ title, meaning, scale, is_flag: isFlag, rows, items: names, indices }, entry) =>
    rowsOf(rows, indices, observer, players).map(({ seat, labels, indices: places }) => ({
      ...{ key: [entry, ...labels].join(), title: [title, ...labels].join(", "), meaning, seat, isFlag },
      items: places.map((index, place) => ({ name: names[place] ?? "", index, value: rounded(observation[index] * scale) })),
    })),
  );
}

/** The first axis of seats says whom a row is about. Any other axis adds a label. */
function rowsOf([axis, ...axes], indices, observer, players, row = { seat: null, labels: [] }) {
  if (!axis) return [{ ...row, indices }];
  const along = Array.isArray(axis) ? axis : seatsOf(axis, observer, players);
  return along.flatMap((each, place) => {
    const label = typeof each === "string" ? each : SEATS[each].name;
    const next = typeof each === "number" && row.seat === null ? { ...row, seat: each } : { ...row, labels: [...row.labels, label] };
    return rowsOf(axes, indices[place], observer, players, next);
  });
}

function seatsOf({ count, first }, observer, players) {
  const all = first === null ? range(players) : range(players).slice(first).map((place) => (observer + place) % players);
  return all.slice(0, count);
}

/** The same lines, in which a seat's item `isNew` if it has grown since `before`. */
export function withNews(lines, before) {
  return lines.map((line) => {
    const earlier = line.seat === null ? null : before.find(({ key, seat }) => key === line.key && seat === line.seat);
    return { ...line, items: line.items.map((item, place) => ({ ...item, isNew: item.value > earlier?.items[place].value })) };
  });
}

/**
 * The lines of all seats as one list. What they see alike stands once. If the table `isOpen`, the rest is listed
 * under the seat that sees it, and else it is left out.
 */
export function mergedLines(bySeat, isOpen) {
  const [spelt, versions] = [({ items }) => items.map(({ value }) => value).join(), new Map()];
  bySeat.forEach((lines, observer) =>
    lines.forEach((line) => {
      const id = `${line.key} ${line.seat}`;
      versions.set(id, [...(versions.get(id) ?? []), { line, observer }]);
    }),
  );
  return [...versions.values()].flatMap((all) => {
    const [{ line: first }] = all;
    const isShared = isOpen || all.some(({ observer }) => observer !== first.seat);
    if (isShared && all.every(({ line }) => spelt(line) === spelt(first))) return [first];
    if (!isOpen) return [];
    if (first.seat === null) return all.map(({ line, observer }) => ({ ...line, seat: observer }));
    return [(all.find(({ observer }) => observer === first.seat) ?? all[0]).line];
  });
}
