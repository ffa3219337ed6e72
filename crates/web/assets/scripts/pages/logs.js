// A container's logs on its node.

import { chosen } from "../address.js";
import { get } from "../api.js";
import { h, main } from "../dom.js";
import { applicationOf, applicationUrl, logsPath } from "../links.js";
import { live } from "../live.js";
import { fileTabs, mostTelling } from "../logs/files.js";
import { Viewer } from "../logs/viewer.js";
import { morph } from "../morph.js";
import { badge } from "../parts/badges.js";
import { heading } from "../parts/layout.js";

/** @typedef {{files: import("../types.js").LogFile[], isRunning: boolean}} Listing */

const { container = "", owner = "", node, cluster, file: named, uploaded } = main.dataset;
const application = applicationOf(container);
const [top, viewer] = [h("div", { class: "log-top" }), new Viewer()];
/** @type {import("../types.js").LogFile | undefined} */
let shown;

main.classList.add("tall");
main.append(top, viewer.element);

live(
  () => /** @type {Promise<Listing>} */ (get(`/ironwool/pages/logs/${container}`)),
  ({ files, isRunning }) => {
    const sizeOf = (/** @type {string} */ name) => files.find((file) => file.name === name)?.size;
    // Until the viewer has something to read, another file may become the one to show.
    const name = named ?? (shown?.size ? shown.name : mostTelling(files));
    const isNew = name !== shown?.name;
    shown = name === undefined ? undefined : { name, size: sizeOf(name) ?? shown?.size ?? 0 };
    if (shown && isNew) {
      const url = `/ironwool/v1/containers/${container}/logs/${encodeURIComponent(shown.name)}`;
      viewer.open({ url, container, ...shown, canGrow: true }, Number(chosen("start", "-1")));
    } else if (shown) viewer.grow(shown.size);
    const home = cluster ? cluster + applicationUrl(application) : `/node/application/${application}`;
    const hasMoved = uploaded && files.length === 0 && !isRunning;
    morph(
      top,
      heading(
        [h("code", {}, container), badge(isRunning ? ["Running", "busy"] : ["Ended", "plain"])],
        [h("a", { href: home }, application), ` on ${node}`],
        hasMoved && h("a", { class: "button", href: uploaded }, "Uploaded logs"),
      ),
      fileTabs(files, name, (file) => `${logsPath(container, owner)}/${encodeURIComponent(file)}`),
    );
  },
);
