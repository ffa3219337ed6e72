// Single keys. An element claims one with `aria-keyshortcuts`.

import { h } from "./dom.js";

const KEYS = [
  ["1 2 3 4", "Go to a section"],
  ["/", "Search"],
  ["j k", "Next and previous row"],
  ["[ ]", "Previous and next page of a list"],
  ["← →", "Step through a chart"],
  ["f", "Follow a log"],
  ["p", "Pause or resume updates"],
  ["t", "Switch the theme"],
];

/** @type {HTMLDialogElement} */
export const keysDialog = h(
  "dialog",
  { "aria-label": "Keys" },
  h("h2", {}, "Keys"),
  h(
    "dl",
    { class: "keys" },
    KEYS.map(([keys, meaning]) => [
      h(
        "dt",
        {},
        keys.split(" ").map((key) => h("kbd", {}, key)),
      ),
      h("dd", {}, meaning),
    ]),
  ),
  h("footer", {}, h("button", { onclick: () => keysDialog.close() }, "Close")),
);

/** @param {number} by */
function stepRow(by) {
  const rows = [...document.querySelectorAll("main [data-row]")].filter(
    (row) => row.checkVisibility() && row.querySelector("a"),
  );
  const present = rows.findIndex((row) => row.contains(document.activeElement));
  rows[present < 0 ? 0 : present + by]?.querySelector("a")?.focus();
}

for (const [index, link] of document.querySelectorAll(".banner nav a").entries()) {
  link.setAttribute("aria-keyshortcuts", String(index + 1));
}

document.addEventListener("keydown", (event) => {
  const focused = document.activeElement;
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (focused instanceof HTMLInputElement || focused instanceof HTMLSelectElement) {
    if (event.key === "Enter" && focused instanceof HTMLInputElement) stepRow(1);
    if (event.key === "Enter" || event.key === "Escape") focused.blur();
    if (focused !== document.activeElement) event.preventDefault();
    return;
  }
  const claimant = document.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key)}"]`);
  if (claimant instanceof HTMLInputElement) claimant.select();
  else if (claimant instanceof HTMLElement) claimant.click();
  else if (event.key === "j" || event.key === "k") stepRow(event.key === "j" ? 1 : -1);
  else return;
  event.preventDefault();
});
