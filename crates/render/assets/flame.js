// The flame graph, with the root on top.
import { button, byId, element } from "./dom.js";
import { colorOf, descend, hotSpots, selfTime } from "./tree.js";
import { counted, number, percent, share, shortName, signed } from "./units.js";

/** Of the monospaced font in frames, in pixels. */
const CHARACTER = 7.3;
const NARROWEST = 1;
const MOST_SPOTS = 4;

export class Flame {
  place = byId("flame");
  tip = byId("tip");
  /** @type {Map<Call, HTMLElement>} */
  frames = new Map();
  /** @type {Matcher} */
  matches = null;
  /** In pixels. */
  width = 0;

  /** @param {Tree} tree */
  constructor(tree) {
    this.tree = tree;
    this.top = this.cursor = tree.calls[0];
    this.spots = tree.isChange ? [] : hotSpots(tree);
    const links = this.spots.slice(0, MOST_SPOTS).map(({ call, ms }) => {
      const link = button(`${percent(ms, tree.whole)} ${spotName(call)}`, () => this.zoom(call));
      return Object.assign(link, { className: "code", title: call.name });
    });
    byId("spots").replaceChildren(links.length ? "◆ Where the time goes:" : "", ...links);
    // Assigned, not added, so that each graph replaces the handlers of the one before.
    byId("reset").onclick = () => this.zoom(tree.calls[0]);
    this.place.onkeydown = (event) => this.press(event);
    this.place.onpointerleave = this.place.onblur = () => (this.tip.hidden = true);
  }

  /** @param {Matcher} matches */
  draw(matches) {
    this.matches = matches;
    this.width = this.place.clientWidth;
    const scale = this.width / (this.top.width || 1);
    /** @type {Map<Call, number>} Where each frame's next child starts. */
    const next = new Map();
    this.frames.clear();
    for (let above = this.top.parent; above; above = above.parent) {
      this.addFrame(above, 0, this.width).classList.add("above");
    }
    const isVisible = (/** @type {Call} */ call) => call === this.top || call.width * scale >= NARROWEST;
    for (const call of descend(this.top, isVisible).filter(isVisible)) {
      const left = (call.parent && next.get(call.parent)) ?? 0;
      if (call.parent) next.set(call.parent, left + call.width * scale);
      next.set(call, left);
      this.addFrame(call, left, call === this.top ? this.width : call.width * scale);
    }
    this.spots.forEach(({ call }) => this.frames.get(call)?.classList.add("spot"));

    const drawn = [...this.frames].sort(([a], [b]) => a.depth - b.depth);
    const fragment = new DocumentFragment();
    drawn.forEach(([, frame]) => fragment.append(frame));
    this.place.replaceChildren(fragment);
    this.place.style.setProperty("--rows", `${drawn[drawn.length - 1][0].depth + 1}`);
    this.place.classList.toggle("searching", Boolean(matches));
    byId("reset").hidden = !this.top.parent;
    this.tip.hidden = true;
    this.point(this.frames.has(this.cursor) ? this.cursor : this.top);
  }

  /**
   * @param {Call} call
   * @param {number} left
   * @param {number} width
   */
  addFrame(call, left, width) {
    const frame = element("div", `frame ${colorOf(this.tree, call)}`, this.label(call, width / CHARACTER - 2));
    Object.assign(frame, { id: `frame-${call.id}`, role: "treeitem", ariaLabel: call.name, ariaLevel: call.depth + 1 });
    // In shares of the graph, so that it still fits when the page is printed.
    const inShares = (/** @type {number} */ pixels) => `${(100 * pixels) / this.width}%`;
    frame.style.cssText = `left: ${inShares(left)}; width: ${inShares(width)}; --row: ${call.depth}`;
    frame.classList.toggle("match", Boolean(this.matches?.(call.name)));
    frame.onclick = () => this.zoom(call);
    frame.onpointermove = (event) => this.showTip(call, event.clientX, event.clientY);
    this.frames.set(call, frame);
    return frame;
  }

  /**
   * The longest of the ways to name a frame that fits.
   * @param {Call} call
   * @param {number} room In characters.
   */
  label(call, room) {
    if (room < 2) return "";
    const growth = call.total - call.totalBefore;
    const hasMoved = this.tree.isChange && colorOf(this.tree, call) !== "steady";
    const sign = hasMoved ? (growth > 0 ? "▲ " : "▼ ") : this.spots.some((spot) => spot.call === call) ? "◆ " : "";
    const figure = ` · ${hasMoved ? signed(growth) : number(call.total)} ms`;
    const short = call.parent ? shortName(call.name) : call.name;
    const labels = [call.name + figure, short + figure, short].map((label) => sign + label);
    return labels.find((label) => label.length <= room) ?? sign + short.slice(short.indexOf(".") + 1);
  }

  /** @param {Call} call */
  zoom(call) {
    this.top = this.cursor = call;
    this.draw(this.matches);
  }

  /** @param {Call} call */
  point(call) {
    this.frames.get(this.cursor)?.classList.remove("cursor");
    this.frames.get(call)?.classList.add("cursor");
    this.place.setAttribute("aria-activedescendant", `frame-${call.id}`);
    this.cursor = call;
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { cursor } = this;
    const row = [...this.frames.keys()].filter((call) => call.depth === cursor.depth);
    const moves = {
      ArrowUp: cursor.parent,
      ArrowDown: cursor.children.find((child) => this.frames.has(child)),
      ArrowLeft: row[row.indexOf(cursor) - 1],
      ArrowRight: row[row.indexOf(cursor) + 1],
    };
    if (event.key === "Enter") this.zoom(cursor);
    if (!(event.key in moves)) return;
    event.preventDefault();
    this.point(moves[/** @type {keyof typeof moves} */ (event.key)] ?? cursor);
    const frame = /** @type {HTMLElement} */ (this.frames.get(this.cursor));
    frame.scrollIntoView({ block: "nearest" });
    const { left, bottom } = frame.getBoundingClientRect();
    this.showTip(this.cursor, left, bottom - 8);
  }

  /**
   * @param {Call} call
   * @param {number} x
   * @param {number} y
   */
  showTip(call, x, y) {
    const { whole, isChange } = this.tree;
    const facts = isChange
      ? [`${number(call.totalBefore)} ms before, ${number(call.total)} ms after, in the mean request`]
      : [`Total ${share(call.total, whole)}`, call.isLeaf ? "" : `Self ${share(selfTime(call), whole)}`];
    const notes = [
      call.module,
      call.awaits > 1 && counted(call.awaits, "await"),
      call.unopened && "the service has more below this frame; ai-hotpath --full loads it",
    ];
    this.tip.replaceChildren(
      element("p", "", element("code", "", call.name)),
      element("p", "", facts.filter(Boolean).join(" · ")),
      element("p", "muted", notes.filter(Boolean).join(" · ")),
    );
    Object.assign(this.tip.style, { left: "0", top: "0" });
    this.tip.hidden = false;
    const { width, height } = this.tip.getBoundingClientRect();
    this.tip.style.left = `${Math.max(4, Math.min(x + 12, innerWidth - width - 20))}px`;
    this.tip.style.top = `${y + 16 + height > innerHeight ? y - height - 16 : y + 16}px`;
  }
}

/**
 * A frame of the framework's is named with the app's method that called it.
 * @param {Call} call
 */
function spotName(call) {
  let owner = call;
  while (owner.parent && owner.category !== "app") owner = owner.parent;
  return shortName(call.name) + (owner.parent && owner !== call ? ` in ${shortName(owner.name)}` : "");
}
