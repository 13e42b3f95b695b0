// The route /v1/views/NAME/changes, as docs/http.md has a page use it.

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { launch } = require('./browser.js');
const { eventually, otherSite, serve } = require('./server.js');

/** Keeps a view's rows in the page's title, and "closed" once its EventSource gives up. @param {string} url */
function follow(url) {
  const rows = new Map(), events = new EventSource(url, { withCredentials: true });
  events.addEventListener('snapshot_begin', () => rows.clear());
  events.addEventListener('insert', ({ data }) => rows.set(JSON.parse(data).page, JSON.parse(data).n));
  events.addEventListener('delete', ({ data }) => rows.delete(JSON.parse(data).page));
  for (const end of ['snapshot_end', 'step_end']) events.addEventListener(end, () => (document.title = [...rows].sort().join(' ')));
  events.addEventListener('error', () => events.readyState === EventSource.CLOSED && (document.title += ' closed'));
}

test('an EventSource follows a view from a trusted origin, also across a restart', async (t) => {
  const site = () => otherSite(t, (_, response) => response.setHeader('Content-Type', 'text/html').end('<!doctype html>'));
  const [trusted, stranger] = [await site(), await site()];
  const server = await serve(t, `--http-origin=${trusted}`), page = await (await launch(t)).newPage();
  const hasTitle = (/** @type {string} */ wanted) => eventually(async () => assert.equal(await page.title(), wanted));
  const changesOf = (/** @type {string} */ view) => `${server.url}v1/views/${view}/changes`;
  server.write('all.jsonl', '{"page": "z"}\n');
  await server.sql(`CREATE STREAM clicks (page TEXT); CREATE VIEW hits AS SELECT page, count(*) AS n FROM clicks GROUP BY page; INSERT INTO clicks VALUES ('a');
    CREATE STREAM old (page TEXT) WITH (connector = 'file', path = 'all.jsonl'); CREATE VIEW ended AS SELECT page, count(*) AS n FROM old GROUP BY page`);

  await page.goto(stranger);
  await page.evaluate(follow, changesOf('hits'));
  await hasTitle('closed');

  await page.goto(trusted);
  await page.evaluate(follow, changesOf('hits'));
  await hasTitle('a,1');
  const answer = await page.evaluate(async (url) => {
    const headers = { 'Content-Type': 'application/json', 'Idempotency-Key': 'first' };
    return (await fetch(url, { method: 'POST', headers, body: '[{"page": "a"}, {"page": "b"}]' })).json();
  }, `${server.url}v1/streams/clicks/rows`);
  assert.deepEqual(answer, { rows: 2 });
  await hasTitle('a,2 b,1');

  await server.stop();
  await server.start('serve', `--http-origin=${trusted}`);
  await server.sql(`INSERT INTO clicks VALUES ('c')`);
  await hasTitle('a,2 b,1 c,1');
  await server.sql('DROP VIEW hits');
  await hasTitle('a,2 b,1 c,1 closed');

  await page.goto(trusted);
  await page.evaluate(follow, changesOf('ended'));
  await hasTitle('z,1 closed');
});
