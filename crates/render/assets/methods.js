// The table of methods, by self and total time.
import { bar, byId, element } from "./dom.js";
import { Table } from "./table.js";
import { colorOf, selfTime } from "./tree.js";
import { number, percent, signed } from "./units.js";

/**
 * @typedef {Pick<Call, "name" | "category" | "own" | "total" | "ownBefore" | "totalBefore">
 *   & { kinds: Map<string, number> }} Method
 */

export class Methods {
  /**
   * @param {Tree} tree
   * @param {(name: string) => void} choose
   */
  constructor(tree, choose) {
    this.methods = sumByMethod(tree);
    const longest = this.methods.reduce((most, method) => Math.max(most, method.own), 0);
    /** @type {(title: string, kind: string, key: (method: Method) => number, spell?: (ms: number) => string) => Column<Method>} */
    const figure = (title, kind, key, spell = number) => ({ title, kind, key, cell: (method) => spell(key(method)) });
    const ofWall = (/** @type {number} */ ms) => percent(ms, tree.whole);
    /** @type {Column<Method>[]} */
    const columns = tree.isChange
      ? [
          figure("Self change", "number", (method) => method.own - method.ownBefore, signed),
          figure("Self before", "number optional", (method) => method.ownBefore),
          figure("Self after", "number optional", (method) => method.own),
          figure("Total change", "number", (method) => method.total - method.totalBefore, signed),
        ]
      : [
          figure("Self ms", "number", (method) => method.own),
          figure("Self", "number optional", (method) => method.own, ofWall),
          figure("Total ms", "number", (method) => method.total),
          figure("Total", "number optional", (method) => method.total, ofWall),
          {
            title: "Self by kind",
            kind: "bars optional",
            cell: (method) => bar([...method.kinds], longest),
            key: (method) => method.own,
          },
        ];
    const name = (/** @type {Method} */ method) => [
      element("span", `swatch ${colorOf(tree, method)}`),
      element("code", "", method.name),
    ];
    columns.push({ title: "Method", kind: "", cell: name, key: (method) => method.name });
    this.table = new Table(byId("methods-view"), columns, (method) => choose(method.name));
    this.table.sortBy(columns[0].title);
  }

  /** @param {Matcher} matches */
  draw(matches) {
    this.table.show(this.methods.filter((method) => matches?.(method.name) ?? true));
  }
}

/**
 * A method that is on a stack more than once counts once in its total.
 * @param {Tree} tree
 */
function sumByMethod({ calls }) {
  /** @type {Map<string, Method>} */
  const methods = new Map();
  /** @type {Map<string, Call>} The outermost call of each method, on the stack that it was last seen in. */
  const outermost = new Map();
  /** @type {Call[]} */
  const stack = [];
  for (const call of calls.filter((call) => !call.isLeaf)) {
    stack.length = call.depth;
    stack.push(call);
    const { name, category } = call;
    const [own, ownBefore] = [selfTime(call), selfTime(call, "ownBefore")];
    if (!call.parent && !own && !ownBefore) continue;
    const method = methods.get(name) ?? {
      name,
      category,
      own: 0,
      total: 0,
      ownBefore: 0,
      totalBefore: 0,
      kinds: new Map(),
    };
    methods.set(name, method);
    method.own += own;
    method.ownBefore += ownBefore;
    for (const part of [...call.children.filter((child) => child.isLeaf), call]) {
      const kind = part.isLeaf ? part.category : "framework";
      method.kinds.set(kind, (method.kinds.get(kind) ?? 0) + part.own);
    }
    const above = outermost.get(name);
    if (above && stack[above.depth] === above) continue;
    outermost.set(name, call);
    method.total += call.total;
    method.totalBefore += call.totalBefore;
  }
  return [...methods.values()].sort((a, b) => b.total - a.total);
}
