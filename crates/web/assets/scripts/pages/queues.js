// The tree of queues, with each one's share of the cluster.

import { choose, chosen } from "../address.js";
import { get } from "../api.js";
import { h, main } from "../dom.js";
import { amount, counted, MEMORY, number, size, typeName, words } from "../format.js";
import { applicationsUrl } from "../links.js";
import { live } from "../live.js";
import { morph } from "../morph.js";
import { badge } from "../parts/badges.js";
import { menu, searchBox, segments } from "../parts/controls.js";
import { card, empty, facts, heading } from "../parts/layout.js";
import { gauge } from "../parts/meter.js";
import { shareBar, shareLegend } from "../parts/share-bar.js";
import { table } from "../parts/table.js";

/** @import { Queue, Share } from "../types.js" */
/** @typedef {Queue & {id: string, depth: number, share: Share}} Row */

/** @type {Share} */
const NO_SHARE = { guaranteed: {}, maximum: {}, used: {}, wanted: {} };
/** The parents whose children are hidden. */
const folded = new Set();

/** @param {Record<string, string>} choices */
function change(choices) {
  choose(choices);
  page.redraw();
}

/**
 * @param {Queue} queue
 * @returns {Row[]}
 */
function rows(queue, depth = 0) {
  const search = chosen("search").trim().toLowerCase();
  const below = folded.has(queue.path) && !search ? [] : queue.children.flatMap((child) => rows(child, depth + 1));
  if (below.length === 0 && !queue.path.toLowerCase().includes(search)) return [];
  return [{ ...queue, id: queue.path, depth, share: queue.partitions[chosen("partition")] ?? NO_SHARE }, ...below];
}

/** @param {Row} row */
function title({ path, depth, children, state }) {
  const onclick = () => {
    if (!folded.delete(path)) folded.add(path);
    page.redraw();
  };
  const fold = {
    class: "fold",
    "aria-expanded": String(!folded.has(path)),
    "aria-label": `Queues in ${path}`,
    onclick,
  };
  const open = (/** @type {Event} */ event) => {
    event.preventDefault();
    change({ openQueues: path });
    main.querySelector(".queue-details")?.scrollIntoView({ block: "nearest" });
  };
  const link = { class: "name", href: `?${new URLSearchParams({ openQueues: path })}`, title: path, onclick: open };
  return h(
    "span",
    { class: "branch", style: `--depth: ${depth}`, "aria-current": String(chosen("openQueues") === path) },
    children.length > 0 ? h("button", fold) : h("span", { class: "fold" }),
    h("a", link, path.split(".").at(-1)),
    state !== "RUNNING" && badge([words(state), "wait"]),
  );
}

/**
 * @param {string} type
 * @param {number} total
 * @param {boolean} isFair
 * @returns {import("../parts/table.js").Column<Row>[]}
 */
function columns(type, total, isFair) {
  /** @type {(part: keyof Share, most?: number) => (row: Row) => string} */
  const figure =
    (part, most = Infinity) =>
    ({ share }) =>
      amount(type, Math.min(share[part][type] ?? 0, most));
  /** @type {(state: string, field: "running" | "waiting") => (row: Row) => HTMLElement | string} */
  const count = (state, field) => (row) =>
    row[field] > 0 ? h("a", { href: applicationsUrl({ queue: row.path, state }) }, number(row[field])) : "0";
  return [
    { name: "Queue", cell: title },
    { name: "Share of the cluster", kind: "main", cell: ({ share }) => shareBar(share, type, total) },
    { name: "Used", kind: "figure", cell: figure("used") },
    { name: "Pending", kind: "figure lesser", cell: figure("wanted") },
    { name: isFair ? "Fair share" : "Guaranteed", kind: "figure lesser", cell: figure("guaranteed") },
    { name: "Maximum", kind: "figure least", cell: figure("maximum", total) },
    { name: "Running", kind: "figure least", cell: count("RUNNING", "running") },
    { name: "Waiting", kind: "figure least", cell: count("ACCEPTED", "waiting") },
  ];
}

/**
 * @param {Row} queue
 * @param {string} type
 */
function details(queue, type) {
  const isLeaf = queue.children.length === 0;
  /** @type {import("../parts/table.js").Column<Queue["users"][number] & {id: string}>[]} */
  const ofUsers = [
    {
      name: "User",
      kind: "main",
      cell: ({ name }) => h("a", { href: applicationsUrl({ user: name, queue: queue.path }) }, name),
    },
    { name: "Used of the user's limit", cell: ({ used, limit }) => gauge(type, used[type], limit[type]) },
    { name: "Applications", kind: "figure lesser", cell: ({ applications }) => applications },
  ];
  const users = queue.users.map((user) => ({ ...user, id: `user ${user.name}` }));
  const known = facts({
    Guaranteed: !queue.isFair && size(queue.share.guaranteed),
    Maximum: size(queue.share.maximum),
    Applications: `${number(queue.running)} running, ${number(queue.waiting)} waiting`,
    "Most applications": isLeaf && queue.maximumApplications !== null && number(queue.maximumApplications),
    "Largest container": size(queue.largestContainer),
    "Masters' share": isLeaf && gauge(type, queue.masters[type], queue.mastersLimit[type]),
  });
  const aside = h("a", { href: applicationsUrl({ queue: queue.path }) }, "Its applications");
  return h(
    "div",
    { class: "queue-details" },
    card(queue.path, aside, known, users.length > 0 && table(ofUsers, users)),
  );
}

/** @type {(queue: Queue) => number} */
const leaves = ({ children }) => children.reduce((sum, child) => sum + leaves(child), 0) || 1;

const page = live(
  () => /** @type {Promise<Queue>} */ (get("/ironwool/pages/queues")),
  (root) => {
    const [type, partition, shown] = [chosen("type", MEMORY), chosen("partition"), rows(root)];
    const whole = root.partitions[partition]?.maximum ?? {};
    const [types, labels] = [Object.keys(whole), Object.keys(root.partitions)];
    const open = shown.find(({ path }) => path === chosen("openQueues"));
    morph(
      main,
      heading("Queues", `${root.isFair ? "Fair" : "Capacity"} scheduler · ${counted(leaves(root), "leaf queue")}`),
      h(
        "div",
        { class: "toolbar" },
        searchBox("Search queues", chosen("search"), (search) => change({ search })),
        labels.length > 1 &&
          menu(
            "Partition",
            labels.map((label) => [label, label || "Default partition"]),
            partition,
            (partition) => change({ partition }),
          ),
        segments(
          "Resource",
          types.map((type) => [type, typeName(type)]),
          type,
          (type) => change({ type }),
        ),
      ),
      card(
        "Shares",
        shareLegend(root.isFair),
        shown.length ? table(columns(type, whole[type] ?? 0, root.isFair), shown) : empty("No queue matches."),
      ),
      open && details(open, type),
    );
  },
);
