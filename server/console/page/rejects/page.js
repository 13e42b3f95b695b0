import { failureOf, get } from '../api.js';
import { h, redraw } from '../lib/dom.js';
import { counted, exact, oneLine, sum, unknown } from '../lib/format.js';
import { icon } from '../lib/icons.js';
import { linkTo, route } from '../lib/route.js';
import { badge, button, callout, emptyState, failureView, search, select } from '../lib/widgets.js';

const filters = { kind: '', search: '' };

/** @type {Rejects | null} */
let answer = null;
/** @type {Failure | null} */
let failure = null;
/** What was last asked for, and how many had been left out by then. */
let asked = '', known = 0, isAsking = false;

// The list stands still while it is read, and is fetched again on each visit.
addEventListener('hashchange', () => (asked = ''));

/** @param {Overview} overview */
const leftOut = ({ nodes }) => sum(nodes.map((node) => node.rejected + (node.flow?.late ?? 0)));

/** Asks if the filters have changed. Drawing the answer calls it again. @param {Overview} overview */
async function fetchIfStale(overview) {
  const options = { object: route().object, ...filters };
  if (isAsking || asked === JSON.stringify(options)) return;
  [asked, known, isAsking] = [JSON.stringify(options), leftOut(overview), true];
  try {
    [answer, failure] = [await get('rejects', options), null];
  } catch (error) {
    failure = failureOf(error);
  }
  isAsking = false;
  redraw();
}

/** @param {keyof typeof filters} name */
const setFilter = (name) => (/** @type {string} */ value) => {
  filters[name] = value;
  redraw();
};

function refetch() {
  asked = '';
  redraw();
}

/** @param {Overview} overview */
export function rejectsPage(overview) {
  fetchIfStale(overview);
  const isAdmin = overview.role === 'admin', groups = answer?.groups ?? [], more = leftOut(overview) - known;
  if (answer && groups.length === 0 && more > 0) refetch(); // there is nothing to disturb
  return h('main.rejects', { 'aria-busy': isAsking },
    h('header', null, h('h1', null, 'Rejects'), h('p.muted', null, 'Records that could not be decoded, computed or delivered, and a sample of the rows that came too late.')),
    h('div.filters', null,
      select('Object', optionsOf(groups, 0, route().object), route().object, (object) => (location.hash = linkTo('rejects', object))),
      select('Kind', optionsOf(groups, 1, filters.kind), filters.kind, setFilter('kind')),
      search(isAdmin ? 'Find in positions, reasons and records' : 'Find in positions', filters.search, setFilter('search')),
      h('span.muted.tally', null, answer && tally(answer)),
      button('refresh', more > 0 ? `Refresh (${exact(more)} new)` : 'Refresh', refetch)),
    !isAdmin && callout('plain', `Only an admin may see reasons and records, and your role is ${overview.role}.`),
    failure && failureView(failure),
    answer && listOf(answer, isAdmin));
}

/** Lists the values in a column of the groups, with their counts. @param {Row[]} groups @param {number} column @param {string} chosen @returns {[string, string][]} */
function optionsOf(groups, column, chosen) {
  const values = new Set([...groups.map((group) => group[column] ?? ''), chosen].filter(Boolean));
  const countOf = (/** @type {string} */ value) => sum(groups.filter((group) => group[column] === value).map((group) => Number(group[2])));
  return [['', 'all'], ...[...values].map((value) => /** @type {[string, string]} */ ([value, `${oneLine(value, 40)} (${exact(countOf(value))})`]))];
}

/** @param {Rejects} rejects */
function tally({ groups, latest }) {
  const matches = sum(groups.map((group) => Number(group[3])));
  return matches > latest.length ? `the latest ${latest.length} of ${exact(matches)}` : counted(latest.length, 'reject');
}

/** @param {Rejects} rejects @param {boolean} isAdmin */
function listOf({ groups, latest }, isAdmin) {
  if (groups.length === 0) return emptyState('check', 'Nothing has been rejected', h('p', null, 'A bad record would be kept here with its position and the reason, while the rest flows on.'));
  if (latest.length === 0) return emptyState('rejects', 'No reject matches', h('p', null, 'Try fewer filters.'));
  return h('section.card.reject-list', null,
    h('div.line.head', { 'aria-hidden': true }, ['', 'Time (UTC)', 'Object', 'Kind', 'Position', 'Reason', 'Record'].map((title) => h('span', null, title))),
    latest.map((row) => rejectView(row, isAdmin)));
}

/** @param {Row} row @param {boolean} isAdmin */
function rejectView([at, object, kind, position, reason, record, length, hex, size], isAdmin) {
  /** @param {string} title @param {string | null} text @param {string | false} [note] */
  const part = (title, text, note) => text !== null && h('div', null, h('h3', null, title, h('span.muted', null, note)), h('pre', null, text));
  const isLonger = Number(length) > [...(record ?? '')].length;
  return h('details', { key: JSON.stringify([at, object, position]) },
    h('summary.line', null, icon('chevron'),
      h('span.muted', null, at?.slice(0, 19)),
      h('strong', null, object ?? unknown),
      h('span', null, badge(kind === 'late' ? 'plain' : 'warning', kind)),
      h('span.tail', null, h('bdi', null, position ?? unknown)),
      h('span', null, isAdmin ? oneLine(reason ?? '', 200) : h('span.muted', null, icon('lock'), ' hidden')),
      h('code', null, oneLine(record ?? '', 200))),
    h('div.parts', null,
      part('Position', position),
      part('Reason', reason),
      part('Record', record, isLonger && ` the start of ${counted(Number(length), 'character')}; streamsql.rejects has the rest`),
      part('Bytes', hex && dump(hex), Number(size) > Number(hex?.length) / 2 && ` the start of ${exact(Number(size))}`)));
}

/** Writes bytes as hexdump -C does. @param {string} hex */
function dump(hex) {
  return (hex.match(/.{1,32}/g) ?? []).map((line, i) => {
    const pairs = line.match(/../g) ?? [];
    const letters = pairs.map((pair) => String.fromCharCode(parseInt(pair, 16))).join('').replace(/[^ -~]/g, '.');
    return `${(16 * i).toString(16).padStart(4, '0')}  ${pairs.join(' ').padEnd(47)}  ${letters}`;
  }).join('\n');
}
