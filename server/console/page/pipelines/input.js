import { lineChart } from '../chart/line.js';
import { h } from '../lib/dom.js';
import { bytes, count, counted, duration, exact, moment, oneLine, percent, rate, unknown } from '../lib/format.js';
import { badge, card, facts, list, nothing } from '../lib/widgets.js';
import { keyOf } from '../rates.js';
import { server } from '../watch.js';
import { heldShare } from './health.js';

/** @param {GraphNode} node @param {InputDetail} input @param {number} now */
export function inputCards(node, input, now) {
  const points = server.rates.history(keyOf('rows', node.name)).map(([x, y]) => ({ x, y }));
  const range = [Math.min(points[0]?.x ?? now, now - 30_000), now];
  return [
    input.partitions.length > 0 && partitionsCard(input.partitions, node.input?.partitions ?? 0, now),
    card('Throughput', node.pace ? 'read for all views, sinks and queries' : 'while this page has been open', points.length === 0 ? nothing('Measuring…') : lineChart({
      label: 'Rows in each second', series: [{ name: 'rows in', color: 1, fill: true, points }], range, isWhole: true, format: (rows) => `${rate(rows)}/s`,
    })),
    card('Intake', null, facts([
      ['Rows', exact(node.rows)],
      ['Bytes', bytes(input.bytes)],
      ['Lag', count(input.lag)],
      ['Held back', `${percent(heldShare(node))} now, ${duration(node.heldBack)} in all`],
      ['Duplicates', exact(input.duplicates)],
      ['Retries', exact(input.retries)],
    ])),
  ];
}

/** @param {Partition[]} partitions @param {number} total @param {number} now */
function partitionsCard(partitions, total, now) {
  const counting = partitions.filter(({ idle, ended }) => !idle && !ended);
  const watermarks = counting.map(({ watermark }) => watermark ?? -Infinity), lowest = Math.min(...watermarks);
  /** @param {Partition} partition */
  const stateOf = ({ idle, ended, watermark }) => {
    if (ended || idle) return badge('plain', ended ? 'ended' : 'idle');
    const isHolding = (watermark ?? -Infinity) === lowest && watermarks.some((other) => other > lowest);
    return isHolding ? badge('info', 'holds the watermark') : badge('good', 'active');
  };
  const aside = total > partitions.length ? `the ${partitions.length} of ${exact(total)} that are furthest behind or longest silent` : counted(total, 'partition');
  return h('div.wide', null, card('Partitions', aside, h('div.scroll', { tabindex: 0 }, list(
    [['Partition', 'name'], ['State', 'text'], ['Position', 'number'], ['Lag', 'number'], ['Behind by', 'number'], ['Rate', 'number'], ['Watermark', 'number'], ['Silent for', 'number']],
    partitions.map((p) => [
      h('code', { title: p.name }, oneLine(p.name, 200) || unknown), stateOf(p), p.position, p.lag === null ? unknown : exact(p.lag),
      duration(p.lagSeconds && 1000 * p.lagSeconds), p.bytesPerSecond === null ? unknown : `${bytes(p.bytesPerSecond)}/s`,
      moment(p.watermark, now), p.silent < 1000 ? unknown : duration(Math.round(p.silent / 1000) * 1000),
    ])))));
}
