// A NodeManager's own page: all that runs on it, or what it has of one application.

import { get } from "../api.js";
import { h, main } from "../dom.js";
import { clock, counted, number, shortId, words } from "../format.js";
import { applicationOf, applicationUrl, logsPath, nodeUrl } from "../links.js";
import { live } from "../live.js";
import { morph } from "../morph.js";
import { badge, nodeVerdict } from "../parts/badges.js";
import { card, empty, heading, notice, tile } from "../parts/layout.js";
import { memoryGauge, resourceTile } from "../parts/meter.js";
import { table } from "../parts/table.js";

/** @import { Amounts } from "../types.js" */
/** @typedef {{memoryMb: number, vcores: number, usedMb: number | null, peakMb: number | null}} Size */
/** @typedef {{id: string, user: string, stage: string} & (Size | {memoryMb?: undefined, vcores?: undefined})} Row */
/**
 * @typedef {object} Condition
 * @property {number} started
 * @property {string} version
 * @property {boolean} isHealthy
 * @property {string} health
 * @property {Amounts} capacity
 * @property {Amounts} granted
 * @property {Row[]} containers
 */

const { node = "", cluster, application } = main.dataset;

/** @param {Row} row */
function title({ id, user }) {
  const owner = h("a", { class: "quiet", href: `/node/application/${applicationOf(id)}` }, applicationOf(id));
  return [
    h("a", { class: "name", href: logsPath(id, user || "-"), title: id }, `Container ${shortId(id)}`),
    !application && h("small", {}, owner),
  ];
}

/** @param {Row} row */
function stage({ stage }) {
  return badge(stage === "DONE" ? ["Ended", "plain"] : [words(stage), stage === "RUNNING" ? "busy" : "wait"], stage);
}

/** @type {import("../parts/table.js").Column<Row>[]} */
const COLUMNS = [
  { name: "Container", kind: "main", cell: title },
  { name: "State", cell: stage },
  { name: "User", kind: "lesser clipped", cell: ({ user }) => user },
  { name: "Memory", kind: "lesser", cell: (row) => row.memoryMb !== undefined && memoryGauge(row) },
  { name: "Cores", kind: "figure least", cell: ({ vcores }) => vcores },
];

/** @returns {Promise<[Condition, {containers: string[]} | undefined]>} */
function load() {
  const withLogs = application ? get(`/ironwool/v1/applications/${application}/containers`) : undefined;
  return Promise.all([get("/ironwool/pages/node"), withLogs]);
}

/** @param {string} path */
function onCluster(path) {
  return cluster && h("a", { class: "button", href: cluster + path }, "See it in the cluster");
}

/** @param {Row[]} rows */
function containers(rows) {
  return card("Containers", "Each leads to its logs", rows.length > 0 ? table(COLUMNS, rows) : empty("None."));
}

/** @param {Condition} condition */
function wholeNode({ started, version, isHealthy, health, capacity, granted, containers: all }) {
  const verdict = nodeVerdict(isHealthy ? "RUNNING" : "UNHEALTHY");
  const alive = all.filter(({ stage }) => stage !== "DONE");
  const owners = counted(new Set(alive.map(({ id }) => applicationOf(id))).size, "application");
  return [
    heading([node, badge(verdict)], `Ironwool ${version} · started at ${clock(started)}`, onCluster(nodeUrl(node))),
    health && notice(verdict[1], "Its health report", h("p", { class: "lead" }, health)),
    h(
      "div",
      { class: "tiles" },
      Object.entries(capacity).map(([type, total]) => resourceTile(type, granted[type] ?? 0, total)),
      tile("Containers", number(alive.length), `of ${owners}`),
    ),
    containers(all),
  ];
}

live(load, ([condition, withLogs]) => {
  if (!application || !withLogs) return morph(main, wholeNode(condition));
  const known = condition.containers.filter(({ id }) => applicationOf(id) === application);
  const ids = new Set(known.map(({ id }) => id));
  const ended = withLogs.containers.filter((id) => !ids.has(id)).map((id) => ({ id, user: "", stage: "DONE" }));
  morph(
    main,
    heading(application, `On ${node}`, onCluster(applicationUrl(application))),
    containers([...known, ...ended]),
  );
});
