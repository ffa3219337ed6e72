// Brings a part of the page up to date in place, so that focus, selection and scrolling survive.

import { nodes } from "./dom.js";

const HANDLERS = ["onclick", "oninput", "onchange", "onkeydown", "onblur", "onpointermove", "onpointerleave"];

/**
 * An old element is kept for a new one with the same tag and `data-key`.
 * @param {Element} parent
 * @param {import("./dom.js").Content[]} content
 */
export function morph(parent, ...content) {
  /** @type {Map<string, Node[]>} */
  const old = new Map();
  for (const node of [...parent.childNodes].reverse()) {
    const alike = old.get(identity(node));
    if (alike) alike.push(node);
    else old.set(identity(node), [node]);
  }
  const wanted = nodes(content).map((fresh) => {
    const kept = old.get(identity(fresh))?.pop();
    if (kept && kept !== fresh) patch(kept, fresh);
    return kept ?? fresh;
  });
  for (const node of [...old.values()].flat()) parent.removeChild(node);
  const focused = document.activeElement;
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
  // An element loses the focus when it is moved.
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

/** @param {Node} node */
function identity(node) {
  return node instanceof Element ? `${node.nodeName} ${node.getAttribute("data-key")}` : node.nodeName;
}

/**
 * @param {Node} kept
 * @param {Node} fresh
 */
function patch(kept, fresh) {
  if (!isStyled(kept) || !isStyled(fresh)) {
    if (kept.nodeValue !== fresh.nodeValue) kept.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...kept.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    // Whether a `details` is open is the viewer's choice.
    if (name === "open" || value === kept.getAttribute(name)) continue;
    if (name === "style") kept.style.cssText = fresh.style.cssText;
    else if (value === null) kept.removeAttribute(name);
    else kept.setAttribute(name, value);
  }
  for (const name of HANDLERS) Reflect.set(kept, name, Reflect.get(fresh, name));
  morph(kept, [...fresh.childNodes]);
}

/** @param {Node} node */
function isStyled(node) {
  return node instanceof HTMLElement || node instanceof SVGElement;
}
