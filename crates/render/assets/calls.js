// The call tree, which starts open along the hot path.
import { bar, byId, element } from "./dom.js";
import { colorOf, descend, selfTime } from "./tree.js";
import { counted, number, percent, signed } from "./units.js";

/** Indentation starts again after this many levels, so that names stay on the page. */
const LEVELS = 24;

export class Calls {
  /** @type {Set<Call>} */
  hot = new Set();
  /** @type {Matcher} */
  matches = null;

  /** @param {Tree} tree */
  constructor(tree) {
    this.tree = tree;
    for (let call = tree.calls[0]; call; call = call.children[0]) this.hot.add(call);
    this.open = new Set(this.hot);
  }

  /** @param {Matcher} matches A new search opens the way to all that it finds. */
  draw(matches) {
    if (matches && matches !== this.matches) {
      const above = new Set();
      for (const call of this.tree.calls.toReversed()) {
        if (call.parent && (above.has(call) || matches(call.name))) above.add(call.parent);
      }
      above.forEach((call) => this.open.add(call));
    }
    this.matches = matches;
    const titles = this.tree.isChange ? ["Change ms", "Before ms", "After ms"] : ["Total ms", "Of wall", "Self ms"];
    const heads = titles.map((title, index) => element("th", index ? "number optional" : "number", title));
    const head = element(
      "tr",
      "",
      ...heads,
      element("th", "bars optional"),
      element("th", "", "Frame (the hot path is bold)"),
    );
    const body = element("tbody", "");
    descend(this.tree.calls[0], (call) => this.open.has(call)).forEach((call) => body.append(this.row(call)));
    byId("calls-view").replaceChildren(element("table", "", element("thead", "", head), body));
  }

  /** @param {Call} call */
  row(call) {
    const { tree } = this;
    const figures = tree.isChange
      ? [signed(call.total - call.totalBefore), number(call.totalBefore), number(call.total)]
      : [number(call.total), percent(call.total, tree.whole), call.isLeaf ? "" : number(selfTime(call))];
    const isOpen = this.open.has(call);
    const toggle = element("button", "", isOpen ? "▾" : "▸");
    Object.assign(toggle, {
      id: `call-${call.id}`,
      disabled: !call.children.length,
      ariaExpanded: isOpen,
      ariaLabel: call.name,
    });
    const notes = [call.awaits > 1 && counted(call.awaits, "await"), call.unopened && "more not loaded"];
    const skipped = call.depth - (call.depth % LEVELS);
    const name = element(
      "td",
      "call",
      element("span", "muted", skipped ? `+${skipped}` : ""),
      toggle,
      element("span", `swatch ${colorOf(tree, call)}`),
      element("code", "", call.name),
      element("span", "muted", ` ${notes.filter(Boolean).join(", ")}`),
    );
    name.title = call.name;
    name.style.setProperty("--level", `${call.depth % LEVELS}`);
    const cells = figures.map((figure, index) => element("td", index ? "number optional" : "number", figure));
    const length = element("td", "bars optional", bar([[colorOf(tree, call), call.width]], tree.calls[0].width));
    const row = element("tr", "", ...cells, length, name);
    row.classList.toggle("hot", this.hot.has(call));
    row.classList.toggle("match", Boolean(this.matches?.(call.name)));
    row.addEventListener("click", () => this.toggle(call));
    return row;
  }

  /** @param {Call} call Opening it also opens a run of only children. */
  toggle(call) {
    if (!this.open.delete(call))
      descend(call, (next) => next.children.length === 1).forEach((next) => this.open.add(next));
    this.draw(this.matches);
    byId(`call-${call.id}`).focus({ preventScroll: true });
  }
}
