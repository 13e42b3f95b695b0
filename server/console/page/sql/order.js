// Values are PostgreSQL's text. They become numbers only to be sorted or plotted.

const timestamp = /^(\d+)-(\d\d)-(\d\d)(?: (\d\d):(\d\d):([\d.]+))?(?:([-+])(\d\d)(?::(\d\d))?(?::(\d\d))?)?( BC)?$/;

/** Returns milliseconds since 1970. A time without a zone is taken for UTC. @param {string} text */
function timeOf(text) {
  const match = timestamp.exec(text);
  if (!match) return Infinity;
  const [, year, month, day, hours, minutes, seconds, , ...zone] = match.map((part) => Number(part ?? 0));
  const offset = (match[7] === '-' ? -1 : 1) * (3600 * zone[0] + 60 * zone[1] + zone[2]);
  const midnight = new Date(0).setUTCFullYear(match[11] ? 1 - year : year, month - 1, day);
  return Number.isNaN(midnight) ? Infinity : midnight + 1000 * (3600 * hours + 60 * minutes + seconds - offset);
}

/** Returns seconds, with months of 30 days as PostgreSQL compares them. @param {string} text */
function lengthOf(text) {
  const part = (/** @type {string} */ unit) => Number(new RegExp(`([-+]?\\d+) ${unit}`).exec(text)?.[1] ?? 0);
  const [, sign, hours = 0, minutes = 0, seconds = 0] = /(-?)(\d+):(\d\d):([\d.]+)/.exec(text) ?? [];
  const time = (sign ? -1 : 1) * (3600 * Number(hours) + 60 * Number(minutes) + Number(seconds));
  return 86400 * (360 * part('year') + 30 * part('mon') + part('day')) + time;
}

/** Returns 0 for the classes whose text is in their order. @param {Column} column @param {string | null} text */
export function sizeOf(column, text) {
  if (text === null || column.class === 'text') return 0;
  if (column.class === 'number') return text === 'NaN' ? Infinity : Number(text);
  return column.class === 'time' ? timeOf(text) : lengthOf(text);
}

/** Goes by code points, as the engine does, whereas < goes by UTF-16. @param {string} x @param {string} y */
function textOrder(x, y) {
  let i = 0;
  while (i < x.length && x.charCodeAt(i) === y.charCodeAt(i)) i++;
  return (x.codePointAt(i) ?? -1) - (y.codePointAt(i) ?? -1);
}

/** @typedef {{row: Row, sizes: number[]}} Sortable */

/** @param {Column[]} columns @param {Row} row @returns {Sortable} */
export const sortable = (columns, row) => ({ row, sizes: row.map((text, i) => sizeOf(columns[i], text)) });

/** @param {Column[]} columns @param {SortKey[]} keys @returns {(a: Sortable, b: Sortable) => number} */
export function comparing(columns, keys) {
  return (a, b) => {
    for (const { column, descending, nullsFirst } of keys) {
      const x = a.row[column], y = b.row[column], size = a.sizes[column];
      if (x === y) continue;
      if (x === null || y === null) return (x === null) === nullsFirst ? -1 : 1;
      let order;
      if (size !== b.sizes[column]) {
        order = size < b.sizes[column] ? -1 : 1;
      } else if (columns[column].class === 'number' && Number.isFinite(size)) {
        order = (x.length - y.length || textOrder(x, y)) * (size < 0 ? -1 : 1); // they differ in digits that a float does not hold
      } else {
        order = textOrder(x, y);
      }
      return descending ? -order : order;
    }
    return 0;
  };
}

/** @param {Column[]} columns @param {Row[]} rows @param {SortKey} key */
export const sortedBy = (columns, rows, key) => rows.map((row) => sortable(columns, row)).sort(comparing(columns, [key])).map(({ row }) => row);
