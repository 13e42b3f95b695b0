import { h, redraw } from '../lib/dom.js';
import { moment, oneLine, shortType } from '../lib/format.js';
import { icon, kindIcon } from '../lib/icons.js';
import { button, nothing, search, segments } from '../lib/widgets.js';
import { server } from '../watch.js';
import { highlighted } from './highlight.js';
import { clearHistory, historyOf } from './history.js';
import { explanationOf, peekAt, startersFor } from './starters.js';

/** @import { Starter } from './starters.js' */
/** @typedef {{open: (starter: Starter) => void, insert: (text: string) => void}} Actions */

/** @type {'objects' | 'starters' | 'history'} */
let tab = 'objects';
let filter = '';
/** The names of the objects whose columns are shown. */
const unfolded = new Set();

/** @param {string} user @param {Actions} actions */
export function sidebar(user, actions) {
  const setTab = (/** @type {typeof tab} */ chosen) => {
    tab = chosen;
    redraw();
  };
  const panels = { objects: () => objects(actions), starters: () => starterList(actions), history: () => history(user, actions) };
  return h('aside.sidebar', { 'aria-label': 'Sidebar' },
    segments('Sidebar', [['objects', 'Objects'], ['starters', 'Starters'], ['history', 'History']], tab, setTab),
    h('div.panel', { key: tab }, panels[tab]()));
}

const groups = { stream: 'Streams', table: 'Tables', view: 'Views', sink: 'Sinks', system: 'System tables' };

/** @param {Actions} actions */
function objects(actions) {
  const has = (/** @type {{name: string}} */ { name }) => name.toLowerCase().includes(filter.trim().toLowerCase());
  const found = server.relations.filter((relation) => has(relation) || relation.columns.some(has));
  const setFilter = (/** @type {string} */ text) => {
    filter = text;
    redraw();
  };
  return [
    search('Find an object or a column', filter, setFilter),
    found.length === 0 && nothing('Nothing has such a name.'),
    Object.entries(groups).map(([kind, title]) => {
      const members = found.filter((relation) => relation.kind === kind);
      return members.length > 0 && h('section', null, h('h3', null, title), h('ul', null, members.map((relation) => object(relation, actions))));
    }),
  ];
}

/** @param {Relation} relation @param {Actions} actions */
function object(relation, { open, insert }) {
  const { name, kind, columns } = relation, isOpen = unfolded.has(name);
  const starter = kind === 'sink' ? explanationOf(relation) : peekAt(relation);
  const toggle = () => {
    if (!unfolded.delete(name)) unfolded.add(name);
    redraw();
  };
  return h('li', { key: name },
    h('div.object', null,
      h('button', { type: 'button', 'aria-expanded': isOpen, 'aria-label': name, title: name, onclick: toggle },
        icon('chevron'), kindIcon(kind), h('span.name', null, kind === 'system' ? name.replace('streamsql.', '') : name)),
      button('run', '', () => open(starter), { class: 'quiet', title: starter.title, 'aria-label': starter.title })),
    isOpen && h('ul.fields', null, columns.map((column) => h('li', null,
      h('button', { type: 'button', title: [column.name, column.type, column.traits].filter(Boolean).join('\n'), onclick: () => insert(column.sql) },
        h('span.name', null, column.name), h('span.type', null, shortType(column.type)))))));
}

/** @param {string} title @param {string} sql @param {() => void} onclick */
const snippet = (title, sql, onclick) =>
  h('li', null, h('button.snippet', { type: 'button', onclick }, h('span', null, oneLine(title, 80)), h('code', null, highlighted(sql.slice(0, 400)))));

/** @param {Actions} actions */
export const starterList = ({ open }) =>
  h('ul.snippets', null, startersFor(server.relations).map((starter) => snippet(starter.title, starter.sql, () => open(starter))));

/** @param {string} user @param {Actions} actions */
function history(user, { open }) {
  const entries = historyOf(user);
  const clear = () => {
    clearHistory(user);
    redraw();
  };
  if (entries.length === 0) return nothing('What you run is kept here, in this browser, unless it may have a password in it.');
  return [
    h('ul.snippets', null, entries.map(({ sql, at }) => snippet(moment(at, Date.now()), sql, () => open({ title: '', sql, writes: true })))),
    button('close', 'Clear the history', clear, { class: 'quiet' }),
  ];
}
