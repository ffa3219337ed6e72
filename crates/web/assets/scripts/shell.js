// The tools in the banner: who is looking, the theme, and the list of keys.

import { h, svg } from "./dom.js";
import { keysDialog } from "./keys.js";

const tools = /** @type {HTMLElement} */ (document.querySelector(".tools"));

/** @param {HTMLElement} tool */
export function addTool(tool) {
  tools.prepend(tool);
}

function switchTheme() {
  const root = document.documentElement.dataset;
  const ofSystem = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.theme = (root.theme ?? ofSystem) === "dark" ? "light" : "dark";
  try {
    if (root.theme === ofSystem) localStorage.removeItem("ironwool.theme");
    else localStorage.setItem("ironwool.theme", root.theme);
  } catch {
    // The browser keeps no storage for this site, so the choice lasts for this page.
  }
}

/**
 * @param {string} name
 * @param {string} key
 * @param {() => void} onclick
 * @param {import("./dom.js").Content} face
 */
function tool(name, key, onclick, face) {
  return h("button", { class: "icon", title: name, "aria-label": name, "aria-keyshortcuts": key, onclick }, face);
}

const halfMoon = svg(
  "svg",
  { viewBox: "0 0 16 16", "aria-hidden": "true" },
  svg("circle", { cx: 8, cy: 8, r: 6.25, fill: "none", stroke: "currentColor", "stroke-width": 1.5 }),
  svg("path", { d: "M8 2a6 6 0 0 1 0 12z", fill: "currentColor" }),
);

tools.append(
  h("bdi", { class: "viewer", title: "The user as whom you see these pages" }, tools.dataset.viewer),
  tool("Switch the theme", "t", switchTheme, halfMoon),
  tool("Show the keys", "?", () => keysDialog.showModal(), "?"),
  keysDialog,
);
