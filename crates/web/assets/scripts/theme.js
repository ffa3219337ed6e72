// Applies the chosen theme. It is no module, since those run only after the first paint.

try {
  const chosen = localStorage.getItem("ironwool.theme");
  if (chosen) document.documentElement.dataset.theme = chosen;
} catch {
  // The browser keeps no storage for this site, so the system's theme stands.
}
