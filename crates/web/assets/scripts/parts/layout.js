// The pieces that arrange a page.

import { h } from "../dom.js";

/** @typedef {import("../dom.js").Content} Content */

/**
 * @param {Content} title
 * @param {Content} subtitle
 * @param {Content[]} actions
 */
export function heading(title, subtitle, ...actions) {
  return h(
    "header",
    { class: "heading" },
    h("div", {}, h("h1", {}, title), h("p", {}, subtitle)),
    h("div", { class: "actions" }, ...actions),
  );
}

/**
 * @param {string} title
 * @param {Content} aside
 * @param {Content[]} content
 */
export function card(title, aside, ...content) {
  const head = h("header", {}, h("h2", {}, title), h("div", { class: "aside" }, aside));
  return h("section", { class: "card", "data-key": title }, head, ...content);
}

/**
 * What a page says first.
 * @param {import("./badges.js").Tone} tone
 * @param {string} title
 * @param {Content[]} content
 */
export function notice(tone, title, ...content) {
  return h("section", { class: "notice", "data-tone": tone, "data-key": "notice" }, h("h2", {}, title), ...content);
}

/** @param {Record<string, Content>} entries Those without content are left out. */
export function facts(entries) {
  const given = Object.entries(entries).filter(([, value]) => value || value === 0);
  const fact = (/** @type {[string, Content]} */ [name, value]) =>
    h("div", { "data-key": name }, h("dt", {}, name), h("dd", {}, value));
  return h("dl", { class: "facts" }, given.map(fact));
}

/**
 * One large figure.
 * @param {string} name
 * @param {string} figure
 * @param {Content} beside
 * @param {Content[]} below
 */
export function tile(name, figure, beside, ...below) {
  const line = h("p", {}, h("b", {}, figure), " ", h("span", {}, beside));
  return h("section", { class: "tile" }, h("h2", {}, name), line, ...below);
}

/** @param {Content[]} content */
export function empty(...content) {
  return h("p", { class: "empty" }, ...content);
}

/** @param {[string, Content][]} entries The class of each colour, and its meaning. */
export function legend(entries) {
  const entry = (/** @type {[string, Content]} */ [kind, meaning]) =>
    h("li", {}, h("i", { class: `swatch ${kind}` }), meaning);
  return h("ul", { class: "legend" }, entries.map(entry));
}

/** @param {string[]} names */
export function chips(names) {
  return names.length > 0 && names.map((name) => h("bdi", { class: "chip" }, name));
}
