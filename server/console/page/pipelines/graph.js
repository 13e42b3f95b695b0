import { sparkline } from '../chart/line.js';
import { box } from '../lib/box.js';
import { classes, h } from '../lib/dom.js';
import { clamp, count, counted, duration, percent, rate } from '../lib/format.js';
import { kindIcon } from '../lib/icons.js';
import { linkTo } from '../lib/route.js';
import { keyOf } from '../rates.js';
import { server } from '../watch.js';
import { healthOf, heldShare, rateOf, trafficOf } from './health.js';
import { layOut } from './layout.js';

/** @import { Edge, Layout, Spot } from './layout.js' */

/** @typedef {Map<string, string[]>} Reads The inputs of each object. */

/** Beyond this many objects each gets one line. */
export const mostLarge = 16;

const large = { height: 84, gap: 18, isCentered: true }, small = { height: 32, gap: 8, isCentered: false };

/** @param {GraphNode[]} nodes @returns {Reads} */
const readsOf = (nodes) => new Map(nodes.map((node) => [node.name, node.flow?.reads.map((read) => read.name) ?? []]));

/** Returns some objects with all that they read and all that reads them. @param {GraphNode[]} nodes @param {string[]} names */
export function lineageOf(nodes, names) {
  const reads = readsOf(nodes), above = new Set(names), below = new Set(names);
  for (const name of above) reads.get(name)?.forEach((input) => above.add(input));
  for (const name of below) reads.forEach((inputs, reader) => inputs.includes(name) && below.add(reader));
  return new Set([...above, ...below]);
}

/**
 * An input is in each pipeline that reads it. Those that none reads are under the name null.
 * @param {GraphNode[]} nodes
 */
function pipelinesOf(nodes) {
  /** @type {Map<string | null, Reads>} */
  const pipelines = new Map();
  const names = new Set(nodes.map((node) => node.name)), unread = readsOf(nodes.filter((node) => node.input));
  for (const { name, flow } of nodes) {
    if (!flow) continue;
    const reads = pipelines.get(flow.pipeline) ?? new Map();
    const inputs = flow.reads.map((read) => read.name).filter((input) => names.has(input) || input === 'streamsql.rejects');
    for (const input of inputs) {
      if (!reads.has(input)) reads.set(input, []);
      unread.delete(input);
    }
    pipelines.set(flow.pipeline, reads.set(name, inputs));
  }
  return unread.size ? pipelines.set(null, unread) : pipelines;
}

/** @typedef {{nodes: Map<string, GraphNode>, problems: Problem[], chosen: string, lineage: Set<string>, isSmall: boolean}} Scene */

/** @param {GraphNode[]} nodes @param {Problem[]} problems @param {string} chosen */
export function graphs(nodes, problems, chosen) {
  /** @type {Scene} */
  const scene = {
    nodes: new Map(nodes.map((node) => [node.name, node])), problems, chosen,
    lineage: lineageOf(nodes, [chosen]), isSmall: nodes.length > mostLarge,
  };
  const pipelines = [...pipelinesOf(nodes)].map(([name, reads]) => ({ name, reads, layout: layOut(reads, scene.isSmall ? small : large) }));
  const columns = Math.max(...pipelines.map(({ layout }) => layout.columns));
  return pipelines.map(({ name, reads, layout }) =>
    h('section.pipeline', { key: name, class: classes({ small: scene.isSmall }) },
      h('h3', null, name === null ? 'Not read by any view or sink' : ['Pipeline ', h('strong', null, name)]),
      name === null ? h('div.unread', null, [...reads.keys()].map((input) => nodeView(input, scene, {}))) : graph(layout, columns, scene)));
}

/** @param {Layout} layout @param {number} columns Those of the widest pipeline, so that all are in line. @param {Scene} scene */
function graph({ spots, edges, height }, columns, scene) {
  const style = scene.isSmall ? small : large;
  return box('graph', { style: { height: `${height}px` } }, (area) => {
    // Objects and gaps give way to a narrow window up to a point, and then it scrolls.
    const width = Math.floor(clamp((area.width - 72 * (columns - 1)) / columns, 176, scene.isSmall ? 320 : 240));
    const pitch = width + Math.floor(clamp((area.width - columns * width) / Math.max(1, columns - 1), 64, 150));
    const total = pitch * (columns - 1) + width, margin = Math.floor(Math.max(0, area.width - total) / 2);
    const left = (/** @type {Spot} */ spot) => margin + spot.column * pitch;
    const drawn = edges.map((edge) => edgeView(edge, scene, left, width));
    return [
      h('svg.edges', { width: margin + total, height, 'aria-hidden': true }, drawn.map(({ line }) => line)),
      h('div', null, [...spots].sort(([, a], [, b]) => a.column - b.column || a.y - b.y).map(([name, spot]) =>
        nodeView(name, scene, { left: `${left(spot)}px`, top: `${spot.y - style.height / 2}px`, width: `${width}px` }))),
      h('div', null, drawn.map(({ label }) => label)),
    ];
  });
}

/** @param {Edge} edge @param {Scene} scene @param {(spot: Spot) => number} left @param {number} width */
function edgeView({ from, to, spots }, scene, left, width) {
  const { state, label } = trafficOf(from, /** @type {GraphNode} */ (scene.nodes.get(to)));
  const last = spots[spots.length - 1], beforeLast = spots[spots.length - 2], arrow = 6;
  const d = `M${left(spots[0]) + width},${spots[0].y}${spots.slice(1).map((spot, i) => {
    const middle = (left(spots[i]) + width + left(spot)) / 2;
    return `C${middle},${spots[i].y} ${middle},${spot.y} ${left(spot) - arrow},${spot.y}${spot === last ? '' : `H${left(spot) + width}`}`;
  }).join('')}`;
  const isNear = scene.lineage.has(from) && scene.lineage.has(to);
  const isLabeled = label && (!scene.isSmall || to === scene.chosen || state === 'pressed' || state === 'broken');
  // Between lines of objects there is room for a label only at the end of its edge.
  const y = scene.isSmall && last.before.length === 1 ? last.y : (beforeLast.y + last.y) / 2;
  return {
    line: h('g.edge', { class: classes({ [state]: true, near: isNear }) },
      h('path.track', { d }), h('path.rows', { d }), h('path.arrow', { d: `M${left(last) - arrow - 1},${last.y - 4}l7,4l-7,4z` })),
    label: isLabeled && h('span.edge-label', { class: state, style: { left: `${(left(beforeLast) + width + left(last) - arrow / 2) / 2}px`, top: `${y}px` } }, label),
  };
}

/** @param {string} name @param {Scene} scene @param {Record<string, string>} style */
function nodeView(name, scene, style) {
  const node = scene.nodes.get(name);
  if (!node) {
    return h('a.node.is-system', { key: name, href: linkTo('rejects'), style }, h('div.title', null, kindIcon('system'), h('span.name', null, name)));
  }
  const { tone, label } = healthOf(node, scene.problems), isWell = tone === 'good';
  const slots = 30, spark = node.pace?.spark ?? server.rates.history(keyOf('rows', name)).slice(-slots).map(([, rows]) => rows);
  const props = {
    key: name, href: linkTo('pipelines', name), style, title: `${node.kind} ${name}: ${label}`,
    class: `is-${node.kind} ${tone}`, 'aria-current': name === scene.chosen,
  };
  return h('a.node', props,
    h('div.title', null, kindIcon(node.kind), h('span.name', null, name),
      scene.isSmall && h('span.figure', null, isWell ? `${rate(rateOf(node))}/s` : label),
      h('span.light', { role: 'img', 'aria-label': label })),
    !scene.isSmall && [
      h('div.pace', null, h('span', null, h('strong', null, rate(rateOf(node))), ' rows/s'), sparkline(spark, slots)),
      h('div.note', null, !isWell && [h('strong', null, label), ' · '],
        label === 'Held back' ? `${percent(heldShare(node))} of the time` : notesOf(node).slice(0, isWell ? 2 : 1).join(' · ')),
    ]);
}

/** Returns the most telling first. @param {GraphNode} node */
function notesOf({ kind, rows, input, flow }) {
  if (flow) return [flow.p99 === null ? kind : `p99 ${duration(flow.p99)}`, ...(flow.stateRows > 0 ? [`${count(flow.stateRows)} in state`] : [])];
  if (!input?.connected) return [kind, `${count(rows)} written`];
  const partitions = counted(input.partitions, 'partition');
  return input.idle > 0 ? [`${count(input.idle)} of ${partitions} idle`] : [kind, partitions];
}
