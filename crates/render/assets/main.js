// What is chosen, and the controls that change it.
import { Calls } from "./calls.js";
import { byId, element, inputById } from "./dom.js";
import { Flame } from "./flame.js";
import { drawHeading } from "./heading.js";
import { changeList, profileList } from "./lists.js";
import { Methods } from "./methods.js";
import { buildTree, matchedTime } from "./tree.js";
import { counted, share } from "./units.js";

const VIEWS = /** @type {const} */ (["flame", "calls", "methods"]);
const MOST_SOURCES = 3;

/** @type {Report} */
const report = JSON.parse(byId("report").textContent ?? "");
const items = [...report.changes, ...report.profiles];
const [narrow, search, fold] = ["narrow", "search", "fold"].map(inputById);
const [changes, profiles] = [changeList(choose), profileList(report.profiles, choose)];

/** @type {{ item: Item, tree: Tree, flame: Flame, calls: Calls, methods: Methods } | null} */
let chosen = null;
/** @type {(typeof VIEWS)[number]} */
let view = "flame";
/** @type {Matcher} */
let matcher = null;

/** @param {Item} item */
function choose(item) {
  const tree = buildTree(report, item, fold.checked);
  chosen = { item, tree, flame: new Flame(tree), calls: new Calls(tree), methods: new Methods(tree, findInFlame) };
  changes.mark("outcome" in item ? item : null);
  profiles.mark("wallMs" in item ? item : null);
  byId("detail").hidden = false;
  byId("kinds-legend").hidden = tree.isChange;
  byId("change-legend").hidden = !tree.isChange;
  drawHeading(report, item);
  showView(view);
}

/** @param {typeof view} wanted */
function showView(wanted) {
  view = wanted;
  for (const name of VIEWS) {
    byId(`${name}-tab`).ariaSelected = `${name === view}`;
    byId(`${name}-view`).hidden = name !== view;
  }
  if (!chosen) return;
  chosen[view].draw(matcher);
  const ms = matcher && matchedTime(chosen.tree, matcher);
  byId("matched").textContent = ms === null ? "" : ms ? `Matches ${share(ms, chosen.tree.whole)}` : missing();
}

function missing() {
  return fold.checked ? "No match, unless among the folded frames" : "No match";
}

/** @param {string} name */
function findInFlame(name) {
  search.value = name;
  matcher = (other) => other === name;
  showView("flame");
}

function filterLists() {
  const words = narrow.value.toLowerCase().split(/\s+/);
  const isWanted = (/** @type {Item} */ item) => {
    const labels = "wallMs" in item ? item.findings.map(([rule]) => rule) : [item.outcome];
    const text = [item.title, item.culprit, item.warning, ...labels, ...item.origin].join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  };
  changes.show(narrow.value ? report.changes.filter(isWanted) : report.changes);
  profiles.show(narrow.value ? report.profiles.filter(isWanted) : report.profiles);
}

/** @param {number} by */
function step(by) {
  const listed = [...changes.rows, ...profiles.rows];
  const next = listed[listed.findIndex((item) => item === chosen?.item) + by];
  if (next) choose(next);
}

function drawHeader() {
  const slower = report.changes.filter((change) => change.outcome === "slower").length;
  const requests = report.profiles.reduce((sum, profile) => sum + profile.count, 0);
  const headline = [
    report.changes.length && `${slower || "None"} of ${counted(report.changes.length, "operation")} became slower`,
    requests && counted(requests, "request"),
    !requests && report.profiles.length && counted(report.profiles.length, "profile"),
  ];
  byId("headline").textContent = headline.filter(Boolean).join(", and ") || "aiprof report";
  document.title = `${byId("headline").textContent} · aiprof`;

  const partial = report.profiles.filter((profile) => profile.warning).length;
  const more = report.sources.length - MOST_SOURCES;
  const sources = [...report.sources.slice(0, MOST_SOURCES), ...(more > 0 ? [`and ${more} more`] : [])];
  const warnings = [
    partial && `${partial} partial`,
    report.cut && "only the ten slowest; --all gives the rest",
    report.filters,
  ];
  const marked = warnings.flatMap((text) => (text ? [" · ", element("span", "warning", text)] : []));
  byId("sources").append(sources.join(", "), ...marked);
}

/** @type {Record<string, () => void>} */
const KEYS = {
  j: () => step(1),
  k: () => step(-1),
  f: () => fold.click(),
  "/": () => search.focus(),
  Escape: () => byId("reset").click(),
  ...Object.fromEntries(VIEWS.map((name, index) => [index + 1, () => showView(name)])),
};

document.addEventListener("keydown", (event) => {
  const isTyping = event.target === search || event.target === narrow;
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(KEYS, event.key)) return;
  event.preventDefault();
  KEYS[event.key]();
});
search.addEventListener("input", () => {
  const text = search.value.trim().toLowerCase();
  matcher = text ? (name) => name.toLowerCase().includes(text) : null;
  showView(view);
});
narrow.addEventListener("input", filterLists);
fold.addEventListener("change", () => chosen && choose(chosen.item));
VIEWS.forEach((name) => byId(`${name}-tab`).addEventListener("click", () => showView(name)));
addEventListener("resize", () => view === "flame" && showView(view));
byId("theme").addEventListener("click", () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
});

drawHeader();
fold.checked = !report.framework;
narrow.hidden = items.length < 2;
byId("changes").hidden = !report.changes.length;
byId("profiles").hidden = !report.profiles.length;
byId("others").hidden = !report.others;
byId("others").textContent = report.others;
filterLists();
step(1);
