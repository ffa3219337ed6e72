// Figures, times and names in words.

export const MEMORY = "memory-mb";
export const CORES = "vcores";

const [WHOLE, TENTHS] = [0, 1].map((digits) => new Intl.NumberFormat("en-US", { maximumFractionDigits: digits }));

/** Orders `node9` before `node10`. */
export const byName = new Intl.Collator("en", { numeric: true }).compare;

/** @param {number} value */
export function number(value) {
  return (Math.abs(value) < 100 ? TENTHS : WHOLE).format(value);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} count */
export function bytes(count) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(count, 1)) / 10), units.length - 1);
  return `${number(count / 1024 ** power)} ${units[power]}`;
}

/** @param {number} mb */
export function memory(mb) {
  return mb === 0 ? "0" : bytes(mb * 2 ** 20);
}

/**
 * @param {string} type
 * @param {number} value
 */
export function amount(type, value) {
  return type === MEMORY ? memory(value) : number(value);
}

/** @param {string} type */
export function typeName(type) {
  return type === MEMORY ? "Memory" : type === CORES ? "Cores" : type;
}

/** @param {import("./types.js").Amounts} amounts */
export function size({ [MEMORY]: mb = 0, [CORES]: cores = 0, ...others }) {
  const further = Object.entries(others).filter(([, value]) => value > 0);
  return [memory(mb), counted(cores, "core"), ...further.map(([type, value]) => `${value} ${type}`)].join(", ");
}

/** @param {number} share From 0 to 1. */
export function percent(share) {
  return `${Math.round(share * 100)}%`;
}

/** @param {number} ms */
export function duration(ms) {
  if (ms < 1000) return `${Math.round(Math.max(ms, 0))} ms`;
  if (ms < 10_000) return `${number(ms / 1000)} s`;
  const seconds = Math.floor(ms / 1000);
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  if (seconds < 60) return `${seconds} s`;
  if (minutes < 60) return `${minutes} min ${seconds % 60} s`;
  return hours < 24 ? `${hours} h ${minutes % 60} min` : `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

/**
 * In the viewer's zone, with the date unless it is today's.
 * @param {number} time
 */
export function clock(time) {
  const [then, now] = [new Date(time), new Date()];
  const ofDay = then.toLocaleTimeString("en-GB");
  if (then.toDateString() === now.toDateString()) return ofDay;
  const year = then.getFullYear() === now.getFullYear() ? undefined : "numeric";
  return `${then.toLocaleDateString("en-GB", { day: "numeric", month: "short", year })}, ${ofDay}`;
}

/**
 * One of the ResourceManager's clauses, with its amounts as the pages write them.
 * @param {string} clause
 */
export function sentence(clause) {
  const plain = clause.replace(/<memory:(\d+), vCores:(\d+)>/g, (_, mb, cores) => {
    return `${memory(Number(mb))} and ${counted(Number(cores), "core")}`;
  });
  return `${plain.charAt(0).toUpperCase()}${plain.slice(1)}.`;
}

/**
 * `NOT_START` becomes `Not start`.
 * @param {string} name
 */
export function words(name) {
  return name.charAt(0) + name.slice(1).toLowerCase().replaceAll("_", " ");
}

/**
 * What tells a container from the others of its application.
 * @param {string} id
 */
export function shortId(id) {
  return id.split("_").slice(-2).join("_");
}
