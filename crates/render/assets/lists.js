// The lists at the top of the page: of requests, and of changes.
import { bar, byId, element } from "./dom.js";
import { Table } from "./table.js";
import { KINDS, KIND_NAMES, number } from "./units.js";

/**
 * @param {ProfileItem[]} profiles
 * @param {(item: Item) => void} choose
 */
export function profileList(profiles, choose) {
  const longest = profiles.reduce((most, item) => Math.max(most, item.wallMs), 0);
  /** @type {Column<ProfileItem>[]} */
  const when = profiles.some((item) => item.spread)
    ? [
        { title: "Requests", kind: "number optional", cell: (item) => `${item.count}`, key: (item) => item.count },
        percentileColumn("p50 ms", 0),
        percentileColumn("p95 ms", 1),
      ]
    : [{ title: "Start (UTC)", kind: "time", cell: (item) => item.time ?? "-", key: (item) => item.time ?? "" }];
  /** @type {Column<ProfileItem>[]} */
  const columns = [
    operationColumn(),
    ...when,
    { title: "Wall ms", kind: "number", cell: (item) => number(item.wallMs), key: (item) => item.wallMs },
    {
      title: "CPU, await, blocked",
      kind: "bars",
      cell: (item) => kindsBar(item, longest),
      key: (item) => item.kinds[0] ?? 0,
    },
    culpritColumn(),
    {
      title: "Findings",
      kind: "findings optional",
      cell: (item) => [...new Set(item.findings.map(([rule]) => rule))].map(ruleTag),
      key: (item) => item.findings[0]?.[0] ?? "~",
    },
  ];
  const table = new Table(byId("profiles"), columns, choose);
  table.sortBy("Wall ms");
  return table;
}

/**
 * @param {(item: Item) => void} choose
 */
export function changeList(choose) {
  /** @type {(title: string, side: 0 | 1) => Column<ChangeItem>} */
  const median = (title, side) => ({
    title,
    kind: "number optional",
    cell: (item) => number(item.medians[side]),
    key: (item) => item.medians[side] ?? -1,
  });
  const ratio = (/** @type {ChangeItem} */ { medians: [before, after] }) => (before && after ? after / before : 1);
  /** @type {Column<ChangeItem>[]} */
  const columns = [
    { title: "Verdict", kind: "outcome", cell: outcomeTag, key: (item) => item.outcome },
    operationColumn(),
    median("Before ms", 0),
    median("After ms", 1),
    { title: "Change", kind: "number", cell: (item) => item.growth ?? "-", key: ratio },
    { title: "Requests", kind: "time", cell: (item) => item.counts.join(" → "), key: (item) => item.counts[1] },
    culpritColumn(),
  ];
  return new Table(byId("changes"), columns, choose);
}

/** @param {string} rule */
export function ruleTag(rule) {
  return element("span", "tag rule", rule.replaceAll("_", " "));
}

/** @param {ChangeItem} item */
export function outcomeTag({ outcome }) {
  const arrow = { slower: "▲ ", faster: "▼ " }[outcome];
  return element("span", `tag ${arrow ? outcome : "rule"}`, (arrow ?? "") + outcome);
}

/**
 * @param {string} title
 * @param {0 | 1} index
 * @returns {Column<ProfileItem>}
 */
function percentileColumn(title, index) {
  return {
    title,
    kind: "number optional",
    cell: (item) => number(item.spread?.[index]),
    key: (item) => item.spread?.[index] ?? -1,
  };
}

/** @returns {Column<Item>} */
function operationColumn() {
  const cell = (/** @type {Item} */ { title, warning }) => [
    title,
    element("span", "warning muted", warning ? " partial" : ""),
  ];
  return { title: "Operation", kind: "", cell, key: (item) => item.title };
}

/** @returns {Column<Item>} */
function culpritColumn() {
  return {
    title: "Culprit",
    kind: "wide",
    cell: (item) => element("code", "", item.culprit ?? "-"),
    key: (item) => item.culprit ?? "~",
  };
}

/**
 * As long as the wall time, and parted like the request's time, which threads side by side can make longer.
 * @param {ProfileItem} item
 * @param {number} longest
 */
function kindsBar({ kinds, wallMs }, longest) {
  const sum = kinds.reduce((/** @type {number} */ sum, ms) => sum + (ms ?? 0), 0);
  const scale = sum > wallMs ? wallMs / sum : 1;
  const parts = KINDS.map((kind, index) => /** @type {[string, number]} */ ([kind, (kinds[index] ?? 0) * scale]));
  const drawn = bar([...parts, ["framework", Math.max(0, wallMs - sum)]], longest);
  drawn.role = "img";
  drawn.title = KIND_NAMES.map((name, index) => `${name} ${number(kinds[index])} ms`).join(", ");
  return drawn;
}
