// What is slow and why, in words, above the views.
import { byId, element } from "./dom.js";
import { outcomeTag, ruleTag } from "./lists.js";
import { KINDS, KIND_NAMES, share, signed } from "./units.js";

const MOST_METHODS = 5;

/**
 * @param {Report} report
 * @param {Item} item
 */
export function drawHeading(report, item) {
  const isProfile = "wallMs" in item;
  const figures = isProfile ? [element("span", "", item.length), kindTags(item)] : [outcomeTag(item)];
  const points = isProfile
    ? item.findings.map(([rule, evidence, advice]) =>
        element("li", "", ruleTag(rule), `${evidence}. `, withCode(report.advice[advice])),
      )
    : item.methods.slice(0, MOST_METHODS).map(([name, growthMs, kind, novelty]) => {
        const remarks = [kind, novelty].filter(Boolean).join(", ");
        const growth = element("span", "tag rule", `${signed(growthMs)} ms`);
        return element("li", "", growth, element("code", "", name), element("span", "muted", ` ${remarks}`));
      });
  byId("heading").replaceChildren(
    element("div", "title", element("h2", "", item.title), ...figures),
    element("p", "muted", item.origin.join(" · ")),
    element("p", "warning", item.warning ?? ""),
    element("div", "verdict", element("p", "", ...withCulpritMarked(item)), element("ul", "", ...points)),
  );
}

/** @param {ProfileItem} item */
function kindTags({ kinds, wallMs }) {
  const tags = KINDS.flatMap((kind, index) => {
    const ms = kinds[index];
    return ms ? [element("span", `tag ${kind}`, `${KIND_NAMES[index]} ${share(ms, wallMs)}`), " "] : [];
  });
  return element("span", "kinds", ...tags);
}

/** @param {Item} item */
function withCulpritMarked({ verdict, culprit }) {
  const at = culprit ? verdict.indexOf(` ${culprit}`) + 1 : 0;
  if (!culprit || !at) return [verdict];
  return [verdict.slice(0, at), element("code", "", culprit), verdict.slice(at + culprit.length)];
}

/** @param {string} advice It has commands between backticks. */
function withCode(advice) {
  return element(
    "span",
    "muted",
    ...advice.split("`").map((part, index) => (index % 2 ? element("code", "", part) : part)),
  );
}
