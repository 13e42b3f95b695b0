import { box } from '../lib/box.js';
import { h } from '../lib/dom.js';
import { clamp, dateTime, oneLine } from '../lib/format.js';
import { extent, linearScale, logScale, timeScale } from './scale.js';

/** @import { Box } from '../lib/box.js' */

/** @typedef {{x: number, y: number | null, text?: string, heading?: string}} Point A null breaks the line. The texts are for its tooltip. */
/** @typedef {{name: string, color: number, points: Point[], fill?: boolean}} Series Its points are in the order of x. */
/**
 * @typedef {object} LineChart
 * @property {string} label For those who cannot see it.
 * @property {Series[]} series
 * @property {(y: number) => string} [format]
 * @property {boolean} [isLogarithmic]
 * @property {boolean} [isWhole] Whether y has no fractions.
 * @property {boolean} [isNumeric] Whether x is no time.
 * @property {number[]} [range] That of x, by default that of the points.
 * @property {{y: number, label: string}} [limit]
 */

/** @param {{name: string, color: number}[]} series */
export const legend = (series) =>
  h('ul.legend', null, series.map(({ name, color }) => h('li', { class: `color-${color}` }, h('span.swatch'), oneLine(name, 32))));

/** @param {LineChart} chart */
export const lineChart = (chart) => box('chart', { role: 'img', 'aria-label': chart.label }, (area) => draw(chart, area));

/** @param {LineChart} chart @param {Box} area */
function frameOf({ series, format, isLogarithmic, isWhole, isNumeric, range, limit }, { width, height }) {
  const points = series.flatMap((s) => s.points);
  const values = [...points.flatMap((p) => p.y ?? []), ...(limit ? [limit.y] : [])];
  const top = 10, bottom = height - 22, right = width - 10;
  const [least, most] = extent(isLogarithmic ? values.filter((y) => y > 0) : [0, ...values]);
  const yScale = isLogarithmic ? logScale(least || 1, most || 1) : linearScale(least, most, (bottom - top) / 44, isWhole ? 1 : 0);
  const yLabel = format ?? yScale.label;
  const left = 12 + 6.4 * Math.max(3, ...yScale.ticks.map((tick) => yLabel(tick).length));
  const [first, last] = range ?? extent(points.map((p) => p.x));
  const xScale = (isNumeric ? linearScale : timeScale)(first, last, (right - left) / 84);
  return {
    top, bottom, left, right, xScale, yScale, yLabel,
    x: (/** @type {number} */ value) => left + xScale.place(value) * (right - left),
    y: (/** @type {number} */ value) => bottom - yScale.place(value) * (bottom - top),
  };
}

/** @typedef {ReturnType<typeof frameOf>} Frame */

/** @param {LineChart} chart @param {Box} area */
function draw(chart, area) {
  const frame = frameOf(chart, area), { left, right, bottom, x, y } = frame, { limit } = chart;
  const hover = area.pointer && nearest(chart.series, frame, area.pointer.x);
  return [
    h('svg', { width: area.width, height: area.height },
      h('g', null, frame.yScale.ticks.map((tick) => [
        h('line.grid', { x1: left, x2: right, y1: crisp(y(tick)), y2: crisp(y(tick)) }),
        h('text.tick', { x: left - 8, y: y(tick) + 3.5, 'text-anchor': 'end' }, frame.yLabel(tick)),
      ])),
      h('g', null, frame.xScale.ticks.map((tick) => [
        h('line.axis', { x1: crisp(x(tick)), x2: crisp(x(tick)), y1: bottom, y2: bottom + 4 }),
        h('text.tick', { x: Math.min(x(tick), area.width - 3.2 * frame.xScale.label(tick).length), y: bottom + 17, 'text-anchor': 'middle' }, frame.xScale.label(tick)),
      ])),
      h('line.axis', { x1: left, x2: right, y1: crisp(bottom), y2: crisp(bottom) }),
      h('g', null, chart.series.map((series) => curve(series, frame))),
      limit && h('g.limit', null,
        h('line', { x1: left, x2: right, y1: crisp(y(limit.y)), y2: crisp(y(limit.y)) }),
        h('text', { x: right, y: y(limit.y) - 5, 'text-anchor': 'end' }, limit.label)),
      hover && h('g', null,
        h('line.axis', { x1: crisp(x(hover.x)), x2: crisp(x(hover.x)), y1: frame.top, y2: bottom }),
        hover.found.map(({ series, value }) => h('circle.dot', { class: `color-${series.color}`, cx: x(hover.x), cy: y(value), r: 3.5 })))),
    hover && tooltip(chart, hover, frame, area.width),
  ];
}

/** Puts a line of one pixel on one row of them. @param {number} at */
const crisp = (at) => Math.floor(at) + 0.5;

/** @param {Series} series @param {Frame} frame */
function curve({ points, color, fill }, { x, y }) {
  /** @type {number[][][]} */
  const runs = [[]];
  for (const point of points) {
    if (point.y === null) runs.push([]);
    else runs[runs.length - 1].push([x(point.x), y(point.y)].map((n) => Math.round(10 * n) / 10));
  }
  const drawn = runs.filter((run) => run.length > 0);
  return h('g.series', { class: `color-${color}` },
    fill && h('path.fill', { d: drawn.map((run) => `M${run[0][0]},${y(0)}L${run.join('L')}V${y(0)}`).join('') }),
    h('path.stroke', { d: drawn.map((run) => `M${run.join('L')}`).join('') }),
    h('path.lone', { d: drawn.filter((run) => run.length === 1).map((run) => `M${run[0]}h0`).join('') }));
}

/** Finds the points whose x is nearest to the pointer's. @param {Series[]} all @param {Frame} frame @param {number} pointer */
function nearest(all, frame, pointer) {
  const candidates = all.flatMap((series) => series.points.filter((p) => p.y !== null));
  if (candidates.length === 0) return null;
  const distance = (/** @type {Point} */ p) => Math.abs(frame.x(p.x) - pointer);
  const { x, heading } = candidates.reduce((best, p) => (distance(p) < distance(best) ? p : best));
  const found = all.flatMap((series) => {
    const point = series.points.find((p) => p.x === x);
    return point && point.y !== null ? [{ series, value: point.y, text: point.text }] : [];
  });
  return { x, heading, found: found.sort((a, b) => b.value - a.value) };
}

/** @param {LineChart} chart @param {NonNullable<ReturnType<typeof nearest>>} hover @param {Frame} frame @param {number} width */
function tooltip(chart, hover, frame, width) {
  const x = clamp(frame.x(hover.x), 0, width);
  return h('div.tooltip', { style: x < width / 2 ? { left: `${x + 12}px` } : { right: `${width - x + 12}px` } },
    h('p.muted', null, hover.heading ?? (chart.isNumeric ? hover.x : `${dateTime(hover.x)} UTC`)),
    hover.found.map(({ series, value, text }) =>
      h('p', { class: `color-${series.color}` }, h('span.swatch'), oneLine(series.name, 32), h('strong', null, text ?? frame.yLabel(value)))));
}

/** A line without axes, whose last value is at its right end. @param {number[]} values @param {number} slots */
export function sparkline(values, slots) {
  const width = 72, height = 22, most = Math.max(1, ...values) * 1.15;
  const points = values.map((value, i) => [width - ((values.length - 1 - i) * width) / (slots - 1), height - 1 - (value / most) * (height - 2)]);
  const line = points.map((point) => point.map((n) => n.toFixed(1))).join('L');
  return h('svg.spark.series', { width, height, 'aria-hidden': true }, points.length > 1 && [
    h('path.fill', { d: `M${points[0][0]},${height}L${line}V${height}` }),
    h('path.stroke', { d: `M${line}` }),
  ]);
}
