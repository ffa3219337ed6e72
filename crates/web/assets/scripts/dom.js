// Makes elements. A string always becomes text, and never markup.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[] | (Leaf | Leaf[])[]} Content */
/** @typedef {string | number | boolean | null | undefined | ((event: any) => unknown)} Value */
/** @typedef {Record<string, Value>} Properties */

/**
 * @param {Content[]} content
 * @returns {Node[]}
 */
export function nodes(content) {
  return content
    .flat(2)
    .filter((leaf) => leaf instanceof Node || typeof leaf === "number" || (typeof leaf === "string" && leaf !== ""))
    .map((leaf) => (leaf instanceof Node ? leaf : new Text(String(leaf))));
}

/**
 * @template {HTMLElement | SVGElement} E
 * @param {E} element
 * @param {Properties} properties
 * @param {Content[]} content
 */
function fill(element, properties, content) {
  for (const [name, value] of Object.entries(properties)) {
    if (value === null || value === undefined || value === false) continue;
    if (typeof value === "function") Reflect.set(element, name, value);
    // The policy forbids the attribute, and allows the object.
    else if (name === "style") element.style.cssText = String(value);
    else element.setAttribute(name, value === true ? "" : String(value));
  }
  for (const node of nodes(content)) element.append(node);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Properties} properties Attributes, and handlers such as `onclick`.
 * @param {Content[]} content
 */
export function h(tag, properties = {}, ...content) {
  return fill(document.createElement(tag), properties, content);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Properties} properties
 * @param {Content[]} content
 */
export function svg(tag, properties, ...content) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, content);
}

/** The element that a page fills. Its `dataset` has what the daemon has told the script. */
export const main = /** @type {HTMLElement} */ (document.querySelector("main"));
