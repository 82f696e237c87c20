// A sortable table that draws rows only as they are scrolled to, so that its length costs nothing.
import { button, element } from "./dom.js";

const BATCH = 100;

/** @template Row */
export class Table {
  /** @type {Row[]} */
  rows = [];
  body = element("tbody", "");
  /** @type {Row | null} */
  current = null;

  /**
   * @param {HTMLElement} place
   * @param {Column<Row>[]} columns
   * @param {(row: Row) => void} choose
   */
  constructor(place, columns, choose) {
    this.columns = columns;
    this.choose = choose;
    this.place = place;
    this.heads = columns.map((column) =>
      element(
        "th",
        column.kind,
        button(column.title, () => this.sortBy(column.title)),
      ),
    );
    place.replaceChildren(element("table", "", element("thead", "", element("tr", "", ...this.heads)), this.body));
    this.end = new IntersectionObserver((seen) => {
      if (seen.some((last) => last.isIntersecting)) this.draw(this.body.rows.length + BATCH);
    });
  }

  /**
   * Numbers start with the largest and names with the first. Sorting by the same column again turns the order.
   * @param {string} title
   */
  sortBy(title) {
    const index = this.columns.findIndex((column) => column.title === title);
    const { key, kind } = this.columns[index];
    const was = this.heads[index].ariaSort;
    const descending = was ? was === "ascending" : /number|bars/.test(kind);
    this.heads.forEach((head) => (head.ariaSort = null));
    this.heads[index].ariaSort = descending ? "descending" : "ascending";
    this.order = (/** @type {Row} */ a, /** @type {Row} */ b) =>
      (descending ? -1 : 1) * (Number(key(a) > key(b)) - Number(key(a) < key(b)));
    this.show(this.rows);
  }

  /** @param {Row[]} rows */
  show(rows) {
    this.rows = this.order ? rows.toSorted(this.order) : rows;
    this.body.replaceChildren();
    this.place.scrollTop = 0;
    this.draw(BATCH);
  }

  /**
   * Marks a row as the chosen one, and scrolls the table to it, but not the page.
   * @param {Row | null} row
   */
  mark(row) {
    this.current = row;
    const index = row ? this.rows.indexOf(row) : -1;
    this.body.querySelector("[aria-current]")?.removeAttribute("aria-current");
    if (index < 0) return;
    this.draw(index + 1);
    const line = this.body.rows[index];
    line.ariaCurrent = "true";
    const lowest = line.offsetTop - this.heads[0].offsetHeight;
    const highest = line.offsetTop + line.offsetHeight - this.place.clientHeight;
    this.place.scrollTop = Math.min(lowest, Math.max(highest, this.place.scrollTop));
  }

  /** @param {number} count */
  draw(count) {
    for (const row of this.rows.slice(this.body.rows.length, count)) {
      const cells = this.columns.map(({ kind, cell }) => element("td", kind, ...[cell(row)].flat()));
      cells.forEach((cell) => (cell.title = cell.textContent ?? ""));
      const line = this.body.appendChild(element("tr", "", ...cells));
      if (row === this.current) line.ariaCurrent = "true";
      line.tabIndex = line.sectionRowIndex ? -1 : 0;
      line.addEventListener("click", () => this.choose(row));
      line.addEventListener("keydown", (event) => this.press(event, line, row));
    }
    this.end.disconnect();
    if (this.body.lastElementChild) this.end.observe(this.body.lastElementChild);
  }

  /**
   * @param {KeyboardEvent} event
   * @param {HTMLElement} line
   * @param {Row} row
   */
  press(event, line, row) {
    if (event.key === "Enter") this.choose(row);
    const next = { ArrowDown: line.nextElementSibling, ArrowUp: line.previousElementSibling }[event.key];
    if (!(next instanceof HTMLElement)) return;
    event.preventDefault();
    next.focus();
  }
}
