// Asks before it kills an application.

import { explain, put } from "../api.js";
import { h } from "../dom.js";

/**
 * @param {import("../types.js").Application} application
 * @param {() => void} onKilled
 */
export function offerKill({ id, name, user }, onKilled) {
  const reason = h("input", { type: "text", maxlength: 500 });
  const trouble = h("p", { class: "trouble", role: "alert", hidden: true });

  async function kill() {
    try {
      const diagnostics = reason.value.trim() || undefined;
      await put(`/ws/v1/cluster/apps/${id}/state`, { state: "KILLED", diagnostics });
      dialog.close();
      onKilled();
    } catch (error) {
      [trouble.textContent, trouble.hidden] = [explain(error), false];
    }
  }

  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog",
    { "aria-label": "Kill the application", onclose: () => dialog.remove() },
    h("h2", {}, "Kill this application?"),
    h("p", {}, h("b", {}, h("bdi", {}, name)), " of ", h("bdi", {}, user), " ends at once, with all its containers."),
    h("label", {}, "A reason for its owner, if you like", reason),
    trouble,
    h(
      "footer",
      {},
      h("button", { onclick: () => dialog.close() }, "Keep it"),
      h("button", { class: "danger solid", onclick: kill }, "Kill it"),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
}
