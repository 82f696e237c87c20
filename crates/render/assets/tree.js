// The call tree of the chosen item. Nothing here recurses, so no stack is too deep.
import { KINDS } from "./units.js";

const FOLDED = 1;
const UNOPENED = 2;
const AWAITS_SHIFT = 2;
/** A frame is wide from this share of the whole. */
const WIDE = 0.1;

/**
 * Unpacks an item's tree, or lays its two over each other.
 * @param {Report} report
 * @param {Item} item
 * @param {boolean} fold
 * @returns {Tree}
 */
export function buildTree(report, item, fold) {
  /** @type {Map<string, Call>} */
  const known = new Map();
  item.trees.forEach((packed, side) => {
    /** @type {Call[]} */
    const places = [];
    for (let at = 0; at < packed.length; at += 4) {
      const [back, frame, microseconds, flags] = packed.slice(at, at + 4);
      const parent = back ? places[places.length - back] : null;
      let call = parent;
      if (!call || !(fold && flags & FOLDED)) {
        const key = parent ? `${parent.id} ${frame}` : "root";
        call = known.get(key) ?? newCall(known.size, report.frames[frame], parent);
        known.set(key, call);
        call.awaits += flags >>> AWAITS_SHIFT;
      }
      call[side < item.trees.length - 1 ? "ownBefore" : "own"] += microseconds / 1000;
      call.unopened ||= Boolean(flags & UNOPENED);
      places.push(call);
    }
  });

  const calls = known.size ? [...known.values()] : [newCall(0, [item.title, null, "framework"], null)];
  for (const call of calls.toReversed()) {
    call.total += call.own;
    call.totalBefore += call.ownBefore;
    call.width += Math.max(call.own, call.ownBefore);
    call.children.sort((a, b) => b.width - a.width || a.id - b.id);
    if (!call.parent || !call.width) continue;
    call.parent.total += call.total;
    call.parent.totalBefore += call.totalBefore;
    call.parent.width += call.width;
    call.parent.children.push(call);
  }
  const isChange = !("wallMs" in item);
  const whole = isChange ? calls[0].width : item.wallMs;
  return { calls: descend(calls[0], () => true), whole, isChange, shades: report.shades };
}

/**
 * @param {number} id
 * @param {Report["frames"][number]} frame
 * @param {Call | null} parent
 * @returns {Call}
 */
function newCall(id, [name, module, category], parent) {
  const isLeaf = KINDS.some((kind) => kind === category);
  const depth = parent ? parent.depth + 1 : 0;
  const times = { own: 0, total: 0, ownBefore: 0, totalBefore: 0, width: 0 };
  return { id, name, module, category, isLeaf, parent, children: [], depth, awaits: 0, unopened: false, ...times };
}

/**
 * A call and those below it, depth first.
 * @param {Call} top
 * @param {(call: Call) => boolean} enter Whether to go on to a call's children.
 */
export function descend(top, enter) {
  const found = [];
  for (const pending = [top]; pending.length;) {
    const call = /** @type {Call} */ (pending.pop());
    found.push(call);
    if (enter(call)) call.children.toReversed().forEach((child) => pending.push(child));
  }
  return found;
}

/**
 * A frame's own time, with that of its leaves.
 * @param {Call} call
 * @param {"own" | "ownBefore"} side
 */
export function selfTime(call, side = "own") {
  return call.children.reduce((sum, child) => sum + (child.isLeaf ? child[side] : 0), call[side]);
}

/**
 * The frames where the time goes, widest first: wide with no wide callee, or wide even without their callees.
 * @param {Tree} tree
 */
export function hotSpots({ calls }) {
  const wide = calls[0].total * WIDE;
  const isSpot = (/** @type {Call} */ call) =>
    selfTime(call) >= wide || (call.total >= wide && call.children.every((child) => child.total < wide));
  const spots = calls.filter((call) => call.parent && !call.isLeaf && wide > 0 && isSpot(call));
  return spots
    .sort((a, b) => spotTime(b, wide) - spotTime(a, wide))
    .map((call) => ({ call, ms: spotTime(call, wide) }));
}

/**
 * @param {Call} call
 * @param {number} wide
 */
function spotTime(call, wide) {
  return call.children.reduce(
    (ms, child) => (!child.isLeaf && child.total >= wide ? ms - child.total : ms),
    call.total,
  );
}

/**
 * The time with a matching frame on the stack, counted once.
 * @param {Tree} tree
 * @param {(name: string) => boolean} matches
 */
export function matchedTime({ calls, isChange }, matches) {
  const outermost = descend(calls[0], (call) => !matches(call.name)).filter((call) => matches(call.name));
  return outermost.reduce((sum, call) => sum + (isChange ? call.width : call.total), 0);
}

/**
 * The class that colours a frame: by its kind, or in a change by how much it grew, as `shade` does for the SVG.
 * @param {Tree} tree
 * @param {Pick<Call, "name" | "category" | "total" | "totalBefore">} call
 */
export function colorOf(tree, { name, category, total, totalBefore }) {
  if (!tree.isChange) return name.startsWith("(") && name !== tree.calls[0].name ? "marker" : category;
  const moved = Math.abs(total - totalBefore) / Math.max(total, totalBefore, tree.whole * tree.shades[0]);
  const shade = tree.shades.filter((least) => moved >= least).length;
  return shade ? `${total > totalBefore ? "grew" : "shrank"}-${shade}` : "steady";
}
