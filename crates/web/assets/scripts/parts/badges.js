// States in a word and a colour.

import { h } from "../dom.js";
import { words } from "../format.js";

/** @typedef {"good" | "busy" | "wait" | "bad" | "plain"} Tone */
/** @typedef {[label: string, tone: Tone]} Verdict */

/** @type {Record<string, Verdict>} */
const OF_WORK = {
  RUNNING: ["Running", "busy"],
  ALLOCATED: ["Starting", "busy"],
  LAUNCHED: ["Started", "busy"],
  FINISHING: ["Finishing", "busy"],
  SUCCEEDED: ["Succeeded", "good"],
  FINISHED: ["Finished", "plain"],
  ENDED: ["Ended", "plain"],
  UNDEFINED: ["Finished", "plain"],
  FAILED: ["Failed", "bad"],
  KILLED: ["Killed", "plain"],
};

/** @type {Record<string, Verdict>} */
const OF_NODE = {
  RUNNING: ["Healthy", "good"],
  UNHEALTHY: ["Unhealthy", "bad"],
  LOST: ["Lost", "bad"],
  REBOOTED: ["Out of step", "wait"],
  DECOMMISSIONING: ["Draining", "wait"],
  SHUTDOWN: ["Shut down", "plain"],
};

/** @type {Record<string, Verdict>} */
const OF_EXIT = {
  0: ["Succeeded", "good"],
  "-100": ["Taken back", "plain"],
  "-101": ["Disks failed", "bad"],
  "-102": ["Preempted", "wait"],
  "-103": ["Out of virtual memory", "bad"],
  "-104": ["Out of memory", "bad"],
  "-105": ["Stopped by its master", "plain"],
  "-106": ["Stopped", "plain"],
  "-107": ["Stopped", "plain"],
  "-108": ["Made room", "wait"],
  "-109": ["Logs too large", "bad"],
  "-1000": ["Did not start", "bad"],
};

/**
 * @param {Verdict} verdict
 * @param {string} [title] The state as Hadoop names it.
 */
export function badge([label, tone], title) {
  return h("span", { class: "badge", "data-tone": tone, title }, label);
}

/**
 * Of an application or an attempt.
 * @param {{state: string, finalStatus?: string}} work
 * @returns {Verdict}
 */
export function workVerdict({ state, finalStatus }) {
  return OF_WORK[state === "FINISHED" ? (finalStatus ?? state) : state] ?? ["Waiting", "wait"];
}

/**
 * @param {string} state
 * @returns {Verdict}
 */
export function nodeVerdict(state) {
  return OF_NODE[state] ?? [words(state), "plain"];
}

/**
 * @param {import("../types.js").Life} container
 * @returns {Verdict}
 */
export function containerVerdict({ ended, hasStarted, exitStatus }) {
  if (ended === null) return hasStarted ? ["Running", "busy"] : ["Granted", "wait"];
  return exitStatus === null ? ["Stopped", "plain"] : (OF_EXIT[exitStatus] ?? [`Exit ${exitStatus}`, "bad"]);
}
