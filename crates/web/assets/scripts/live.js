// Keeps a page current for as long as somebody looks at it.

import { explain } from "./api.js";
import { h, main } from "./dom.js";
import { clock } from "./format.js";
import { addTool } from "./shell.js";

const PAUSE_MS = 2000;
/** A slow server is asked less often, so that a page keeps it busy for a tenth of the time at most. */
const PAUSE_PER_MS_SPENT = 10;
const LONGEST_PAUSE_MS = 30_000;

/**
 * `refresh` loads again at once, and `redraw` only draws again.
 * @template Data
 * @param {() => Promise<Data>} load
 * @param {(data: Data) => void} draw
 */
export function live(load, draw) {
  /** @type {{data: Data, time: number} | undefined} */
  let last;
  let [turn, timer, isPaused] = [0, 0, false];
  const trouble = h("p", { class: "trouble", role: "alert", hidden: true });
  const light = h("button", { class: "light", "aria-keyshortcuts": "p", title: "Pause or resume", onclick: toggle });
  main.before(trouble);
  addTool(light);

  function showState() {
    light.textContent = isPaused ? "Paused" : trouble.hidden ? "Live" : "Stale";
    light.dataset.tone = isPaused ? "plain" : trouble.hidden ? "good" : "bad";
  }

  function toggle() {
    isPaused = !isPaused;
    showState();
    refreshIfWatched();
  }

  function redraw() {
    if (last) draw(last.data);
  }

  function refreshIfWatched() {
    if (!isPaused && !document.hidden) refresh();
  }

  async function refresh() {
    clearTimeout(timer);
    const [own, began] = [++turn, performance.now()];
    const [outcome] = await Promise.allSettled([load()]);
    if (own !== turn) return;
    const pause = Math.max(PAUSE_MS, (performance.now() - began) * PAUSE_PER_MS_SPENT);
    timer = setTimeout(refreshIfWatched, Math.min(pause, LONGEST_PAUSE_MS));
    trouble.hidden = outcome.status === "fulfilled";
    showState();
    if (outcome.status === "rejected") {
      trouble.textContent = `${explain(outcome.reason)}.${last ? ` What you see is from ${clock(last.time)}.` : ""}`;
      return;
    }
    const isFirst = !last;
    last = { data: outcome.value, time: Date.now() };
    redraw();
    if (isFirst) document.getElementById(location.hash.slice(1))?.scrollIntoView({ block: "center" });
  }

  document.addEventListener("visibilitychange", refreshIfWatched);
  showState();
  queueMicrotask(refresh);
  return { refresh, redraw };
}
