// Calls to the daemon that served the page.

import { main } from "./dom.js";

const PATIENCE_MS = 60_000;

/** The daemon has answered, and said no. */
export class Refusal extends Error {}

/**
 * @param {string} url
 * @param {RequestInit} options
 */
export async function call(url, options) {
  // A standby's way to the active ResourceManager leads to another origin, which only a page may follow.
  const reply = await fetch(url, { cache: "no-store", redirect: "manual", ...options });
  if (reply.type === "opaqueredirect") {
    location.reload();
    throw new Refusal("This ResourceManager is no longer the active one");
  }
  if (reply.ok) return reply;
  const body = await reply.json().catch(() => null);
  throw new Refusal(body?.RemoteException?.message ?? `${reply.status} ${reply.statusText}`);
}

/**
 * @param {string} path
 * @param {Record<string, string | number>} query
 * @returns {Promise<any>}
 */
export async function get(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== "");
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  const reply = await call(given.length ? `${path}?${search}` : path, { signal: AbortSignal.timeout(PATIENCE_MS) });
  return reply.json();
}

/**
 * @param {string} path
 * @param {object} body
 */
export async function put(path, body) {
  const headers = {
    "Content-Type": "application/json",
    Accept: "application/json",
    [main.dataset.csrf ?? "X-XSRF-HEADER"]: "page",
  };
  await call(path, { method: "PUT", headers, body: JSON.stringify(body), signal: AbortSignal.timeout(PATIENCE_MS) });
}

/** @param {unknown} error */
export function explain(error) {
  return error instanceof Refusal ? error.message : "The server does not answer";
}
