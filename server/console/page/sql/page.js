import { h, redraw } from '../lib/dom.js';
import { linkTo, route } from '../lib/route.js';
import { button } from '../lib/widgets.js';
import { refreshAll, server } from '../watch.js';
import { Editor } from './editor.js';
import { remember, saveDraft, savedDraft } from './history.js';
import { Output } from './output.js';
import { Run } from './run.js';
import { sidebar, starterList } from './sidebar.js';

/** @import { Starter } from './starters.js' */

const editor = new Editor(savedDraft(), {
  run: runEditor,
  change() {
    saveDraft(editor.text);
    redraw();
  },
});
const output = new Output();

/** The latest run, and the editor's text before its SQL. @type {{run: Run, before: string} | null} */
let latest = null;

const user = () => server.overview?.user ?? '';

/** A live query gives way to the next run. Anything else may be writing, and has to be stopped first. */
const isBusy = () => latest?.run.state === 'running' && !latest.run.isLive;

/** @param {boolean} live */
function runEditor(live) {
  const { sql, start } = editor.runnable;
  if (!sql.trim() || isBusy()) return;
  remember(user(), sql);
  execute({ sql, live }, editor.text.slice(0, start));
}

/** @param {{sql: string, live: boolean}} request @param {string} before */
async function execute(request, before) {
  latest?.run.stop();
  tabs.postMessage('run');
  editor.markMistake(null);
  let isLiveKnown = false;
  const run = new Run(request, () => {
    if (run.isLive && !isLiveKnown) refreshAll(); // the statements before it may have made objects
    isLiveKnown = run.isLive;
    if (route().page === 'sql') redraw();
  });
  latest = { run, before };
  redraw();
  await run.ended;
  if (run.offset !== undefined && editor.text.startsWith(before + request.sql)) editor.markMistake(before.length + run.offset);
  refreshAll();
}

// A browser has six connections to a host for all of its tabs, and each live query takes one. So a hidden tab
// gives up its own when another starts a run, and takes it up again if that repeats no other statement.
const tabs = new BroadcastChannel('streamsql.runs');
tabs.onmessage = () => {
  if (document.hidden && latest?.run.isLive) latest.run.stop('parked');
};
document.addEventListener('visibilitychange', () => {
  if (!document.hidden && latest?.run.state === 'parked' && latest.run.statements.length === 1) execute(latest.run.request, latest.before);
});
addEventListener('pagehide', () => latest?.run.stop());

/** Replaces the editor's text, which goes to the history. @param {Starter} starter */
export function openInEditor({ sql, view, writes }) {
  remember(user(), editor.text);
  editor.text = sql;
  saveDraft(sql);
  location.hash = linkTo('sql');
  if (!writes) {
    output.mode = view ?? 'table';
    runEditor(false);
  }
  redraw();
  requestAnimationFrame(() => editor.focus());
}

const actions = { open: openInEditor, insert: (/** @type {string} */ text) => editor.insert(text) };

function toolbar() {
  const key = /Mac|iP/.test(navigator.userAgent) ? '⌘' : 'Ctrl', run = latest?.run, disabled = isBusy();
  return h('div.toolbar', null,
    button('run', editor.runnable.isPart ? 'Run selection' : 'Run', () => runEditor(false), { class: 'primary', disabled }),
    button('live', 'Run live', () => runEditor(true), { disabled, title: 'Keep the answer current, as EMIT CHANGES does' }),
    run?.state === 'running' && button('stop', 'Stop', () => run.stop()),
    h('span.keys', null, h('kbd', null, `${key} ↵`), ' runs', h('kbd', null, `${key} ⇧ ↵`), ' runs live'));
}

/** @param {Overview} overview */
export function sqlPage(overview) {
  const before = latest?.before ?? '';
  return h('main.sql', null,
    sidebar(overview.user, actions),
    h('div.workbench', null,
      toolbar(),
      editor.element,
      latest ? output.view(latest.run, (offset) => editor.focus(before.length + offset), before)
        : h('section.beginning', null, h('h2', null, 'Start with one of these'), starterList(actions))));
}
