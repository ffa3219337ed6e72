// Stands in for a page that could not be shown.

import "../shell.js";
import { h, main } from "../dom.js";
import { notice } from "../parts/layout.js";

const { title = "", message, onward } = main.dataset;
main.append(notice("bad", title, h("p", { class: "lead" }, message)));
if (onward) location.replace(onward);
