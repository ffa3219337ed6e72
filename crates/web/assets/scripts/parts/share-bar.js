// A queue's share of the cluster in one bar: guaranteed, used, wanted and maximum.

import { h } from "../dom.js";
import { amount } from "../format.js";
import { legend } from "./layout.js";
import { share, stretch } from "./meter.js";

/**
 * @param {import("../types.js").Share} figures
 * @param {string} type
 * @param {number} total The cluster's.
 */
export function shareBar(figures, type, total) {
  const [guaranteed, used, wanted] = [figures.guaranteed, figures.used, figures.wanted].map((all) => all[type] ?? 0);
  const maximum = Math.min(figures.maximum[type] ?? 0, total);
  const at = (/** @type {number} */ value) => share(value, total);
  const title = Object.entries({ used, wanted, guaranteed, maximum })
    .map(([name, value]) => `${name} ${amount(type, value)}`)
    .join(", ");
  return h(
    "span",
    { class: "meter share", role: "img", title, "aria-label": title },
    stretch("maximum", 0, at(maximum)),
    stretch("granted", 0, at(Math.min(used, guaranteed))),
    stretch("borrowed", at(Math.min(used, guaranteed)), at(used)),
    stretch("wanted", at(used), at(used + wanted)),
    stretch("guaranteed", 0, at(guaranteed)),
  );
}

/** @param {boolean} isFair */
export function shareLegend(isFair) {
  return legend([
    ["granted", "Used"],
    ["borrowed", "Borrowed"],
    ["wanted", "Pending"],
    ["guaranteed", isFair ? "Fair share" : "Guaranteed"],
    ["maximum", "Maximum"],
  ]);
}
