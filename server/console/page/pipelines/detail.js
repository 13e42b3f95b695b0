// What is shown of the object that has been chosen.

import { h } from '../lib/dom.js';
import { bytes, count, counted, moment } from '../lib/format.js';
import { icon, kindIcon } from '../lib/icons.js';
import { linkTo } from '../lib/route.js';
import { badge, button, callout, card, facts } from '../lib/widgets.js';
import { highlighted } from '../sql/highlight.js';
import { openInEditor } from '../sql/page.js';
import { explanationOf, peekAt } from '../sql/starters.js';
import { server } from '../watch.js';
import { healthOf } from './health.js';
import { inputCards } from './input.js';
import { latencyCard, slowestCard, stagesCard } from './latency.js';
import { rangeChoice } from './timeline.js';
import { hotKeysCard, operatorsCard, outboxCard, stateCard, throughputCard, workersCard } from './work.js';

/** @import { Child } from '../lib/dom.js' */
/** @import { Tone } from '../lib/widgets.js' */

/** @param {Overview} overview @param {GraphNode} node */
export function detailView({ detail: latest, problems, now }, node) {
  const detail = latest?.name === node.name ? latest : null;
  const relation = server.relations.find(({ name }) => name === node.name);
  const { tone, label } = healthOf(node, problems);
  return h('section.detail', { 'aria-label': 'Detail', 'aria-busy': !detail },
    h('header', null,
      h('div.heading', null, kindIcon(node.kind), h('h2', { title: node.name }, node.name), badge(tone, label)),
      detail && facts(factsOf(node, detail, now)),
      relation && h('div.actions', null,
        node.flow && rangeChoice(),
        node.kind !== 'sink' && button('table', 'Query', () => openInEditor(peekAt(relation))),
        node.flow && button('sql', 'Explain', () => openInEditor(explanationOf(relation))))),
    detail && h('div.remarks', null, detail.flow ? waits(detail.flow, tone) : troubles(node, problems)),
    detail && h('div.cards', null,
      node.flow && detail.flow && flowCards(node.name, node.flow, detail.flow, now),
      node.input && detail.input && inputCards(node, detail.input, now),
      relation && card('Definition', null, h('pre.definition', { tabindex: 0 }, highlighted(relation.definition)))));
}

/** @param {GraphNode} node @param {Detail} detail @param {number} now @returns {[string, Child][]} */
function factsOf(node, detail, now) {
  const rejects = (/** @type {number} */ n) => h('a', { href: linkTo('rejects', node.name) }, count(n));
  /** @type {[string, Child][]} */
  const all = [
    ['Rows in', count(node.rows)],
    ['Rows out', detail.flow && count(detail.flow.rowsOut)],
    ['Queued', count(node.queued)],
    ['Late', node.flow?.late ? rejects(node.flow.late) : null],
    ['Rejected', node.rejected > 0 && rejects(node.rejected)],
    ['Watermark', detail.watermark !== null && moment(detail.watermark, now)],
    ['Memory', bytes(detail.memoryBytes)],
    ['Disk', detail.diskBytes > 0 && bytes(detail.diskBytes)],
  ];
  return all.filter(([, value]) => value);
}

/** @param {FlowDetail} flow @param {Tone} tone */
function waits(flow, tone) {
  if (tone === 'grave' || tone === 'warning') return flow.waits.map((text) => callout(tone, h('strong', null, 'Waiting for '), text));
  return flow.waits.map((text) => h('div.callout.plain', null, icon('clock'), h('div', null, h('strong', null, 'Waiting for '), text)));
}

/** @param {GraphNode} node @param {Problem[]} problems */
const troubles = (node, problems) =>
  problems.filter(({ object }) => object === node.name).map(({ grave, title, text, affects }) =>
    callout(grave ? 'grave' : 'warning', h('strong', null, `${title}: `), text, affects.length > 0 && ` (affects ${counted(affects.length, 'object')})`));

/** @param {string} name @param {FlowNode} node @param {FlowDetail} flow @param {number} now */
const flowCards = (name, node, flow, now) => [
  outboxCard(flow),
  latencyCard(node, flow, now),
  stagesCard(flow),
  throughputCard(flow, now),
  operatorsCard(flow),
  hotKeysCard(flow),
  workersCard(name, flow),
  stateCard(node, flow, now),
  slowestCard(node, flow, now),
];
