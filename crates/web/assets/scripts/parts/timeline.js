// An application's attempts and containers, each with a bar over the application's time.

import { h } from "../dom.js";
import { clock, duration, shortId } from "../format.js";
import { logsUrl, nodeUrl } from "../links.js";
import { badge, containerVerdict, workVerdict } from "./badges.js";
import { memoryGauge, share, stretch } from "./meter.js";
import { table } from "./table.js";

/**
 * @typedef {object} Lane
 * @property {string} id
 * @property {string} name
 * @property {import("./badges.js").Verdict} verdict
 * @property {number} from
 * @property {number | null} to
 * @property {string} note
 * @property {import("../types.js").Place | null} place
 * @property {import("../types.js").Container} [container]
 */

/**
 * Each attempt and then its containers, the latest attempt first.
 * @param {import("../types.js").Details} details
 * @returns {Lane[]}
 */
export function lanes({ attempts, containers }) {
  const killedAt = attempts.find(({ state }) => state === "KILLED")?.ended ?? Infinity;
  const masters = new Set(attempts.map(({ master }) => master?.id));
  const numberOf = (/** @type {{id: string}} */ { id }) => Number(id.split("_").at(-2));
  const inOrder = containers.toSorted((left, right) => left.granted - right.granted || (left.id < right.id ? -1 : 1));
  /** @type {(container: import("../types.js").Container) => Lane} */
  const laneOf = (container) => ({
    id: container.id,
    name: masters.has(container.id) ? "Master" : shortId(container.id),
    // Whatever a container exits with once it is being killed says nothing of it.
    verdict: (container.ended ?? 0) >= killedAt ? ["Stopped", "plain"] : containerVerdict(container),
    from: container.granted,
    to: container.ended,
    note: container.diagnostics,
    place: container,
    container,
  });
  return attempts.toReversed().flatMap((attempt, index) => {
    const { id, number, started, ended, master } = attempt;
    // Containers may outlive the record of their attempt.
    const isOldest = index === attempts.length - 1;
    const own = inOrder.filter((it) => numberOf(it) === number || (isOldest && numberOf(it) < number));
    const place = own.some((container) => container.id === master?.id) ? null : master;
    const note = attempt.state === "FAILED" ? attempt.diagnostics : "";
    const lane = {
      id,
      name: `Attempt ${number}`,
      verdict: workVerdict(attempt),
      from: started,
      to: ended,
      note,
      place,
    };
    return [lane, ...own.map(laneOf)];
  });
}

/** @param {Lane} lane */
function title({ id, name, note, verdict, container }) {
  const label = h(container ? "code" : "b", { title: id }, name);
  if (!note || verdict[1] === "plain") return label;
  return h("details", {}, h("summary", {}, label), h("pre", {}, note));
}

/**
 * @param {Lane[]} shown
 * @param {{start: number, end: number, user: string, uploads: string | null}} application
 */
export function timeline(shown, { start, end, user, uploads }) {
  const at = (/** @type {number} */ time) => share(time - start, end - start);
  /** @param {Lane} lane */
  const bar = ({ from, to, verdict }) => {
    const title = `${clock(from)} to ${to === null ? "now" : clock(to)}`;
    return h("span", { class: "meter lane", "data-tone": verdict[1], title }, stretch("span", at(from), at(to ?? end)));
  };
  /** @param {Lane} lane */
  const logs = ({ place, container }) => {
    const isUnused = container && !container.hasStarted && container.exitStatus === -100;
    if (!place || isUnused) return null;
    const href = logsUrl(place, user, uploads);
    return href ? h("a", { href }, "Logs") : h("small", { title: "Its node has gone, and uploads no logs" }, "Gone");
  };
  /** @param {Lane} lane */
  const node = ({ place }) => place && h("a", { class: "quiet", href: nodeUrl(place.node) }, place.node);
  /** @type {import("./table.js").Column<Lane>[]} */
  const columns = [
    { name: "Attempt or container", kind: "lane-name", cell: title },
    { name: "Logs", cell: logs },
    { name: "State", cell: ({ verdict, note }) => badge(verdict, note) },
    { name: `${clock(start)} to ${clock(end)}`, kind: "main lesser", cell: bar },
    { name: "Time", kind: "figure lesser", cell: ({ from, to }) => duration((to ?? end) - from) },
    { name: "Memory", kind: "lesser", cell: ({ container }) => container && memoryGauge(container) },
    { name: "Node", kind: "least clipped", cell: node },
  ];
  return table(columns, shown);
}
