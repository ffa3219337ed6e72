// One node, as the ResourceManager knows it. So it is shown even when the node does not answer.

import { get } from "../api.js";
import { h, main } from "../dom.js";
import { CORES, clock, duration, MEMORY, memory, number, shortId } from "../format.js";
import { applicationOf, applicationUrl, logsUrl } from "../links.js";
import { live } from "../live.js";
import { morph } from "../morph.js";
import { badge, containerVerdict, nodeVerdict } from "../parts/badges.js";
import { card, chips, empty, facts, heading, notice, tile } from "../parts/layout.js";
import { memoryGauge, resourceTile } from "../parts/meter.js";
import { table } from "../parts/table.js";

/** @import { Container, Worker } from "../types.js" */
/** @typedef {{container: Container, user: string, name: string}} Resident */
/** @typedef {{node: Worker, web: string | null, version: string, attributes: string[], containers: Resident[]}} Reply */

/** @type {Record<string, string>} */
const MEANINGS = {
  UNHEALTHY: "It says that it is unfit, and gets no containers",
  LOST: "It fell silent, and its containers are lost",
  REBOOTED: "It lost step with the ResourceManager, and must register again",
  DECOMMISSIONING: "It finishes its work, and gets no more",
  DECOMMISSIONED: "An operator has taken it out",
  SHUTDOWN: "It has stopped in order",
};

/** @param {Resident} resident */
function title({ container: { id }, name }) {
  const link = h(
    "a",
    { class: "name", href: `${applicationUrl(applicationOf(id))}#${id}` },
    name.trim() || shortId(id),
  );
  return [link, h("small", {}, h("code", {}, id))];
}

/** @type {import("../parts/table.js").Column<Resident>[]} */
const COLUMNS = [
  { name: "Container", kind: "main", cell: title },
  { name: "Logs", cell: ({ container, user }) => h("a", { href: logsUrl(container, user, null) }, "Logs") },
  { name: "State", kind: "lesser", cell: ({ container }) => badge(containerVerdict(container)) },
  { name: "User", kind: "least clipped", cell: ({ user }) => user },
  { name: "Memory", kind: "lesser", cell: ({ container }) => memoryGauge(container) },
  { name: "Cores", kind: "figure least", cell: ({ container }) => container.vcores },
  { name: "Granted", kind: "figure least", cell: ({ container }) => clock(container.granted) },
];

/** @param {Worker} node */
function tiles({ capacity, granted, measuredMb, measuredCores, containers }) {
  /** @type {Record<string, string | false>} */
  const measured = {
    [MEMORY]: measuredMb !== null && `${memory(measuredMb)} in use`,
    [CORES]: measuredCores !== null && `${number(measuredCores)} busy`,
  };
  const each = Object.entries(capacity).map(([type, total]) =>
    resourceTile(type, granted[type] ?? 0, total, measured[type]),
  );
  return h("div", { class: "tiles" }, each, tile("Containers", number(containers), "granted"));
}

live(
  () => /** @type {Promise<Reply>} */ (get(`/ironwool/pages/nodes/${encodeURIComponent(main.dataset.node ?? "")}`)),
  ({ node, web, version, attributes, containers }) => {
    const [verdict, meaning] = [nodeVerdict(node.state), MEANINGS[node.state]];
    const rows = containers.map((resident) => ({ ...resident, id: resident.container.id }));
    const hidden = node.containers - rows.length;
    const known = facts({
      Rack: node.rack,
      Labels: chips(node.labels),
      Attributes: chips(attributes),
      "Health checked": node.healthChecked > 0 && clock(node.healthChecked),
      "Health report": !meaning && node.health,
      "Time to drain": node.drainSeconds && duration(node.drainSeconds * 1000),
      "Hadoop version": version,
    });
    morph(
      main,
      heading(
        [h("bdi", {}, node.id), badge(verdict, node.state)],
        node.rack,
        web && h("a", { class: "button", href: `//${web}/node` }, "Its own pages"),
      ),
      meaning && notice(verdict[1], meaning, node.health && h("p", { class: "lead" }, node.health)),
      web && tiles(node),
      web &&
        card(
          "Containers",
          hidden > 0 && `and ${hidden} that you may not see`,
          rows.length ? table(COLUMNS, rows) : empty("None."),
        ),
      card("Details", null, known),
    );
  },
);
