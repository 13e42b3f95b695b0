import { legend, lineChart } from '../chart/line.js';
import { h } from '../lib/dom.js';
import { bytes, count, counted, duration, exact, oneLine, percent, sum, unknown } from '../lib/format.js';
import { badge, callout, card, facts, list, meter, nothing, nullValue } from '../lib/widgets.js';
import { keyOf } from '../rates.js';
import { server } from '../watch.js';
import { timelineOf } from './timeline.js';

/** @param {FlowDetail} flow @param {number} now */
export function throughputCard(flow, now) {
  const { range, seconds } = timelineOf(flow.seconds, now);
  const series = [
    { name: 'rows in', color: 0, fill: true, points: seconds.map((second) => ({ x: second.at, y: second.in })) },
    { name: 'changes out', color: 1, points: seconds.map((second) => ({ x: second.at, y: second.out })) },
  ];
  return card('Throughput', legend(series),
    lineChart({ label: 'Rows in and out in each second', series, range, isWhole: true, format: (rows) => `${count(rows)}/s` }));
}

/** @param {FlowDetail} flow */
export function operatorsCard({ work }) {
  return card('Operators', 'share of the time',
    h('div.scroll', { tabindex: 0 }, list([['Operator', 'name'], ['In', 'number'], ['Out', 'number'], ['', 'bar'], ['Time', 'number']],
      work.map(({ kind, relation, rowsIn, rowsOut, busy, share, bottleneck, stateRows }) => [
        h('span.operator', { title: `${kind} ${relation}${stateRows ? `, with ${counted(stateRows, 'row')} of state` : ''}` },
          h('span', null, kind.replaceAll('_', ' '), ' ', h('span.muted', null, relation)), bottleneck && badge('info', 'bottleneck')),
        count(rowsIn), count(rowsOut), meter(share, bottleneck ? '' : 'plain'), h('span', { title: duration(busy) }, percent(share)),
      ]))));
}

/** @param {FlowDetail} flow */
export function hotKeysCard({ hotKeys, work }) {
  if (!work.some(({ kind }) => kind.endsWith('aggregate')) && hotKeys.length === 0) return null;
  if (hotKeys.length === 0) return card('Hot keys', null, nothing('No key of a GROUP BY has enough rows to overload a worker.'));
  return card('Hot keys', 'share of recent rows',
    h('div.scroll', { tabindex: 0 }, list([['Key', 'name'], ['', 'bar'], ['Share', 'number'], ['Salts', 'number']],
      hotKeys.map(({ key, share, salts }) => [
        key === null ? nullValue() : h('code', { title: key }, oneLine(key, 80)), meter(share, 'hot'), percent(share), salts,
      ]))),
    h('footer', null, 'A hot key is spread over as many workers as it has salts.'));
}

/** @param {string} name @param {FlowDetail} flow */
export function workersCard(name, { workers }) {
  const total = sum(workers.map(({ busy }) => busy));
  if (total === 0) return card('Workers', null, nothing('No worker has had a row yet.'));
  const most = Math.max(...workers.map(({ busy }) => busy)), mostRows = 6;
  const busyNow = (/** @type {number} */ i) => {
    const ms = server.rates.perSecond(keyOf('busy', name, i));
    return ms === null ? unknown : percent(ms / 1000);
  };
  return card('Workers', 'share of the work',
    workers.length <= mostRows
      ? list([['Worker', 'text'], ['', 'bar'], ['Share', 'number'], ['Time', 'number'], ['Busy now', 'number']],
        workers.map(({ busy }, i) => [i, meter(busy / total), percent(busy / total), duration(busy), busyNow(i)]))
      : h('div.columns', { role: 'img', 'aria-label': 'The time of each worker' }, workers.map(({ busy }, i) =>
        h('span', { title: `worker ${i}: ${duration(busy)}, busy now ${busyNow(i)}`, style: { height: `${(100 * busy) / most}%` } }))),
    h('footer', null, `The busiest of ${exact(workers.length)} has had `, h('strong', null, `${((most * workers.length) / total).toFixed(2)} times`), ' the mean.'));
}

/** @param {FlowNode} node @param {FlowDetail} flow @param {number} now */
export function stateCard(node, flow, now) {
  if (node.stateRows === 0 && flow.growth.length === 0 && flow.seconds.every(({ state }) => state === 0)) return null;
  const { range, seconds } = timelineOf(flow.seconds, now);
  const series = [{ name: 'rows', color: 1, fill: true, points: seconds.map((second) => ({ x: second.at, y: second.state })) }];
  const [first] = seconds, growth = first ? node.stateRows - first.state : 0;
  return card('State', `${counted(node.stateRows, 'row')} in ${bytes(node.stateBytes)}`,
    lineChart({ label: 'Rows of state in each second', series, range, isWhole: true }),
    flow.growth.map((cause) => callout('plain', h('strong', null, 'Unbounded: '), cause)),
    growth !== 0 && h('footer', null, h('strong', null, `${growth > 0 ? '+' : ''}${exact(growth)}`), ` in the last ${duration(1000 * Math.max(1, seconds.length - 1))}`));
}

/** @param {FlowDetail} flow */
export function outboxCard({ outbox }) {
  if (!outbox) return null;
  const share = outbox.bytes / outbox.capacity || 0;
  return card('Outbox', `${bytes(outbox.bytes)} of ${bytes(outbox.capacity)}`,
    meter(share, share > 0.8 ? 'grave' : ''),
    facts([
      ['Waiting', counted(outbox.rows, 'row')],
      ['Oldest', outbox.rows ? duration(outbox.oldest) : unknown],
      ['Delivered', counted(outbox.delivered, 'row')],
      ['Retries', exact(outbox.retries)],
    ]),
    h('footer', null, 'Output waits here until the target commits it. A full outbox holds up the input.'));
}
