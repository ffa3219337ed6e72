// The cluster: its use over time, what waits and why, and the nodes that need attention.

import { choose, chosen } from "../address.js";
import { get } from "../api.js";
import { h, main } from "../dom.js";
import { CORES, counted, duration, MEMORY, memory, number, sentence } from "../format.js";
import { applicationsUrl, applicationUrl, nodeUrl } from "../links.js";
import { live } from "../live.js";
import { morph } from "../morph.js";
import { applicationTable } from "../parts/application-table.js";
import { badge, nodeVerdict } from "../parts/badges.js";
import { chart } from "../parts/chart.js";
import { segments } from "../parts/controls.js";
import { card, empty, heading, tile } from "../parts/layout.js";
import { resourceTile } from "../parts/meter.js";

/** @import { Application, Listing, Why, Worker } from "../types.js" */
/** @typedef {{started: number, version: string, times: number[], series: Record<string, number[]>}} Usage */
/** @typedef {{matched: number, applications: {application: Application, why: Why | null}[]}} Waiting */
/** @typedef {{nodes: Worker[], running: number}} Troubled */

const LISTED = 5;
/** @type {[string, string][]} */
const SPANS = [
  ["900", "15 min"],
  ["3600", "Hour"],
  ["86400", "Day"],
  ["604800", "Week"],
];
const span = () => chosen("seconds", "3600");

/** @type {import("../parts/chart.js").Cursor} */
const cursor = {
  time: null,
  onMove(time) {
    cursor.time = time;
    page.redraw();
  },
};

/** @returns {Promise<[Usage, Waiting, Troubled, Listing]>} */
function load() {
  return Promise.all([
    get("/ironwool/pages/usage", { seconds: span() }),
    get("/ironwool/v1/waiting", { limit: LISTED }),
    get("/ironwool/pages/nodes", { states: "UNHEALTHY,LOST,REBOOTED,DECOMMISSIONING" }),
    get("/ironwool/v1/applications", { limit: LISTED }),
  ]);
}

/**
 * @param {Usage} usage
 * @param {Troubled} troubled
 */
function tiles({ series }, { nodes, running }) {
  const now = (/** @type {string} */ name) => series[name].at(-1) ?? 0;
  const pending = (/** @type {number} */ value, /** @type {string} */ text) => value > 0 && `${text} pending`;
  const waiting = h("a", { href: applicationsUrl({ state: "ACCEPTED" }) }, `${number(now("waiting"))} waiting`);
  const attention = h("a", { href: "/cluster/nodes" }, `${number(nodes.length)} to look at`);
  return h(
    "div",
    { class: "tiles" },
    resourceTile(
      MEMORY,
      now("memoryGranted"),
      now("memoryTotal"),
      pending(now("memoryWanted"), memory(now("memoryWanted"))),
    ),
    resourceTile(
      CORES,
      now("coresGranted"),
      now("coresTotal"),
      pending(now("coresWanted"), number(now("coresWanted"))),
    ),
    tile(
      "Applications",
      number(now("running")),
      "running",
      h("small", {}, waiting, ` · ${counted(now("containers"), "container")}`),
    ),
    tile("Nodes", number(running), "healthy", h("small", {}, nodes.length > 0 ? attention : "None to look at")),
  );
}

/** @param {Usage} usage */
function charts({ times, series: all }) {
  /** @type {(prefix: string) => import("../parts/chart.js").Series[]} */
  const ofResource = (prefix) => [
    { name: "Granted", kind: "granted", values: all[`${prefix}Granted`] },
    { name: "Pending", kind: "wanted", values: all[`${prefix}Wanted`] },
    { name: "In use", kind: "measured", values: all[`${prefix}Measured`] },
    { name: "Capacity", kind: "capacity", values: all[`${prefix}Total`] },
  ];
  /** @type {import("../parts/chart.js").Series[]} */
  const applications = [
    { name: "Running", kind: "granted", values: all.running },
    { name: "Waiting", kind: "wanted", values: all.waiting },
  ];
  return h(
    "div",
    { class: "columns" },
    chart("Memory", { times, series: ofResource("memory"), format: memory }, cursor),
    chart("Cores", { times, series: ofResource("cores"), format: number }, cursor),
    chart("Applications", { times, series: applications, format: number }, cursor),
  );
}

/** @param {Waiting} waiting */
function whatWaits({ matched, applications }) {
  const rows = applications.map(({ application: { id, name, user, queue, elapsedMs, state }, why }) =>
    h(
      "li",
      { "data-key": id, "data-row": true },
      h("a", { class: "name", href: applicationUrl(id) }, name.trim() || id),
      h(
        "small",
        {},
        h("bdi", {}, user),
        ` in ${queue} · ${state === "RUNNING" ? "wants more" : duration(elapsedMs ?? 0)}`,
      ),
      h("p", {}, why?.reasons[0] ? sentence(why.reasons[0].summary) : "You may not see its reason."),
    ),
  );
  const aside = matched > rows.length && `The oldest ${rows.length} of ${number(matched)}`;
  return card("What waits, and why", aside, rows.length ? h("ul", { class: "items" }, rows) : empty("Nothing waits."));
}

/** @param {Troubled} troubled */
function nodesToLookAt({ nodes, running }) {
  const rows = nodes
    .slice(0, LISTED)
    .map(({ id, state, health }) =>
      h(
        "li",
        { "data-key": id, "data-row": true },
        h("a", { class: "name", href: nodeUrl(id) }, id),
        badge(nodeVerdict(state), state),
        health && h("p", {}, health),
      ),
    );
  const aside = h("a", { href: "/cluster/nodes" }, nodes.length > LISTED ? `All ${number(nodes.length)}` : "All nodes");
  const calm = empty(running > 0 ? "Every node is healthy." : "No node is registered.");
  return card("Nodes to look at", aside, rows.length ? h("ul", { class: "items" }, rows) : calm);
}

/** @param {Listing} listing */
function latest({ applications, total }) {
  const none = empty("None yet. Try ", h("code", {}, "ironwool run -- hostname"), ".");
  const aside = total > 0 && h("a", { href: "/cluster/apps" }, `All ${number(total)}`);
  return card("Latest applications", aside, total > 0 ? applicationTable(applications) : none);
}

const page = live(load, ([usage, waiting, troubled, listing]) => {
  const spans = segments("Span of the charts", SPANS, span(), (seconds) => {
    choose({ seconds });
    page.refresh();
  });
  const uptime = duration((usage.times.at(-1) ?? 0) - usage.started);
  morph(
    main,
    heading("Cluster", `Ironwool ${usage.version} · active for ${uptime}`, spans),
    tiles(usage, troubled),
    charts(usage),
    h("div", { class: "columns uneven" }, whatWaits(waiting), nodesToLookAt(troubled)),
    latest(listing),
  );
});
