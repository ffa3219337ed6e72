// Every node as a square, by rack. Its fill is its load, and its colour its health.

import { h } from "../dom.js";
import { amount, byName, counted, percent } from "../format.js";
import { nodeUrl } from "../links.js";
import { nodeVerdict } from "./badges.js";
import { share } from "./meter.js";

/** Beyond so many nodes, the squares are small and have no figures. */
const MOST_LARGE_SQUARES = 120;

/**
 * @param {import("../types.js").Worker[]} nodes
 * @param {string} type
 */
export function nodeMap(nodes, type) {
  const isDense = nodes.length > MOST_LARGE_SQUARES;
  /** @param {import("../types.js").Worker} node */
  const square = ({ id, state, granted, capacity, containers }) => {
    const [[label, tone], used, total] = [nodeVerdict(state), granted[type] ?? 0, capacity[type] ?? 0];
    const title = `${id}\n${label}\n${amount(type, used)} of ${amount(type, total)}, ${counted(containers, "container")}`;
    const face =
      tone === "good" || state === "DECOMMISSIONING" ? percent(share(used, total)) : tone === "bad" ? "!" : "–";
    const look = { "data-tone": tone === "good" ? "busy" : tone, style: `--load: ${percent(share(used, total))}` };
    // The table has the same links, so these would only lengthen the way to it.
    return h(
      "a",
      { href: nodeUrl(id), title, "aria-label": title, tabindex: -1, "data-key": id, ...look },
      !isDense && face,
    );
  };
  const racks = [...Map.groupBy(nodes, ({ rack }) => rack)].sort(([left], [right]) => byName(left, right));
  return h(
    "div",
    { class: isDense ? "map dense" : "map" },
    racks.map(([rack, own]) => h("div", { "data-key": rack }, h("h3", {}, rack), h("div", {}, own.map(square)))),
  );
}
