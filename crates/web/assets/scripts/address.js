// A page keeps its choices in its address, so that they can be shared and survive a reload.

/** @param {string} name */
export function chosen(name, otherwise = "") {
  return new URLSearchParams(location.search).get(name) ?? otherwise;
}

/** @param {Record<string, string | number>} choices An empty one is removed. */
export function choose(choices) {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(choices)) {
    if (value === "") url.searchParams.delete(name);
    else url.searchParams.set(name, String(value));
  }
  history.replaceState(null, "", url);
}

/**
 * Apache's addresses end in a state, as in `/cluster/apps/RUNNING`. This makes it a choice like any other.
 * @param {string} page
 */
export function takeStateFromPath(page) {
  const state = location.pathname.startsWith(`${page}/`) && location.pathname.slice(page.length + 1);
  if (!state) return;
  history.replaceState(null, "", page + location.search);
  choose({ state: state.toUpperCase() });
}
