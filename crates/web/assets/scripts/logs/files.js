// The choice among a container's log files.

import { h } from "../dom.js";
import { bytes } from "../format.js";

/** @typedef {import("../types.js").LogFile} LogFile */

const BY_INTEREST = ["stdout", "syslog", "stderr", "prelaunch.err"];

/**
 * The file to show when none is named.
 * @param {LogFile[]} files
 * @returns {string | undefined}
 */
export function mostTelling(files) {
  const rank = (/** @type {LogFile} */ { name, size }) => {
    const place = BY_INTEREST.indexOf(name);
    if (place >= 0) return place + (size === 0 ? 10 : 0);
    return size === 0 || /^(prelaunch\.out|directory\.info|launch_container\.sh)$/.test(name) ? 20 : 5;
  };
  return files.toSorted((left, right) => rank(left) - rank(right))[0]?.name;
}

/**
 * @param {LogFile[]} files
 * @param {string | undefined} present
 * @param {(name: string) => string} urlOf
 */
export function fileTabs(files, present, urlOf) {
  const tabs = files.map(({ name, size }) =>
    h(
      "a",
      { href: urlOf(name), "data-key": name, "aria-current": name === present && "page" },
      h("bdi", {}, name),
      h("small", {}, bytes(size)),
    ),
  );
  return h("nav", { class: "tabs", "aria-label": "Files" }, tabs);
}
