import { box } from '../lib/box.js';
import { classes, h, redraw } from '../lib/dom.js';
import { clamp, oneLine, shortType, sum } from '../lib/format.js';
import { button, nullValue } from '../lib/widgets.js';
import { sortedBy } from './order.js';

/** @import { Box } from '../lib/box.js' */

// These are as in sql.css.
const rowHeight = 28, headHeight = 44, character = 7.6, padding = 26;
const widest = 64;

/** A result's table. It has elements only for the rows that are in sight. */
export class Table {
  /** The user's choice. @type {SortKey | null} */
  #key = null;
  /** The row that the arrow keys have come to. */
  #active = -1;
  /** The row that is shown in full. @type {Row | null} */
  #opened = null;
  #columns;
  /** In characters. They only grow, so that a live table does not jitter. */
  #widths;

  /** @param {Column[]} columns */
  constructor(columns) {
    this.#columns = columns;
    this.#widths = columns.map(({ name, type }) => Math.min(widest, Math.max(4, name.length + 2, 0.75 * shortType(type).length)));
  }

  /** @param {Row[]} held */
  view(held) {
    const rows = this.#key ? sortedBy(this.#columns, held, this.#key) : held;
    const props = { tabindex: 0, role: 'region', 'aria-label': 'Rows', onkeydown: (/** @type {KeyboardEvent} */ event) => this.#press(event, rows) };
    return h('div.rows', null, box('grid', props, (area) => this.#draw(area, rows)), this.#opened && this.#inspector(this.#opened));
  }

  /** @param {Box} area @param {Row[]} rows */
  #draw(area, rows) {
    const spare = 8, inSight = Math.ceil(area.height / rowHeight) + 2 * spare;
    const first = clamp(Math.floor(area.scrollTop / rowHeight) - spare, 0, Math.max(0, rows.length - inSight));
    const shown = rows.slice(first, first + inSight);
    for (const row of shown) row.forEach((text, i) => (this.#widths[i] = clamp(text?.length ?? 0, this.#widths[i], widest)));
    const widths = [Math.max(2, String(rows.length).length), ...this.#widths].map((n) => Math.ceil(n * character + padding));
    const gap = (/** @type {number} */ n) => h('tr.gap', { 'aria-hidden': true, style: { height: `${n * rowHeight}px` } });
    return h('table', { 'aria-rowcount': rows.length + 1, style: { 'min-width': `${sum(widths)}px` } },
      h('colgroup', null, widths.map((width) => h('col', { style: { width: `${width}px` } })), h('col')),
      h('thead', null, h('tr', null, h('td.index'), this.#columns.map((column, i) => this.#head(column, i)), h('td'))),
      h('tbody', null, gap(first), shown.map((row, i) => this.#row(row, first + i)), gap(rows.length - first - shown.length)));
  }

  /** @param {Column} column @param {number} i */
  #head({ name, type, class: kind }, i) {
    const key = this.#key?.column === i ? this.#key : null;
    const cycle = () => {
      this.#key = key?.descending ? null : { column: i, descending: Boolean(key), nullsFirst: false };
      redraw();
    };
    return h('th', { scope: 'col', class: kind, 'aria-sort': key && (key.descending ? 'descending' : 'ascending') },
      h('button', { type: 'button', onclick: cycle, title: `Sort by ${name}` }, h('span.name', null, name), h('span.type', null, shortType(type))));
  }

  /** @param {Row} row @param {number} index */
  #row(row, index) {
    const onclick = () => getSelection()?.isCollapsed && this.#open(row, index);
    return h('tr', { 'aria-rowindex': index + 2, class: classes({ active: index === this.#active }), onclick },
      h('td.index', null, index + 1),
      row.map((text, i) => h('td', { class: this.#columns[i].class }, text === null ? nullValue() : oneLine(text, 2 * widest))),
      h('td'));
  }

  /** @param {Row | null} row @param {number} index */
  #open(row, index) {
    this.#opened = row;
    this.#active = index;
    redraw();
  }

  /** @param {KeyboardEvent} event @param {Row[]} rows */
  #press(event, rows) {
    const area = /** @type {Box} */ (event.currentTarget);
    const move = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (event.key === 'Escape') this.#open(null, this.#active);
    if (move === undefined || event.target !== area || rows.length === 0) return;
    event.preventDefault();
    const index = clamp(this.#active + move, 0, rows.length - 1);
    this.#open(this.#opened || move === 0 ? rows[index] : null, index);
    area.scrollTop = clamp(area.scrollTop, (index + 1) * rowHeight + headHeight - area.height, index * rowHeight);
  }

  /** @param {Row} row */
  #inspector(row) {
    return h('aside.inspector', { 'aria-label': 'Row', tabindex: 0 },
      h('header', null, h('h3', null, `Row ${this.#active + 1}`), button('close', '', () => this.#open(null, -1), { class: 'quiet', 'aria-label': 'Close' })),
      h('dl', null, row.map((text, i) => [
        h('dt', null, this.#columns[i].name, ' ', h('span.muted', null, shortType(this.#columns[i].type))),
        h('dd', null, text ?? nullValue()),
      ])));
  }
}
