// Keeps the page's picture of the server current, with one request at a time and none while it is hidden.

import { CallError, failureOf, get } from './api.js';
import { redraw } from './lib/dom.js';
import { route } from './lib/route.js';
import { Rates, countsOf } from './rates.js';

export const server = {
  /** The latest that has come. @type {Overview | null} */
  overview: null,
  /** @type {Relation[]} */
  relations: [],
  rates: new Rates(),
  /** Why there is no later overview. @type {Failure | null} */
  failure: null,
  needsLogin: false,
  hasRestarted: false,
  /** The object whose detail is asked for. */
  focus: '',
};

/** Another client can replace or alter an object, which changes no name. */
const catalogLife = 10_000;

let timer = 0, isAsking = false, isWanted = false;
/** When to ask for the catalog again, by performance.now. */
let catalogDue = 0;

/** Asks now, or as soon as the present answer has come. */
export async function refresh() {
  clearTimeout(timer);
  isWanted = isAsking;
  if (isAsking || document.hidden) return;
  isAsking = true;
  const began = performance.now();
  await ask();
  isAsking = false;
  redraw();
  if (server.needsLogin) return;
  // A server that is slow to answer is asked less often.
  const usual = route().page === 'pipelines' || server.failure ? 1000 : 4000;
  timer = setTimeout(refresh, isWanted ? 0 : Math.max(usual, Math.min(5000, 3 * (performance.now() - began))));
}

/** Is refresh for when definitions may have changed. */
export function refreshAll() {
  catalogDue = 0;
  return refresh();
}

/** @param {string} name */
export function focusOn(name) {
  if (name === server.focus) return;
  server.focus = name;
  refresh();
}

/** @param {Overview | null} overview */
const namesOf = (overview) => JSON.stringify(overview?.nodes.map((node) => node.name));

async function ask() {
  try {
    const before = server.overview;
    const overview = await get('overview', { focus: route().page === 'pipelines' ? server.focus : '' });
    const isAnotherProcess = before !== null && before.started !== overview.started;
    if (performance.now() >= catalogDue || isAnotherProcess || namesOf(before) !== namesOf(overview)) {
      catalogDue = performance.now() + catalogLife;
      server.relations = await get('catalog');
    }
    if (isAnotherProcess) Object.assign(server, { hasRestarted: true, rates: new Rates() });
    server.rates.note(overview.now, countsOf(overview));
    Object.assign(server, { overview, failure: null, needsLogin: false });
  } catch (error) {
    catalogDue = 0;
    server.failure = failureOf(error);
    server.needsLogin = error instanceof CallError && error.status === 401;
  }
}

document.addEventListener('visibilitychange', refresh);
