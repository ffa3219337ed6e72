// All nodes: a map of load and health, and a list.

import { choose, chosen, takeStateFromPath } from "../address.js";
import { get } from "../api.js";
import { h, main } from "../dom.js";
import { byName, CORES, MEMORY, memory, number, typeName } from "../format.js";
import { nodeUrl } from "../links.js";
import { live } from "../live.js";
import { morph } from "../morph.js";
import { badge, nodeVerdict } from "../parts/badges.js";
import { pager, searchBox, segments } from "../parts/controls.js";
import { card, chips, empty, heading } from "../parts/layout.js";
import { gauge, share } from "../parts/meter.js";
import { nodeMap } from "../parts/node-map.js";
import { table } from "../parts/table.js";

/** @import { Worker } from "../types.js" */

const PER_PAGE = 50;

/** @type {Record<string, (node: Worker) => string | number>} */
const SORT_KEYS = {
  id: ({ id }) => id,
  state: ({ state }) => ["bad", "wait", "good", "plain"].indexOf(nodeVerdict(state)[1]),
  rack: ({ rack }) => rack,
  containers: ({ containers }) => containers,
  memory: ({ granted, capacity }) => share(granted[MEMORY], capacity[MEMORY]),
  cores: ({ granted, capacity }) => share(granted[CORES], capacity[CORES]),
  measured: ({ measuredMb }) => measuredMb ?? -1,
};

/** @param {Worker} node */
function title({ id, health, state, labels }) {
  const link = h("a", { class: "name", href: nodeUrl(id) }, id);
  return [link, h("small", { title: health }, chips(labels), state !== "RUNNING" && health)];
}

/** @type {(type: string) => (node: Worker) => HTMLElement} */
const load = (type) => (node) => gauge(type, node.granted[type], node.capacity[type]);

/** @type {import("../parts/table.js").Column<Worker>[]} */
const COLUMNS = [
  { name: "Node", sort: "id", kind: "main", cell: title },
  { name: "State", sort: "state", cell: ({ state }) => badge(nodeVerdict(state), state) },
  { name: "Rack", sort: "rack", kind: "least clipped", cell: ({ rack }) => rack },
  { name: "Memory granted", sort: "memory", kind: "lesser", cell: load(MEMORY) },
  { name: "Cores granted", sort: "cores", kind: "lesser", cell: load(CORES) },
  { name: "In use", sort: "measured", kind: "figure least", cell: ({ measuredMb: mb }) => mb !== null && memory(mb) },
  { name: "Containers", sort: "containers", kind: "figure least", cell: ({ containers }) => containers },
];

/** @param {Record<string, string | number>} choices */
function change(choices) {
  choose({ offset: "", ...choices });
  page.redraw();
}

/** @param {Worker} node */
function matches({ id, rack, labels, health }) {
  const text = [id, rack, health, ...labels].join(" ").toLowerCase();
  const terms = chosen("search").toLowerCase().split(/\s+/);
  return terms.every((term) => text.includes(term));
}

/** @param {Worker[]} nodes */
function list(nodes) {
  const [by, isRising] = [chosen("sort", "state"), chosen("order", "asc") === "asc"];
  const key = Object.hasOwn(SORT_KEYS, by) ? SORT_KEYS[by] : SORT_KEYS.id;
  const sorted = nodes.toSorted((left, right) => {
    const [a, b] = isRising ? [key(left), key(right)] : [key(right), key(left)];
    return typeof a === "number" && typeof b === "number" ? a - b : byName(String(a), String(b));
  });
  const offset = Number.parseInt(chosen("offset"), 10) || 0;
  /** @type {import("../parts/table.js").Order} */
  const order = { by, isRising, onSort: (sort, isRising) => change({ sort, order: isRising ? "asc" : "desc" }) };
  return h(
    "section",
    { class: "card" },
    table(COLUMNS, sorted.slice(offset, offset + PER_PAGE), order),
    pager({ offset, limit: PER_PAGE, count: nodes.length }, (offset) => change({ offset })),
  );
}

/** @param {Worker[]} found */
function toolbar(found) {
  /** @type {[string, string, number][]} */
  const tabs = [...Map.groupBy(found, ({ state }) => state)].map(([state, all]) => [
    state,
    nodeVerdict(state)[0],
    all.length,
  ]);
  const present = chosen("state");
  if (present && !tabs.some(([state]) => state === present)) tabs.push([present, nodeVerdict(present)[0], 0]);
  return h(
    "div",
    { class: "toolbar" },
    searchBox("Search hosts, racks, labels and reports", chosen("search"), (search) => change({ search })),
    segments("State", [["", "All", found.length], ...tabs.sort()], present, (state) => change({ state })),
  );
}

takeStateFromPath("/cluster/nodes");

const page = live(
  () => /** @type {Promise<{nodes: Worker[], running: number}>} */ (get("/ironwool/pages/nodes")),
  ({ nodes, running }) => {
    const [type, state] = [chosen("type", MEMORY), chosen("state")];
    const found = nodes.filter(matches).sort((left, right) => byName(left.id, right.id));
    const shown = found.filter((node) => !state || node.state === state);
    const types = [...new Set(nodes.flatMap(({ capacity }) => Object.keys(capacity)))];
    const resources = segments(
      "Resource",
      types.map((type) => [type, typeName(type)]),
      type,
      (type) => change({ type }),
    );
    const none = empty(nodes.length > 0 ? "No node matches." : "No NodeManager has registered.");
    morph(
      main,
      heading("Nodes", `${number(running)} of ${number(nodes.length)} take containers`),
      toolbar(found),
      card("Load and health", resources, shown.length > 0 ? nodeMap(shown, type) : none),
      shown.length > 0 && list(shown),
    );
  },
);
