// What a viewer chooses with.

import { h } from "../dom.js";
import { number } from "../format.js";

const TYPING_PAUSE_MS = 200;
let typing = 0;

/**
 * A row of buttons, one of which is pressed.
 * @param {string} name
 * @param {[value: string, label: string, count?: number][]} options
 * @param {string} present
 * @param {(value: string) => void} onChoice
 */
export function segments(name, options, present, onChoice) {
  const buttons = options.map(([value, label, count]) =>
    h(
      "button",
      { "data-key": value, "aria-pressed": String(value === present), onclick: () => onChoice(value) },
      label,
      count !== undefined && h("small", {}, number(count)),
    ),
  );
  return h("div", { class: "segments", role: "group", "aria-label": name, "data-key": name }, buttons);
}

/**
 * @param {string} name
 * @param {[value: string, label: string][]} options
 * @param {string} present
 * @param {(value: string) => void} onChoice
 */
export function menu(name, options, present, onChoice) {
  const onchange = (/** @type {{target: HTMLSelectElement}} */ event) => onChoice(event.target.value);
  const items = options.map(([value, label]) =>
    h("option", { value, "data-key": value, selected: value === present }, label),
  );
  return h("select", { "aria-label": name, "data-key": name, onchange }, items);
}

/**
 * @param {string} placeholder
 * @param {string} value
 * @param {(text: string) => void} onSearch Called once the typing pauses.
 */
export function searchBox(placeholder, value, onSearch) {
  const oninput = (/** @type {{target: HTMLInputElement}} */ event) => {
    clearTimeout(typing);
    typing = setTimeout(() => onSearch(event.target.value), TYPING_PAUSE_MS);
  };
  const names = { placeholder, "aria-label": placeholder, "aria-keyshortcuts": "/" };
  return h("input", { type: "search", spellcheck: "false", value, oninput, ...names });
}

/**
 * @param {{offset: number, limit: number, count: number}} page
 * @param {(offset: number) => void} onTurn
 */
export function pager({ offset, limit, count }, onTurn) {
  if (count <= limit && offset === 0) return null;
  /** @type {(label: string, key: string, to: number, disabled: boolean) => HTMLElement} */
  const button = (label, key, to, disabled) =>
    h("button", { "aria-keyshortcuts": key, disabled, onclick: () => onTurn(to) }, label);
  const end = Math.min(offset + limit, count);
  return h(
    "footer",
    { class: "pager" },
    h("span", {}, `${number(Math.min(offset + 1, end))}–${number(end)} of ${number(count)}`),
    button("Previous", "[", Math.max(Math.min(offset, count) - limit, 0), offset === 0),
    button("Next", "]", offset + limit, end >= count),
  );
}
