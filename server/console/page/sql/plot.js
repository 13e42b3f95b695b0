// Turns a result into a chart. Each row is one point or bar: adding up is for SQL.

import { barChart } from '../chart/bars.js';
import { legend, lineChart } from '../chart/line.js';
import { h } from '../lib/dom.js';
import { exact, sum } from '../lib/format.js';
import { nothing, segments, select } from '../lib/widgets.js';
import { sizeOf } from './order.js';

/** @import { Point } from '../chart/line.js' */
/** @typedef {{kind: 'lines' | 'bars', x: number, y: number, by: number}} Plot The numbers are those of columns, or -1. */

const mostSeries = 8, mostBars = 100;

/** Returns the first column of numbers that seems to be an amount, rather than a name or a place. @param {Column[]} columns */
export function measureOf(columns) {
  const isLabel = /(^|_)(id|key|place|rank|rn|row_number|partition|worker|year|month|day|hour)$/i;
  const amount = columns.findIndex((column) => column.class === 'number' && !isLabel.test(column.name));
  return amount >= 0 ? amount : columns.findLastIndex((column) => column.class === 'number');
}

/** Chooses lines if there is a time, and otherwise bars if there is a name. @param {Column[]} columns @param {Row[]} rows @returns {Plot} */
export function plotFor(columns, rows) {
  const distinct = (/** @type {number} */ i) => new Set(rows.slice(0, 1000).map((row) => row[i])).size;
  const indexes = (/** @type {Column['class']} */ wanted) => columns.flatMap((column, i) => (column.class === wanted ? [i] : []));
  const [time] = indexes('time'), names = indexes('text'), numbers = indexes('number');
  if (time !== undefined) return { kind: 'lines', x: time, y: measureOf(columns), by: names.sort((a, b) => distinct(a) - distinct(b))[0] ?? -1 };
  if (names.length) return { kind: 'bars', x: names[0], y: measureOf(columns), by: -1 };
  const [x = -1, ...others] = numbers, y = others[measureOf(others.map((i) => columns[i]))] ?? x;
  return { kind: others.length && rows.length > 20 ? 'lines' : 'bars', x, y, by: -1 };
}

/** @param {Column} column */
const isAxis = (column) => column.class === 'time' || column.class === 'number';

/** @param {Column[]} columns @param {Plot} plot @param {(plot: Plot) => void} change */
export function plotControls(columns, plot, change) {
  /** @param {string} label @param {'x' | 'y' | 'by'} part @param {(column: Column) => boolean} fits */
  const choice = (label, part, fits) => {
    /** @type {[string, string][]} */
    const options = columns.flatMap((column, i) => (fits(column) ? [[String(i), column.name]] : []));
    return select(label, part === 'by' ? [['-1', 'none'], ...options] : options, String(plot[part]), (i) => change({ ...plot, [part]: Number(i) }));
  };
  const isLines = plot.kind === 'lines';
  const setKind = (/** @type {Plot['kind']} */ kind) =>
    change({ ...plot, kind, x: kind === 'lines' && !isAxis(columns[plot.x]) ? columns.findIndex(isAxis) : plot.x });
  return plot.y >= 0 && h('div.plot-controls', null,
    segments('Kind of chart', [['lines', 'Lines'], ['bars', 'Bars']], plot.kind, setKind),
    choice(isLines ? 'X' : 'Label', 'x', isLines ? isAxis : () => true),
    choice(isLines ? 'Y' : 'Value', 'y', (column) => column.class === 'number'),
    isLines && choice('Series', 'by', () => true));
}

/** @param {Heading} heading @param {Row[]} rows @param {Plot} plot */
export function plotView({ columns, order }, rows, plot) {
  if (plot.y < 0) return nothing('A chart needs a column of numbers.');
  const isFinite = (/** @type {Row} */ row, /** @type {number} */ i) => row[i] !== null && Math.abs(sizeOf(columns[i], row[i])) < 1e300;
  const usable = rows.filter((row) => isFinite(row, plot.y) && (plot.kind === 'bars' || isFinite(row, plot.x)));
  if (usable.length === 0) return nothing('No row has a value to draw.');
  const { title, key, chart, cut } = plot.kind === 'bars' ? bars(columns, usable, plot, order.length > 0) : lines(columns, usable, plot);
  const notes = [cut, usable.length < rows.length && `${exact(rows.length - usable.length)} without a finite value left out`].filter(Boolean);
  return h('figure.plot', null, h('figcaption', null, h('strong', null, title), h('span.muted', null, notes.join('; ')), key), chart);
}

/** @param {Column[]} columns @param {Row[]} rows @param {Plot} plot @param {boolean} isOrdered */
function bars(columns, rows, { x, y }, isOrdered) {
  const all = rows.map((row) => ({ name: row[x], value: Number(row[y]), text: String(row[y]) }));
  if (!isOrdered) all.sort((a, b) => b.value - a.value);
  const title = x === y ? columns[y].name : `${columns[y].name} by ${columns[x].name}`;
  const cut = all.length > mostBars && `the ${isOrdered ? 'first' : 'largest'} ${mostBars} of ${exact(all.length)} rows`;
  return { title, key: null, chart: barChart(title, all.slice(0, mostBars)), cut };
}

/** @param {Column[]} columns @param {Row[]} rows @param {Plot} plot */
function lines(columns, rows, { x, y, by }) {
  /** @type {Map<string | null, Point[]>} */
  const groups = new Map();
  for (const row of rows) {
    const name = by < 0 ? columns[y].name : row[by], points = groups.get(name) ?? [];
    points.push({ x: sizeOf(columns[x], row[x]), y: Number(row[y]), heading: String(row[x]), text: String(row[y]) });
    groups.set(name, points);
  }
  // Colors go by name, so that they stay as lines overtake each other.
  const series = [...groups]
    .map(([name, points]) => ({ name: name ?? 'NULL', points, weight: sum(points.map((point) => Math.abs(Number(point.y)))) }))
    .sort((a, b) => b.weight - a.weight).slice(0, mostSeries)
    .sort((a, b) => a.name.localeCompare(b.name, 'en', { numeric: true }))
    .map(({ name, points }, color) => ({ name, color, fill: groups.size === 1, points: points.sort((a, b) => a.x - b.x) }));
  const isNumeric = columns[x].class === 'number', title = `${columns[y].name} over ${columns[x].name}${isNumeric ? '' : ' (UTC)'}`;
  const cut = groups.size > mostSeries && `the largest ${mostSeries} of ${exact(groups.size)} series`;
  return { title, key: by >= 0 && legend(series), chart: lineChart({ label: title, series, isNumeric }), cut };
}
