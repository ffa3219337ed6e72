// All applications. The ResourceManager searches, sorts and pages them, so their number does not matter here.

import { choose, chosen, takeStateFromPath } from "../address.js";
import { get } from "../api.js";
import { h, main } from "../dom.js";
import { number } from "../format.js";
import { live } from "../live.js";
import { morph } from "../morph.js";
import { applicationTable } from "../parts/application-table.js";
import { pager, searchBox, segments } from "../parts/controls.js";
import { empty, heading } from "../parts/layout.js";

/** @typedef {import("../types.js").Listing} Listing */

const PER_PAGE = 50;
const FILTERS = ["user", "queue", "type", "tag"];
/**
 * A master that reports a failure has `FINISHED`, so those that have ended go by their final status.
 * @type {[outcome: string, label: string, parameter: string][]}
 */
const TABS = [
  ["RUNNING", "Running", "state"],
  ["ACCEPTED", "Waiting", "state"],
  ["SUCCEEDED", "Succeeded", "finalStatus"],
  ["FAILED", "Failed", "finalStatus"],
  ["KILLED", "Killed", "finalStatus"],
];

const offset = () => Number.parseInt(chosen("offset"), 10) || 0;

/** @returns {Promise<Listing>} */
function load() {
  const passed = Object.fromEntries(
    ["search", "finalStatus", "sort", "order", ...FILTERS].map((name) => [name, chosen(name)]),
  );
  return get("/ironwool/v1/applications", { ...passed, states: chosen("state"), offset: offset(), limit: PER_PAGE });
}

/** @param {Record<string, string | number>} choices */
function change(choices) {
  choose({ offset: "", ...choices });
  page.refresh();
}

/** @param {Listing} listing */
function toolbar({ outcomes }) {
  const all = Object.values(outcomes).reduce((sum, count) => sum + count, 0);
  /** @type {[string, string, number][]} */
  const tabs = TABS.map(([outcome, label]) => [outcome, label, outcomes[outcome] ?? 0]);
  const present = chosen("state") || chosen("finalStatus");
  /** @param {string} outcome */
  const onTab = (outcome) => {
    const parameter = TABS.find(([own]) => own === outcome)?.[2] ?? "state";
    change({ state: "", finalStatus: "", [parameter]: outcome });
  };
  const hasTab = TABS.some(([outcome, , parameter]) => chosen(parameter) === outcome);
  const filters = [...FILTERS, ...(hasTab ? [] : ["state", "finalStatus"])]
    .filter((name) => chosen(name))
    .map((name) =>
      h(
        "button",
        { class: "filter", title: "Remove this filter", onclick: () => change({ [name]: "" }) },
        `${name}: `,
        h("bdi", {}, chosen(name)),
        " ×",
      ),
    );
  return h(
    "div",
    { class: "toolbar" },
    searchBox("Search names, ids, users, queues and tags", chosen("search"), (search) => change({ search })),
    filters,
    segments("State", [["", "All", all], ...tabs], hasTab || !present ? present : "other", onTab),
  );
}

takeStateFromPath("/cluster/apps");

const page = live(load, (listing) => {
  /** @type {import("../parts/table.js").Order} */
  const order = {
    by: chosen("sort", "id"),
    isRising: chosen("order") === "asc",
    onSort: (sort, isRising) => change({ sort, order: isRising ? "asc" : "desc" }),
  };
  const { applications, matched, total } = listing;
  const none = empty(total > 0 ? "No application matches." : "No application has been submitted yet.");
  morph(
    main,
    heading("Applications", matched === total ? `${number(total)} in all` : `${number(matched)} of ${number(total)}`),
    toolbar(listing),
    h(
      "section",
      { class: "card" },
      applications.length > 0 ? applicationTable(applications, order) : none,
      pager({ offset: offset(), limit: PER_PAGE, count: matched }, (offset) => change({ offset })),
    ),
  );
});
