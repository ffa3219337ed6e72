// Figures over time. The pointer or the arrow keys pick a moment, and the legend gives its figures.

import { h, svg } from "../dom.js";
import { clock } from "../format.js";
import { card, legend } from "./layout.js";

/**
 * @typedef {object} Series
 * @property {string} name
 * @property {"granted" | "wanted" | "measured" | "capacity"} kind The first two are areas, one upon the other.
 * @property {number[]} values
 */

/** @typedef {{time: number | null, onMove: (time: number | null) => void}} Cursor */

const WIDTH = 1000;
const HEIGHT = 100;
/** A backlog may dwarf the cluster, so the scale stops at this multiple of the capacity. */
const MOST_OF_CAPACITY = 2;

/**
 * @param {string} title
 * @param {{times: number[], series: Series[], format: (value: number) => string}} data
 * @param {Cursor} cursor
 */
export function chart(title, { times, series, format }, cursor) {
  const last = times.length - 1;
  const [start, length] = [times[0], Math.max(times[last] - times[0], 1)];
  const picked = cursor.time === null ? last : nearest(times, cursor.time);
  const { outlines, top } = stack(series);
  const x = (/** @type {number} */ index) => (last === 0 ? 1 : (times[index] - start) / length) * WIDTH;
  const points = (/** @type {number[]} */ values) =>
    values.map((value, index) => `${x(index).toFixed(1)},${(HEIGHT * (1 - Math.min(value / top, 1))).toFixed(1)}`);
  const shapes = outlines.map(({ kind, upper, lower }) => [
    lower && svg("polygon", { class: kind, points: [...points(upper), ...points(lower).reverse()].join(" ") }),
    kind !== "wanted" && svg("polyline", { class: kind, points: points(upper).join(" ") }),
  ]);
  const plot = h(
    "div",
    { class: "plot", tabindex: 0, role: "img", "aria-label": `${title} over time`, ...steering(times, picked, cursor) },
    svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none" }, shapes),
    [1, 0.5].map((level) =>
      h("div", { class: "level", style: `bottom: ${level * 100}%` }, h("span", {}, format(top * level))),
    ),
    cursor.time !== null && h("i", { class: "cursor", style: `left: ${(x(picked) / WIDTH) * 100}%` }),
  );
  const figures = legend(
    series.map(({ kind, name, values }) => [kind, [`${name} `, h("b", {}, format(values[picked]))]]),
  );
  const axis = h("div", { class: "axis" }, h("span", {}, clock(start)), h("span", {}, "now"));
  return card(title, cursor.time !== null && clock(times[picked]), h("div", { class: "chart" }, plot, axis, figures));
}

/** @param {Series[]} series */
function stack(series) {
  let floor = series[0].values.map(() => 0);
  const outlines = series.map(({ kind, values }) => {
    if (kind === "measured" || kind === "capacity") return { kind, upper: values, lower: null };
    const lower = floor;
    floor = values.map((value, index) => value + lower[index]);
    return { kind, upper: floor, lower };
  });
  const capacity = Math.max(0, ...(series.find(({ kind }) => kind === "capacity")?.values ?? []));
  const highest = Math.max(...outlines.flatMap(({ upper }) => upper));
  if (capacity === 0) return { outlines, top: Math.max(Math.ceil(highest / 2) * 2, 2) };
  return { outlines, top: Math.min(Math.ceil((highest / capacity) * 2) / 2, MOST_OF_CAPACITY) * capacity };
}

/**
 * @param {number[]} times
 * @param {number} time
 */
function nearest(times, time) {
  const distances = times.map((other) => Math.abs(other - time));
  return distances.indexOf(Math.min(...distances));
}

/**
 * @param {number[]} times
 * @param {number} picked
 * @param {Cursor} cursor
 */
function steering(times, picked, { onMove }) {
  return {
    onpointermove(/** @type {PointerEvent & {currentTarget: Element}} */ event) {
      const { left, width } = event.currentTarget.getBoundingClientRect();
      onMove(times[0] + ((event.clientX - left) / width) * (times[times.length - 1] - times[0]));
    },
    onkeydown(/** @type {KeyboardEvent} */ event) {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (step && !event.altKey) onMove(times[picked + step] ?? times[picked]);
    },
    onpointerleave: () => onMove(null),
    onblur: () => onMove(null),
  };
}
