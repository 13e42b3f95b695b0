import { legend, lineChart } from '../chart/line.js';
import { h } from '../lib/dom.js';
import { count, counted, duration, exact, moment, sum } from '../lib/format.js';
import { card, list, meter, nothing } from '../lib/widgets.js';
import { timelineOf } from './timeline.js';

const unmeasured = () => nothing('No row has come through yet.');

/** The scale is logarithmic, since a healthy view is far below its target. @param {FlowNode} node @param {FlowDetail} flow @param {number} now */
export function latencyCard(node, flow, now) {
  if (node.p99 === null) return card('Latency', null, unmeasured());
  const { range, seconds } = timelineOf(flow.seconds, now);
  const series = [
    { name: 'slowest', color: 3, points: seconds.map(({ at, slowest }) => ({ x: at, y: slowest })) },
    { name: 'mean', color: 0, points: seconds.map(({ at, mean }) => ({ x: at, y: mean })) },
  ];
  const limit = { y: node.target, label: `target ${duration(node.target)}` };
  return card('Latency', legend(series),
    lineChart({ label: 'Latency in each second, against the target', series, range, limit, format: duration, isLogarithmic: true }),
    h('footer', null, 'p50 ', h('strong', null, duration(flow.p50)), ' · p99 ', h('strong', { class: node.p99 > node.target ? 'over' : '' }, duration(node.p99)),
      ` · ${exact(flow.misses)} of ${counted(flow.steps, 'step')} over target`));
}

/** @param {FlowDetail} flow */
export function stagesCard({ stages, steps, sizing }) {
  return card('Latency by stage', 'p99 against its budget',
    steps === 0 ? unmeasured() : list([['Stage', 'text'], ['', 'bar'], ['p50', 'number'], ['p99', 'number'], ['Budget', 'number']],
      stages.map(({ name, p50, p99, budget }) => [
        name, meter(p99 / budget || 0, p99 > budget ? 'warning' : ''), duration(p50),
        h('strong', { class: p99 > budget ? 'over' : '' }, duration(p99)), duration(budget),
      ])),
    h('footer', null, 'Steps take up to ', h('strong', null, counted(sizing.rows, 'row')), `, in ${sizing.mode} mode: ${sizing.reason}`));
}

/** @param {FlowNode} node @param {FlowDetail} flow @param {number} now */
export function slowestCard(node, { slowest, stages }, now) {
  if (slowest.length === 0) return null;
  const shown = 6, longest = sum(slowest[0].split) || 1;
  /** @param {number[]} split */
  const bar = (split) => h('span.stack', null, split.map((ms, color) =>
    h('span', { class: `color-${color}`, title: `${stages[color].name} ${duration(ms)}`, style: { width: `${(100 * ms) / longest}%` } })));
  return card('Slowest steps', null,
    list([['Ended', 'text'], ['Rows', 'number'], ['', 'bar'], ['Latency', 'number']], slowest.slice(0, shown).map(({ at, rows, split }) => [
      moment(at, now), count(rows), bar(split), h('strong', { class: sum(split) > node.target ? 'over' : '' }, duration(sum(split))),
    ])),
    h('footer', null, legend(stages.map(({ name }, color) => ({ name, color })))));
}
