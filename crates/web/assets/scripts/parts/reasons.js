// Why an application waits: the obstacle, who is in the way, and what would change it.

import { h } from "../dom.js";
import { counted, sentence, size } from "../format.js";
import { applicationUrl } from "../links.js";
import { facts } from "./layout.js";

/** @typedef {import("../types.js").Reason} Reason */

/** @param {Reason} reason */
function subject({ request }) {
  if (!request) return null;
  const what = request.master ? "Its master" : counted(request.count, "container");
  return `${what} of ${size(request.size)}${request.label ? `, in partition ${request.label}` : ""}`;
}

/** @param {Reason} reason */
function holders({ holders, other_holders: others }) {
  const named = holders.map(({ id, user, queue, used }) =>
    h("div", {}, h("a", { href: applicationUrl(id) }, id), " of ", h("bdi", {}, user), ` in ${queue}: ${size(used)}`),
  );
  return named.length + others > 0 && [...named, others > 0 && h("div", {}, counted(others, "other application"))];
}

/** @param {import("../types.js").Why} why */
export function reasons({ reasons, more_requests: more }) {
  const each = reasons.map((reason) =>
    h(
      "div",
      { class: "reason" },
      h("p", { class: "lead" }, sentence(reason.summary)),
      facts({
        "What waits": subject(reason),
        "In its way": holders(reason),
        "Place in line": reason.ahead > 0 && reason.ahead + 1,
        Setting: reason.setting && h("code", {}, reason.setting),
        "What would change it": sentence(reason.remedy),
      }),
    ),
  );
  return [...each, more > 0 && h("p", {}, `And ${counted(more, "more request")}.`)];
}
