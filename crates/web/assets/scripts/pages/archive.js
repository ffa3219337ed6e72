// An application's uploaded logs, which the ResourceManager reads.

import { choose, chosen } from "../address.js";
import { get } from "../api.js";
import { h, main } from "../dom.js";
import { applicationUrl, archiveUrl } from "../links.js";
import { live } from "../live.js";
import { fileTabs, mostTelling } from "../logs/files.js";
import { Viewer } from "../logs/viewer.js";
import { morph } from "../morph.js";
import { menu } from "../parts/controls.js";
import { heading, notice } from "../parts/layout.js";

/** @typedef {{id: string, files: import("../types.js").LogFile[]}} Uploaded */
/** @typedef {{nodes: string[], node: string, containers: Uploaded[]}} Listing */

const application = main.dataset.application ?? "";
const root = `/ironwool/pages/archive/${application}`;
const [top, viewer] = [h("div", { class: "log-top" }), new Viewer()];
/** A listing reads a node's whole file, so one that has something is kept. @type {Listing | undefined} */
let kept;
let shownUrl = "";

/** @returns {Promise<Listing>} */
async function load() {
  if (kept && kept.node === chosen("node", kept.node)) return kept;
  /** @type {string[]} */
  const nodes = await get(root);
  const node = chosen("node", nodes[0]);
  const containers = nodes.includes(node) ? await get(`${root}/${encodeURIComponent(node)}`) : [];
  kept = containers.length > 0 ? { nodes, node, containers } : undefined;
  return { nodes, node, containers };
}

/** @param {Record<string, string>} choices */
function change(choices) {
  choose({ container: "", file: "", ...choices });
  page.refresh();
}

/** @type {(name: string, all: string[], present: string, key: string) => HTMLElement | false} */
const choice = (name, all, present, key) =>
  all.length > 0 &&
  menu(
    name,
    [...new Set([...all, present])].filter(Boolean).map((it) => [it, it]),
    present,
    (value) => change({ [key]: value }),
  );

main.classList.add("tall");
main.append(top, viewer.element);

const page = live(load, ({ nodes, node, containers }) => {
  const container = chosen("container", containers[0]?.id);
  const files = containers.find(({ id }) => id === container)?.files ?? [];
  const file = files.find(({ name }) => name === chosen("file", mostTelling(files)));
  const url = file ? [root, ...[node, container, file.name].map(encodeURIComponent)].join("/") : "";
  if (file && url !== shownUrl) viewer.open({ url, container, ...file, canGrow: false }, Number(chosen("start", "-1")));
  [shownUrl, viewer.element.hidden] = [url, !file];
  const absence = "A node uploads logs when the application has ended. Those of a node that was lost are lost with it.";
  morph(
    top,
    heading(
      "Uploaded logs",
      h("a", { href: applicationUrl(application) }, application),
      choice("Node", nodes, node, "node"),
      choice(
        "Container",
        containers.map(({ id }) => id),
        container,
        "container",
      ),
    ),
    files.length > 0 && fileTabs(files, file?.name, (file) => archiveUrl(application, { node, container, file })),
    !file && notice("plain", "No such log has been uploaded", h("p", {}, absence)),
  );
});
