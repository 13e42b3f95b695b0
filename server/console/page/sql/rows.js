// The rows of a result as changes add up, in bounded memory.

import { comparing, sortable } from './order.js';

/** @import { Sortable } from './order.js' */

/**
 * @typedef {object} Rows
 * @property {(row: Row) => void} insert
 * @property {(row: Row) => void} [delete]
 * @property {() => Row[]} held Returns those to show, in their order.
 * @property {number} total Also counts those that are not held.
 * @property {'first' | 'latest'} keeps
 */

const mostRows = 10_000, mostCharacters = 16 << 20;

/** @param {Row} row */
const lengthOf = (row) => row.reduce((total, text) => total + 8 + (text?.length ?? 0), 0);

/** Returns how many of some items are within the limits. @template T @param {T[]} items @param {(item: T) => Row} rowOf */
function fitting(items, rowOf) {
  let characters = 0;
  const end = items.findIndex((item, i) => i >= mostRows || (characters += lengthOf(rowOf(item))) > mostCharacters);
  return end < 0 ? items.length : Math.max(1, end);
}

/** @param {Heading} heading @returns {Rows} */
export function rowsFor({ live, appendOnly, order, columns }) {
  if (!live) return new FixedRows();
  return appendOnly && order.length === 0 ? new LatestRows() : new SortedRows(columns, order);
}

/** The server bounds these. @implements {Rows} */
class FixedRows {
  keeps = /** @type {const} */ ('first');
  total = 0;
  /** @type {Row[]} */
  #rows = [];

  /** @param {Row} row */
  insert(row) {
    this.total = this.#rows.push(row);
  }

  held() {
    return [...this.#rows];
  }
}

/** Rows that are only added, the latest first. @implements {Rows} */
class LatestRows {
  keeps = /** @type {const} */ ('latest');
  total = 0;
  /** @type {Row[]} */
  #rows = [];
  #added = 0;

  /** @param {Row} row */
  insert(row) {
    this.total++;
    if (this.#rows.push(row) > 2 * mostRows || (this.#added += lengthOf(row)) > mostCharacters) this.held();
  }

  held() {
    const latest = this.#rows.toReversed();
    latest.length = fitting(latest, (row) => row);
    this.#rows = latest.toReversed();
    this.#added = 0;
    return latest;
  }
}

/**
 * Rows in the order of ORDER BY, and then of their columns. Once some have been let go, a row that sorts
 * after the first of those is only counted. So what is held is always the true start of the answer.
 * @implements {Rows}
 */
class SortedRows {
  keeps = /** @type {const} */ ('first');
  total = 0;
  /** @typedef {Sortable & {id: string, copies: number}} Entry */
  /** @type {Map<string, Entry>} */
  #byID = new Map();
  /** These are sorted but for the latest, and some have no copies left. @type {Entry[]} */
  #entries = [];
  #added = 0;
  /** The first row that was let go, and how many are from there on. @type {Entry | undefined} */
  #boundary;
  #beyond = 0;
  #columns;
  #compare;

  /** @param {Column[]} columns @param {SortKey[]} order */
  constructor(columns, order) {
    this.#columns = columns;
    this.#compare = comparing(columns, [...order, ...columns.map((_, column) => ({ column, descending: false, nullsFirst: false }))]);
  }

  /** @param {Row} row */
  insert(row) {
    const id = JSON.stringify(row), known = this.#byID.get(id);
    const entry = known ?? { ...sortable(this.#columns, row), id, copies: 0 };
    this.total++;
    entry.copies++;
    if (known) return;
    if (this.#beyond > 0 && this.#boundary && this.#compare(entry, this.#boundary) >= 0) {
      this.#beyond++;
      return;
    }
    this.#byID.set(id, entry);
    if (this.#entries.push(entry) > 2 * mostRows || (this.#added += id.length) > mostCharacters) this.#trim();
  }

  /** @param {Row} row */
  delete(row) {
    const entry = this.#byID.get(JSON.stringify(row));
    this.total--;
    if (!entry) this.#beyond--;
    else if (--entry.copies === 0) this.#byID.delete(entry.id);
  }

  held() {
    this.#trim();
    const rows = [];
    for (const { row, copies } of this.#entries) {
      for (let i = 0; i < copies && rows.length < mostRows; i++) rows.push(row);
    }
    return rows;
  }

  #trim() {
    this.#entries = this.#entries.filter((entry) => entry.copies > 0).sort(this.#compare);
    this.#added = 0;
    const dropped = this.#entries.splice(fitting(this.#entries, (entry) => entry.row));
    this.#boundary = dropped[0] ?? this.#boundary;
    for (const { id, copies } of dropped) {
      this.#byID.delete(id);
      this.#beyond += copies;
    }
  }
}
