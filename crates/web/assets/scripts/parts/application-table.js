// Applications, one to a row.

import { h } from "../dom.js";
import { clock, duration, memory, number } from "../format.js";
import { applicationsUrl, applicationUrl } from "../links.js";
import { badge, workVerdict } from "./badges.js";
import { meter } from "./meter.js";
import { table } from "./table.js";

/** @typedef {import("../types.js").Application} Application */

/** @param {Application} application */
function title({ id, name, type }) {
  const link = h("a", { class: "name", href: applicationUrl(id), title: name }, name.trim() || id);
  return [link, h("small", {}, h("code", {}, id), " · ", h("bdi", {}, type))];
}

/** @param {Application} application */
function state(application) {
  const verdict = workVerdict(application);
  const hint = verdict[1] === "wait" || verdict[1] === "bad" ? application.diagnostics : null;
  return [badge(verdict, hint ?? application.state)];
}

/** @param {Application} application */
function progress({ state, progress }) {
  return state === "RUNNING" && meter(progress, 100);
}

/**
 * @param {"user" | "queue"} field
 * @returns {(application: Application) => HTMLElement}
 */
function filterLink(field) {
  return ({ [field]: value }) => h("a", { class: "quiet", href: applicationsUrl({ [field]: value }) }, value);
}

/**
 * @param {"submitted" | "elapsedMs" | "containers" | "memoryMb"} field
 * @param {(value: number) => string} format
 * @returns {(application: Application) => string}
 */
function figure(field, format) {
  return ({ [field]: value }) => (value !== null && value > 0 ? format(value) : "");
}

/** @type {import("./table.js").Column<Application>[]} */
const COLUMNS = [
  { name: "Application", sort: "name", kind: "main", cell: title },
  { name: "State", sort: "state", cell: state },
  { name: "Progress", sort: "progress", kind: "least", cell: progress },
  { name: "User", sort: "user", kind: "lesser clipped", cell: filterLink("user") },
  { name: "Queue", sort: "queue", kind: "lesser clipped", cell: filterLink("queue") },
  { name: "Containers", sort: "containers", kind: "figure least", cell: figure("containers", number) },
  { name: "Memory", sort: "memory", kind: "figure least", cell: figure("memoryMb", memory) },
  { name: "Submitted", sort: "id", kind: "figure least", cell: figure("submitted", clock) },
  { name: "Time", sort: "elapsed", kind: "figure lesser", cell: figure("elapsedMs", duration) },
];

/**
 * @param {Application[]} applications
 * @param {import("./table.js").Order} [order]
 */
export function applicationTable(applications, order) {
  return table(COLUMNS, applications, order);
}
