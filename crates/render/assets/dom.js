// Building the page. Text only ever becomes text nodes, so no name in a profile can become markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(string | Node)[]} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
export function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * @param {string} label
 * @param {() => void} press
 */
export function button(label, press) {
  const made = element("button", "", label);
  made.type = "button";
  made.addEventListener("click", press);
  return made;
}

/**
 * A bar of coloured parts, of which `longest` fills the cell.
 * @param {[className: string, ms: number][]} parts
 * @param {number} longest
 */
export function bar(parts, longest) {
  const drawn = element("div", "bar");
  const sum = parts.reduce((sum, [, ms]) => sum + ms, 0);
  for (const [className, ms] of parts.filter(([, ms]) => ms > sum / 100)) {
    drawn.appendChild(element("span", className)).style.width = `${(100 * ms) / longest}%`;
  }
  return drawn;
}
