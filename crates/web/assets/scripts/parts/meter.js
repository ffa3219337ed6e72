// Bars that show how much of something is taken.

import { h } from "../dom.js";
import { amount, memory, percent, typeName } from "../format.js";
import { tile } from "./layout.js";

/** A peak above this share of a container's memory is close to getting it killed. */
const NEAR_THE_LIMIT = 0.9;

/**
 * @param {number} part
 * @param {number} whole
 */
export function share(part, whole) {
  return whole > 0 ? Math.min(Math.max(part / whole, 0), 1) : 0;
}

/**
 * One stretch of a bar. Both ends run from 0 to 1.
 * @param {string} kind
 * @param {number} from
 * @param {number} to
 */
export function stretch(kind, from, to) {
  const style = `left: ${(from * 100).toFixed(2)}%; width: ${((to - from) * 100).toFixed(2)}%`;
  return h("i", { class: kind, style, "data-key": kind });
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function meter(part, whole, kind = "granted") {
  const taken = share(part, whole);
  return h("span", { class: "meter", role: "img", "aria-label": percent(taken) }, stretch(kind, 0, taken));
}

/**
 * A bar with its figures above it.
 * @param {string} type
 * @param {number} part
 * @param {number} whole
 */
export function gauge(type, part = 0, whole = 0) {
  const figures = h("span", {}, amount(type, part), h("small", {}, ` of ${amount(type, whole)}`));
  return h("span", { class: "gauge" }, figures, meter(part, whole));
}

/**
 * Memory used against memory asked for.
 * @param {{memoryMb: number, usedMb: number | null, peakMb: number | null}} container
 */
export function memoryGauge({ memoryMb, usedMb, peakMb }) {
  const shown = usedMb ?? peakMb;
  if (shown === null) return h("span", { title: "Its node has not said what it uses" }, memory(memoryMb));
  const peak = share(peakMb ?? shown, memoryMb);
  const ofPeak =
    peakMb === null || peakMb === usedMb ? "" : usedMb === null ? " at its peak" : `, peak ${memory(peakMb)}`;
  return h(
    "span",
    { class: "gauge", "data-tone": peak > NEAR_THE_LIMIT && "bad" },
    h("span", {}, memory(shown), h("small", {}, ` of ${memory(memoryMb)}${ofPeak}`)),
    h("span", { class: "meter" }, stretch("peak", 0, peak), stretch("granted", 0, share(usedMb ?? 0, memoryMb))),
  );
}

/**
 * @param {string} type
 * @param {number} granted
 * @param {number} total
 * @param {import("../dom.js").Content} [note]
 */
export function resourceTile(type, granted, total, note) {
  const below = h("small", {}, `${percent(share(granted, total))} granted`, note && [" · ", note].flat(2));
  return tile(typeName(type), amount(type, granted), `of ${amount(type, total)}`, meter(granted, total), below);
}
