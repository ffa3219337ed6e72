// The choice among a container's log files.

import { h } from "../dom.js";
import { bytes } from "../format.js";

/** @typedef {import("../types.js").LogFile} LogFile */

const USUAL = ["stdout", "syslog", "stderr"];
/** What the node itself writes. */
const OF_THE_NODE = /^(prelaunch\.(out|err)|directory\.info|launch_container\.sh)$/;

/** @param {LogFile[]} files */
function byInterest(files) {
  const rank = (/** @type {LogFile} */ { name }) =>
    USUAL.includes(name) ? USUAL.indexOf(name) : USUAL.length + Number(OF_THE_NODE.test(name));
  return files.toSorted((left, right) => rank(left) - rank(right));
}

/**
 * The file to show when none is named.
 * @param {LogFile[]} files
 * @returns {string | undefined}
 */
export function mostTelling(files) {
  const sorted = byInterest(files);
  const hasNews = (/** @type {LogFile} */ { name, size }) =>
    size > 0 && (name === "prelaunch.err" || !OF_THE_NODE.test(name));
  return (sorted.find(hasNews) ?? sorted[0])?.name;
}

/**
 * @param {LogFile[]} files
 * @param {string | undefined} present
 * @param {(name: string) => string} urlOf
 */
export function fileTabs(files, present, urlOf) {
  const tabs = byInterest(files).map(({ name, size }) =>
    h(
      "a",
      { href: urlOf(name), "data-key": name, "aria-current": name === present && "page" },
      h("bdi", {}, name),
      h("small", {}, bytes(size)),
    ),
  );
  return h("nav", { class: "tabs", "aria-label": "Files" }, tabs);
}
