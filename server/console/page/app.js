// The frame around the three pages.

import { hasTicket } from './api.js';
import { h, mount, redraw } from './lib/dom.js';
import { clock, count, sum } from './lib/format.js';
import { icon } from './lib/icons.js';
import { linkTo, route } from './lib/route.js';
import { badge, button } from './lib/widgets.js';
import { loginPage, signOut } from './login.js';
import { pipelinesPage } from './pipelines/page.js';
import { rejectsPage } from './rejects/page.js';
import { sqlPage } from './sql/page.js';
import { refreshAll, server } from './watch.js';

/** @import { Child } from './lib/dom.js' */
/** @import { Page } from './lib/route.js' */

const pages = {
  pipelines: { title: 'Pipelines', view: pipelinesPage },
  sql: { title: 'SQL', view: sqlPage },
  rejects: { title: 'Rejects', view: rejectsPage },
};

/** @param {Page} page @param {Child} [mark] */
const tab = (page, mark) =>
  h('a', { href: linkTo(page), 'aria-current': route().page === page ? 'page' : null }, icon(page), pages[page].title, mark);

/** @param {Overview | null} overview */
function topBar(overview) {
  const problems = overview?.problems ?? [];
  const rejected = sum(overview?.nodes.map((node) => node.rejected) ?? []);
  return h('header.top', null,
    h('a.brand', { href: linkTo('pipelines') }, h('img', { src: 'console/icon.svg', alt: '', width: 22, height: 22 }), h('span', null, 'streamsql')),
    h('nav', { 'aria-label': 'Pages' },
      tab('pipelines', problems.length > 0 && badge(problems[0].grave ? 'grave' : 'warning', problems.length)),
      tab('sql'),
      tab('rejects', rejected > 0 && badge('plain', count(rejected)))),
    overview && h('div.session', null,
      h('span.pulse', { class: server.failure ? 'grave' : 'good' }, server.failure ? 'Disconnected' : `${clock(overview.now)} UTC`),
      h('span.user', null, h('span', null, overview.user), badge('plain', overview.role)),
      hasTicket() && h('button.button.quiet', { type: 'button', onclick: signOut }, 'Sign out')));
}

/** @param {Overview | null} overview */
function banner(overview) {
  if (server.failure) {
    const { message, hint = '' } = server.failure;
    return h('div.banner.grave', { role: 'alert' }, icon('alert'),
      h('span', null, h('strong', null, `Disconnected: ${message}. `), hint, overview && ` What you see is from ${clock(overview.now)} UTC.`, ' Trying again…'));
  }
  const dismiss = () => {
    server.hasRestarted = false;
    redraw();
  };
  return overview && server.hasRestarted && h('div.banner.info', { role: 'status' }, icon('info'),
    h('span', null, `The server restarted at ${clock(overview.started)} UTC, and its counts began anew.`),
    button('close', '', dismiss, { class: 'quiet', 'aria-label': 'Dismiss' }));
}

function app() {
  const { overview } = server, page = pages[route().page];
  document.title = `${server.needsLogin ? 'Sign in' : page.title} · streamsql`;
  return server.needsLogin ? loginPage() : [topBar(overview), banner(overview), overview && page.view(overview)];
}

addEventListener('hashchange', () => {
  redraw();
  refreshAll();
});
mount(/** @type {Element} */ (document.getElementById('app')), app);
refreshAll();
