import { classes, h, redraw } from '../lib/dom.js';
import { bytes, count, counted, duration, rate, sum, unknown } from '../lib/format.js';
import { icon } from '../lib/icons.js';
import { linkTo, route } from '../lib/route.js';
import { badge, button, emptyState, meter, nothing, search } from '../lib/widgets.js';
import { openInEditor } from '../sql/page.js';
import { firstPipeline } from '../sql/starters.js';
import { focusOn, server } from '../watch.js';
import { detailView } from './detail.js';
import { graphs, lineageOf, mostLarge } from './graph.js';
import { rateOf } from './health.js';

/** @import { Child } from '../lib/dom.js' */

let filter = '', isExpanded = false, showsAllProblems = false, revealed = '';

/** @param {Overview} overview */
export function pipelinesPage(overview) {
  const chosen = choose(overview);
  focusOn(chosen?.name ?? '');
  return h('main.pipelines', { class: classes({ stale: server.failure }) },
    chosen && summary(overview),
    overview.problems.length > 0 && problemList(overview.problems),
    chosen ? [graphCard(overview, chosen.name), detailView(overview, chosen)] : welcome());
}

/** Unless the address names an object, the first choice stays, so that nothing jumps. @param {Overview} overview */
function choose({ nodes, problems }) {
  const wishes = [route().object, server.focus, ...problems.map((problem) => problem.object)];
  return wishes.flatMap((name) => nodes.find((node) => node.name === name) ?? []).at(0) ?? nodes.find((node) => node.flow) ?? nodes.at(0);
}

const welcome = () =>
  emptyState('pipelines', 'No pipelines yet',
    h('p', null, 'Streams and tables feed views, and views feed sinks. Each shows up here, with its rates and latency, as soon as you create it.'),
    button('sql', 'Start with an example', () => openInEditor(firstPipeline), { class: 'primary' }));

/** @param {string} name @param {Child} value @param {Child} note @param {string} [tone] */
const figure = (name, value, note, tone) =>
  h('div', { class: tone }, h('dt', null, name), h('dd', null, h('strong', null, value), h('span', null, note)));

/** @param {Overview} overview */
function summary({ nodes, problems, memoryUsed, memoryLimit }) {
  const flows = nodes.flatMap((node) => node.flow ?? []);
  const rates = nodes.filter((node) => node.input).flatMap((node) => rateOf(node) ?? []);
  const [tightest] = flows.filter((flow) => flow.p99 !== null).sort((a, b) => Number(b.p99) / b.target - Number(a.p99) / a.target);
  const tone = problems.length === 0 ? 'good' : problems[0].grave ? 'grave' : 'warning';
  return h('dl.card.summary', { 'aria-label': 'Summary' },
    figure('Health', problems.length ? counted(problems.length, 'problem') : 'All well', counted(nodes.length, 'object'), tone),
    figure('Input', rate(rates.length ? sum(rates) : null), 'rows/s'),
    figure('Worst p99 latency', tightest ? duration(tightest.p99) : unknown, tightest && `target ${duration(tightest.target)}`),
    figure('State', count(sum(flows.map((flow) => flow.stateRows))), `rows in ${bytes(sum(flows.map((flow) => flow.stateBytes)))}`),
    figure('Memory', bytes(memoryUsed), [`of ${bytes(memoryLimit)}`, meter(memoryUsed / memoryLimit)]));
}

/** @param {Problem[]} problems */
function problemList(problems) {
  const few = 6, toggle = () => {
    showsAllProblems = !showsAllProblems;
    redraw();
  };
  return h('section.card.problems', { 'aria-label': 'Problems' },
    h('ul', null, problems.slice(0, showsAllProblems ? undefined : few).map(({ object, title, grave, text, affects }) =>
      h('li', { key: title + object }, h('a', { href: linkTo(title === 'Rejects' ? 'rejects' : 'pipelines', object), title: text },
        h('span', null, badge(grave ? 'grave' : 'warning', title)),
        h('strong', null, object || 'The database'),
        h('span.text', null, text),
        h('span.affects', null, affects.length > 0 && `affects ${affects.length === 1 ? affects[0] : counted(affects.length, 'object')}`),
        icon('chevron'))))),
    problems.length > few && h('button.more', { type: 'button', onclick: toggle }, showsAllProblems ? 'Show fewer' : `Show all ${problems.length}`));
}

/** @param {Overview} overview @param {string} chosen */
function graphCard({ nodes, problems }, chosen) {
  const isMany = nodes.length > mostLarge, wanted = isMany ? filter.trim().toLowerCase() : '';
  const shown = wanted ? lineageOf(nodes, nodes.map((node) => node.name).filter((name) => name.toLowerCase().includes(wanted))) : null;
  const setFilter = (/** @type {string} */ text) => {
    filter = text;
    redraw();
  };
  const toggle = () => {
    isExpanded = !isExpanded;
    redraw();
  };
  requestAnimationFrame(() => reveal(chosen));
  return h('section.card.graphs', { 'aria-label': 'Graph', class: classes({ expanded: isExpanded || !isMany }) },
    isMany && h('div.tools', null, search('Find an object', filter, setFilter), button('expand', 'Full height', toggle, { 'aria-pressed': isExpanded })),
    h('div.canvas', null, shown?.size === 0 ? nothing('No object has such a name.') : graphs(nodes.filter((node) => shown?.has(node.name) ?? true), problems, chosen)));
}

/** Scrolls to an object that has just been chosen, and to the start of its detail, if they are out of sight. @param {string} chosen */
function reveal(chosen) {
  const node = document.querySelector('.node[aria-current=true]'), canvas = node?.closest('.canvas');
  if (!node || !canvas || revealed === chosen) return;
  if (route().object === chosen) document.querySelector('.detail > header')?.scrollIntoView({ block: 'nearest' });
  revealed = chosen;
  const inner = node.getBoundingClientRect(), outer = canvas.getBoundingClientRect();
  if (inner.top < outer.top || inner.bottom > outer.bottom) canvas.scrollTop += inner.top - outer.top - outer.height / 2;
  if (inner.left < outer.left || inner.right > outer.right) canvas.scrollLeft += inner.left - outer.left - (outer.width - inner.width) / 2;
}
