// Tables, whose lesser columns give way in a narrow window.

import { h } from "../dom.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} name
 * @property {(row: Row) => import("../dom.js").Content} cell
 * @property {string} [kind] Classes: `main` takes the room, `figure` aligns right, `lesser` and `least` give way.
 * @property {string} [sort] What its head sorts by.
 */

/** @typedef {{by: string, isRising: boolean, onSort: (by: string, isRising: boolean) => void}} Order */

/**
 * @template {{id: string}} Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {Order} [order]
 */
export function table(columns, rows, order) {
  const line = (/** @type {Row} */ row) =>
    h(
      "tr",
      { id: row.id, "data-key": row.id, "data-row": true, class: location.hash === `#${row.id}` && "marked" },
      columns.map(({ kind, cell }) => h("td", { class: kind }, cell(row))),
    );
  const heads = columns.map((column) => head(column, order));
  return h(
    "div",
    { class: "scroller" },
    h("table", {}, h("thead", {}, h("tr", {}, heads)), h("tbody", {}, rows.map(line))),
  );
}

/**
 * @param {{name: string, kind?: string, sort?: string}} column
 * @param {Order} [order]
 */
function head({ name, kind, sort }, order) {
  if (!sort || !order) return h("th", { class: kind, scope: "col" }, name);
  const isPresent = order.by === sort;
  const onclick = () => order.onSort(sort, isPresent ? !order.isRising : !kind?.includes("figure"));
  const direction = isPresent && (order.isRising ? "ascending" : "descending");
  return h("th", { class: kind, scope: "col", "aria-sort": direction }, h("button", { onclick }, name));
}
