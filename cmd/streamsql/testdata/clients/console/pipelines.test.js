const assert = require('node:assert/strict');
const { test } = require('node:test');
const { openConsole } = require('./browser.js');
const { demo, eventually, serve } = require('./server.js');
const { hostile, makeTrouble } = require('./trouble.js');

/** Checks that no object covers another, and returns where each is. @param {import('playwright-core').Page} page */
async function placesOf(page) {
  const boxes = await page.locator('.node').evaluateAll((nodes) =>
    nodes.map((node) => ({ name: node.querySelector('.name')?.textContent, ...node.getBoundingClientRect().toJSON() })));
  for (const [i, a] of boxes.entries()) {
    for (const b of boxes.slice(0, i)) {
      assert(a.right <= b.left || b.right <= a.left || a.bottom <= b.top || b.bottom <= a.top, `${a.name} covers ${b.name}`);
    }
  }
  return Object.fromEntries(boxes.map((box) => [box.name, box]));
}

test('the demo is a graph with rates, and each object has its detail', async (t) => {
  const server = await demo(t), tab = await openConsole(t, server.url);
  await tab.shows(tab.node('hits'), /[\d.]+k rows\/s (.+ · )?p99 /); // on a busy machine it is over its target
  const at = await placesOf(tab.page);
  assert(at.clicks.right < at.hits.left && at.hits.right < at.top_pages.left && at.top_pages.right < at.leaderboard.left);
  assert.equal(await tab.page.locator('.edge').count(), 6);
  await tab.shows('.edge-label', /[\d.]+k\/s/);

  await tab.node('hits').click();
  await tab.shows(tab.region('Latency'), /target 100 ms.*p50 .* p99 /);
  await eventually(async () => assert.match(String(await tab.region('Latency').locator('.stroke').first().getAttribute('d')), /^(M[\d.,L]+)+$/));
  await tab.shows(tab.region('Latency by stage'), /source wait .* 20 ms queue .* 30 ms compute .* commit .* 10 ms Steps take up to/);
  await tab.shows(tab.region('Operators'), /salted aggregate/);
  await tab.shows(tab.region('Operators'), 'bottleneck');
  await tab.shows(tab.region('Hot keys'), /page_1 \d+% \d/);
  await tab.shows(tab.region('Workers'), 'The busiest of 4');
  await tab.shows(tab.region('State'), /[\d,]+ rows in .* Unbounded/);
  await tab.shows(tab.region('Slowest steps'), /\d\d:\d\d:\d\d/);

  await tab.node('traffic').press('Enter');
  await tab.shows('.remarks', /Waiting for .*clicks.*watermark/);
  assert.equal(await tab.page.evaluate(() => document.activeElement?.querySelector('.name')?.textContent), 'traffic');
  await tab.click('Query');
  await tab.shows('.output', /Live .*window_start/);

  await tab.page.setViewportSize({ width: 375, height: 700 });
  for (const name of ['SQL', 'Rejects', 'Pipelines']) {
    await tab.go(name);
    const main = tab.page.locator(`main.${name.toLowerCase()}`);
    await eventually(async () => assert(await main.evaluate((page) => Math.max(page.scrollWidth, document.body.scrollWidth) <= innerWidth), `${name} is too wide`));
  }
});

test('problems are on the first screen, and hostile names stay text', async (t) => {
  const server = await serve(t);
  await makeTrouble(t, server);
  const tab = await openConsole(t, server.url);
  for (const problem of [
    `Failed unit_price division by zero affects ${hostile}`, /Outbox full hook \S+ answered 503/, 'Rejects readings 3 records rejected',
  ]) await tab.shows(tab.region('Problems'), problem);
  await eventually(async () => {
    // A busy machine adds problems of its own, which can come before this one.
    await tab.page.getByRole('button', { name: 'Show all' }).evaluateAll((buttons) => buttons.forEach((button) => button.dispatchEvent(new Event('click'))));
    assert.match((await tab.region('Problems').innerText()).replace(/\s+/g, ' '), /Silent orders silent for \d+ s, watermark .* affects per_hour/);
  });
  await tab.shows('.pipeline h3', 'Pipeline default Pipeline hot Pipeline export');
  await tab.shows('.edge-label.pressed', 'queued');

  await tab.region('Problems').getByText('hook', { exact: true }).click();
  await tab.shows('.remarks', /Waiting for sink hook: .* its outbox is full/);
  await tab.shows(tab.region('Outbox'), /of 1 MiB .* Delivered 0 rows/);
  await tab.node('readings').click();
  await tab.shows(tab.region('Partitions'), / idle .* \d+ s/);
  await tab.node('by_who').click();
  await tab.shows(tab.region('Hot keys'), hostile);
  await tab.node(hostile).click();
  await tab.shows('.detail h2', hostile);
  await tab.shows(tab.region('Definition'), hostile);

  await tab.go('SQL');
  await tab.click(hostile);
  await tab.shows('.fields', hostile);
  await tab.run(`SELECT '${hostile}' AS "${hostile}", now() AS at, 1 AS n; SELECT '${hostile}'::int`);
  await tab.shows('.failure', `"${hostile}"`);
  await tab.shows('.grid', new RegExp(`${hostile.slice(0, 9)}.*${hostile.slice(0, 9)}`));
  await tab.click('Chart');
  await tab.shows('.legend', hostile);
  assert.equal(await tab.page.locator('main img').count(), 0);
});

test('rejects can be filtered, and show their bytes', async (t) => {
  const server = await serve(t);
  await makeTrouble(t, server);
  await eventually(async () => assert.equal(await server.sql(`SELECT count(*) FROM streamsql.rejects WHERE kind <> 'late'`), '4'));
  const tab = await openConsole(t, server.url);
  await tab.region('Problems').getByText('3 records rejected').click();
  await tab.shows('.tally', '3 rejects');
  await tab.shows('.reject-list', `{"at": "${hostile}"}`);
  await tab.page.getByRole('searchbox').fill('NO json');
  await tab.shows('.tally', '1 reject');
  await tab.page.locator('summary').press('Enter');
  await tab.shows('.parts', /north.jsonl:4 .*\\xff\\x00 is no JSON Bytes 0000 ff 00 20 69/);
  await tab.page.getByRole('searchbox').fill('');
  await tab.page.getByLabel('Object').selectOption('');
  await tab.page.getByLabel('Kind').selectOption('expression');
  await tab.shows('summary', /^\S+ \S+ unit_price expression – division by zero \(10, 0\)$/);
});

test('from no object to sixty', async (t) => {
  const server = await serve(t), tab = await openConsole(t, server.url);
  await tab.click('Start with an example');
  await tab.click('Run');
  await tab.hasRows('/docs|1|310', '/home|2|120');
  await tab.go('Pipelines');
  await tab.shows('.node .name', /^clicks hits$/);

  const name = (/** @type {number} */ i) => (i < 0 ? 'hits' : `v${i}_${'long_'.repeat(i % 11)}`);
  const views = Array.from({ length: 57 }, (_, i) => `CREATE VIEW ${name(i)} AS SELECT page FROM ${name(Math.floor(i / 4) - 1)}
    ${i % 5 ? '' : 'JOIN (SELECT DISTINCT page FROM clicks) c USING (page)'};`);
  await server.sql(`${views.join('')} CREATE TABLE alone (n INT)`);
  await eventually(async () => assert.equal(Object.keys(await placesOf(tab.page)).length, 60));
  await tab.page.getByRole('searchbox').fill('v22_');
  await tab.shows('.node .name', new RegExp(`^clicks hits ${name(0)} ${name(4)} ${name(22)}$`));
});

test('a view that another client replaces shows its new definition', async (t) => {
  const server = await serve(t);
  await server.sql('CREATE TABLE t (n INT); CREATE VIEW v AS SELECT min(n) AS n FROM t');
  const tab = await openConsole(t, server.url);
  await tab.shows(tab.region('Definition'), 'min(n)');
  await server.sql('CREATE OR REPLACE VIEW v AS SELECT max(n) AS n FROM t');
  await tab.shows(tab.region('Definition'), 'max(n)');
});

test('a restart shows, and the page recovers', async (t) => {
  const whileStarting = /status of 503/;
  const server = await serve(t), tab = await openConsole(t, `${server.url}#/sql`, { expected: whileStarting });
  await tab.run('CREATE TABLE t (n INT); INSERT INTO t VALUES (1); SELECT * FROM t EMIT CHANGES');
  await tab.hasRows('1');
  await server.stop();
  await tab.shows('.failure', 'the connection to the server was lost');
  await tab.shows('.banner', 'Disconnected');
  await server.start('serve');
  await tab.shows('.banner', 'The server restarted');
  await tab.run('SELECT n + 1 FROM t');
  await tab.hasRows('2');
});

test('polling has one request at a time, and none from a hidden tab', async (t) => {
  const server = await serve(t), tab = await openConsole(t, server.url);
  await tab.shows('main', 'No pipelines yet');
  const [whileAsking, whileHidden, afterwards] = await tab.page.evaluate(async (path) => {
    const { refresh } = await import(path), fetch = window.fetch;
    const hide = (/** @type {boolean} */ value) => Object.defineProperty(document, 'hidden', { value, configurable: true });
    let asked = 0;
    window.fetch = (...args) => {
      asked++;
      return fetch(...args);
    };
    let answered = refresh();
    while (asked === 0) { // the page's own request is under way
      hide(true);
      await new Promise((resolve) => setTimeout(resolve));
      hide(false);
      asked = 0;
      answered = refresh();
    }
    asked = 0;
    refresh();
    const counts = [asked];
    hide(true);
    await answered;
    for (const hidden of [true, false]) {
      hide(hidden);
      asked = 0;
      document.dispatchEvent(new Event('visibilitychange'));
      counts.push(asked);
    }
    return counts;
  }, '/console/watch.js');
  assert.deepEqual({ whileAsking, whileHidden, afterwards }, { whileAsking: 0, whileHidden: 0, afterwards: 1 });
});
