// Where things are. Every address is built here, from parts that cannot leave their place.

const part = encodeURIComponent;

/** @param {string} id */
export const applicationUrl = (id) => `/cluster/app/${part(id)}`;

/** @param {Record<string, string>} filter */
export const applicationsUrl = (filter) => `/cluster/apps?${new URLSearchParams(filter)}`;

/** @param {string} id */
export const nodeUrl = (id) => `/cluster/node/${part(id)}`;

/** @param {string} path */
export const queueUrl = (path) => `/cluster/scheduler?${new URLSearchParams({ openQueues: path })}`;

/**
 * @param {string} container
 * @param {string} user
 */
export const logsPath = (container, user) => `/node/containerlogs/${part(container)}/${part(user)}`;

/**
 * @param {string} application
 * @param {Record<string, string>} place Any of `node`, `container` and `file`.
 */
export const archiveUrl = (application, place) => `${applicationUrl(application)}/logs?${new URLSearchParams(place)}`;

/** @param {string} container */
export function applicationOf(container) {
  return container.replace(/^container_(?:e\d+_)?(\d+_\d+)_.*$/, "application_$1");
}

/**
 * Where a container's logs are now, or null if they have gone with its node.
 * @param {import("./types.js").Place} container
 * @param {string} user
 * @param {string | null} uploads How far its application's upload has come.
 */
export function logsUrl({ id, node, web }, user, uploads) {
  if (web && uploads !== "SUCCEEDED") return `//${web}${logsPath(id, user)}`;
  return uploads && uploads !== "DISABLED" ? archiveUrl(applicationOf(id), { node, container: id }) : null;
}
