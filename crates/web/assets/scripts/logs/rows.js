// A log's line as an element.

import { h } from "../dom.js";

/** @typedef {import("./lines.js").Line} Line */

const MOST_MARKS = 50;
/** A level stands near the start of its line. */
const LEVEL = /^.{0,60}?\b(?:(ERROR|FATAL|SEVERE)|WARN(?:ING)?)\b/;

/**
 * A pattern for this very text, in any letter case.
 * @param {string} text
 */
export function patternOf(text) {
  return new RegExp(`(${text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&")})`, "i");
}

/** @param {Line} line */
function properties({ text, offset, number }) {
  const level = LEVEL.exec(text);
  return {
    class: "line",
    "data-offset": offset,
    "data-number": number,
    "data-tone": level && (level[1] ? "bad" : "wait"),
  };
}

/** @param {Line} line */
export function plainRow(line) {
  return h("div", properties(line), h("span", {}, line.text));
}

/**
 * A line that a search has found. It leads to its place in the log.
 * @param {Line} line
 * @param {RegExp} pattern
 * @param {() => void} onChoice
 */
export function foundRow(line, pattern, onChoice) {
  const pieces = line.text.split(pattern);
  const marked = pieces.map((piece, index) => (index % 2 && index < MOST_MARKS * 2 ? h("mark", {}, piece) : piece));
  const onclick = (/** @type {Event} */ event) => {
    event.preventDefault();
    onChoice();
  };
  const link = h("a", { href: `#${line.offset}`, draggable: "false", title: "Show it in its place", onclick }, marked);
  return h("div", { ...properties(line), "data-row": true }, link);
}
