// One application: first why it waits or how it ended, and then its attempts and containers.

import { choose, chosen } from "../address.js";
import { get } from "../api.js";
import { h, main } from "../dom.js";
import { CORES, clock, counted, duration, MEMORY, memory, number, percent } from "../format.js";
import { applicationsUrl, archiveUrl, logsUrl, queueUrl } from "../links.js";
import { live } from "../live.js";
import { morph } from "../morph.js";
import { badge, workVerdict } from "../parts/badges.js";
import { pager, segments } from "../parts/controls.js";
import { offerKill } from "../parts/kill.js";
import { card, chips, empty, facts, heading, notice, tile } from "../parts/layout.js";
import { meter } from "../parts/meter.js";
import { reasons } from "../parts/reasons.js";
import { lanes, timeline } from "../parts/timeline.js";

/** @import { Application, Details, Why } from "../types.js" */

const PER_PAGE = 100;
/** @type {Record<string, string>} */
const UPLOADS = {
  NOT_START: "Not begun",
  RUNNING: "Under way",
  RUNNING_WITH_FAILURE: "Under way, with failures",
  SUCCEEDED: "Complete",
  FAILED: "Failed",
  TIME_OUT: "A node has not reported",
};
const id = main.dataset.application ?? "";

/** @returns {Promise<[Application, Why, Details]>} */
function load() {
  const path = `/ironwool/v1/applications/${id}`;
  return Promise.all([get(path), get(`${path}/why`), get(`/ironwool/pages/applications/${id}`)]);
}

/**
 * @param {Application} application
 * @param {Details} details
 */
function actions(application, { attempts, uploads, hasPages, mayKill }) {
  const master = attempts.findLast((attempt) => attempt.master)?.master;
  const logs = master && logsUrl(master, application.user, uploads);
  const mayEnd = mayKill && application.finished === null;
  return [
    hasPages && h("a", { class: "button", "data-key": "own", href: `/proxy/${id}/` }, "Its own pages"),
    logs && h("a", { class: "button", "data-key": "logs", href: logs }, "Master's logs"),
    mayEnd && h("button", { class: "danger", onclick: () => offerKill(application, page.refresh) }, "Kill"),
  ];
}

/**
 * @param {Application} application
 * @param {Why} why
 */
function explanation(application, why) {
  const [label, tone] = workVerdict(application);
  if (why.reasons.length > 0) {
    return notice("wait", application.state === "RUNNING" ? "Why it gets no more" : "Why it waits", reasons(why));
  }
  const [first, ...rest] = why.diagnostics.trim().split("\n");
  const title = { Failed: "Why it failed", Killed: "Why it was killed" }[label] ?? "Diagnostics";
  const more = rest.length > 0 && h("pre", { tabindex: 0 }, rest.join("\n"));
  return first && notice(tone, title, h("p", { class: "lead" }, first), more);
}

/** @param {Details} details */
function memoryTile({ containers }) {
  const running = containers.filter(({ usedMb }) => usedMb !== null);
  if (running.length > 0) {
    const used = running.reduce((sum, { usedMb }) => sum + (usedMb ?? 0), 0);
    const asked = running.reduce((sum, { memoryMb }) => sum + memoryMb, 0);
    const note = h("small", {}, `In ${counted(running.length, "container")}`);
    return tile("Memory in use", memory(used), `of ${memory(asked)} asked for`, meter(used, asked), note);
  }
  const [fullest] = containers
    .flatMap(({ peakMb, memoryMb }) => (peakMb === null ? [] : [{ peakMb, memoryMb }]))
    .sort((left, right) => right.peakMb / right.memoryMb - left.peakMb / left.memoryMb);
  if (!fullest) return tile("Memory in use", "–", "not measured");
  const { peakMb, memoryMb } = fullest;
  const note = h("small", {}, "In the container that came closest to its limit");
  return tile("Peak memory", memory(peakMb), `of ${memory(memoryMb)} asked for`, meter(peakMb, memoryMb), note);
}

/** @param {Details} details */
function costTile({ resourceSeconds: { [MEMORY]: mbSeconds = 0, [CORES]: coreSeconds = 0 } }) {
  const [unit, seconds] = coreSeconds < 3600 ? ["seconds", 1] : ["hours", 3600];
  const cores = h("small", {}, `and ${number(coreSeconds / seconds)} core-${unit}`);
  return tile("Has held", number(mbSeconds / 1024 / seconds), `GiB-${unit}`, cores);
}

/**
 * @param {Application} application
 * @param {Details} details
 */
function tiles(application, details) {
  const { progress, elapsedMs, submitted, launched, finished, containers, memoryMb, vcores } = application;
  const waited = submitted !== null && launched !== null && `Waited ${duration(launched - submitted)} to start`;
  const held = h("small", {}, `${memory(memoryMb ?? 0)} and ${counted(vcores ?? 0, "core")}`);
  return h(
    "div",
    { class: "tiles" },
    tile("Time", duration(elapsedMs ?? 0), finished === null && "so far", h("small", {}, waited)),
    finished === null && tile("Progress", percent(progress / 100), "reported", meter(progress, 100)),
    finished === null &&
      tile("Holds", number(containers ?? 0), containers === 1 ? "container" : "containers", containers ? held : null),
    memoryTile(details),
    finished !== null && costTile(details),
  );
}

/**
 * @param {Application} application
 * @param {Details} details
 */
function history({ user, submitted, finished }, details) {
  const { containers, knownContainers, uploads, now } = details;
  const [only, offset] = [chosen("only"), Number.parseInt(chosen("offset"), 10) || 0];
  const change = (/** @type {Record<string, string | number>} */ choices) => {
    choose({ offset: "", ...choices });
    page.redraw();
  };
  const all = lanes(details);
  const shown = all.filter(({ verdict }) => !only || verdict[1] === only);
  const end = Math.max(finished ?? now, ...all.map(({ to }) => to ?? now));
  const tones = /** @type {[string, string][]} */ (Object.entries({ "": "All", busy: "Running", bad: "Failed" }));
  const frame = { start: submitted ?? now, end, user, uploads };
  return card(
    "Attempts and containers",
    [
      knownContainers > containers.length && `${number(containers.length)} of ${number(knownContainers)} containers`,
      segments("Show", tones, only, (only) => change({ only })),
    ],
    shown.length > 0 ? timeline(shown.slice(offset, offset + PER_PAGE), frame) : empty("None."),
    pager({ offset, limit: PER_PAGE, count: shown.length }, (offset) => change({ offset })),
  );
}

/**
 * @param {Application} application
 * @param {Details} details
 */
function particulars({ type, tags, priority, submitted, launched, finished }, { secondsLeft, preempted, uploads }) {
  const known = facts({
    Type: h("a", { href: applicationsUrl({ type }) }, type),
    Priority: priority,
    Submitted: submitted && clock(submitted),
    "Master started": launched && clock(launched),
    Ended: finished && clock(finished),
    "Killed in": secondsLeft && duration(secondsLeft * 1000),
    Preempted: preempted > 0 && counted(preempted, "container"),
    "Upload of logs": uploads && UPLOADS[uploads] && h("a", { href: archiveUrl(id, {}) }, UPLOADS[uploads]),
    Tags: tags.length > 0 && tags.map((tag) => h("a", { href: applicationsUrl({ tag }) }, chips([tag]))),
  });
  return card("Details", null, known);
}

const page = live(load, ([application, why, details]) => {
  const { name, user, queue, state } = application;
  const verdict = workVerdict(application);
  document.title = `${verdict[0]}: ${name} · Ironwool`;
  const owner = h("a", { href: applicationsUrl({ user }) }, h("bdi", {}, user));
  const subtitle = [h("code", {}, id), " · ", owner, " in ", h("a", { href: queueUrl(queue) }, h("bdi", {}, queue))];
  morph(
    main,
    heading([h("bdi", {}, name.trim() || id), badge(verdict, state)], subtitle, actions(application, details)),
    explanation(application, why),
    tiles(application, details),
    history(application, details),
    particulars(application, details),
  );
});
