// Numbers, written as in the terminal.

export const KINDS = /** @type {const} */ (["cpu", "await", "blocked"]);
export const KIND_NAMES = ["CPU", "await", "blocked"];

const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @param {number | null | undefined} ms */
export function number(ms) {
  if (ms === null || ms === undefined) return "-";
  const size = Math.abs(ms);
  return size < 0.0005 ? "0" : size < 0.995 ? ms.toFixed(2) : size < 99.95 ? ms.toFixed(1) : GROUPED.format(ms);
}

/** @param {number} ms */
export function signed(ms) {
  return (ms >= 0.0005 ? "+" : "") + number(ms);
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  const share = (100 * part) / whole;
  return Number.isFinite(share) ? `${share.toFixed(share > 0 && share < 9.95 ? 1 : 0)}%` : "-";
}

/**
 * @param {number} ms
 * @param {number} whole
 */
export function share(ms, whole) {
  return `${number(ms)} ms (${percent(ms, whole)})`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${GROUPED.format(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * `Type.Method` of `Namespace.Type.Method`.
 * @param {string} name
 */
export function shortName(name) {
  return /[^.]+\.\.?[^.]+$/.exec(name)?.[0] ?? name;
}
