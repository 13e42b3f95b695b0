const assert = require('node:assert/strict');
const { test } = require('node:test');
const { launch, openConsole } = require('./browser.js');
const { eventually, serve } = require('./server.js');

const scores = `CREATE TABLE t (k TEXT PRIMARY KEY, n INT); INSERT INTO t VALUES ('a', 9), ('b', 10), ('c', NULL)`;

test('a live table applies changes, in order', async (t) => {
  const server = await serve(t), tab = await openConsole(t, `${server.url}#/sql`);
  await server.sql(scores);
  await tab.run('SELECT * FROM t ORDER BY n DESC', 'Control+Shift+Enter');
  await tab.hasRows('c|NULL', 'b|10', 'a|9');
  await server.sql(`UPDATE t SET n = 11 WHERE k = 'a'; DELETE FROM t WHERE k = 'c'; INSERT INTO t VALUES ('d', -1)`);
  await tab.hasRows('a|11', 'b|10', 'd|-1');

  await tab.run('SELECT n > 0 FROM t EMIT CHANGES');
  await tab.hasRows('f', 't', 't');
  await server.sql(`DELETE FROM t WHERE k = 'a'`);
  await tab.hasRows('f', 't');
  await server.sql('DROP TABLE t');
  await tab.shows('.output', /dropped.*Stopped/);
});

test('a live result is bounded, and says so', async (t) => {
  const server = await serve(t), tab = await openConsole(t, `${server.url}#/sql`);
  await server.sql('CREATE STREAM s (n INT); INSERT INTO s SELECT generate_series(1, 25000)');
  await tab.run('SELECT * FROM s EMIT CHANGES');
  await tab.shows('.status', 'the latest 10,000 of 25,000 rows');
  await server.sql('INSERT INTO s VALUES (7)');
  await eventually(async () => assert.equal((await tab.rows())[0], '7'));

  await tab.run('SELECT n, count(*) FROM s GROUP BY n ORDER BY 2 DESC EMIT CHANGES');
  await tab.shows('.status', 'the first 10,000 of 25,000 rows');
  await server.sql('INSERT INTO s VALUES (24000), (24000)'); // its row was not held
  await eventually(async () => assert.deepEqual((await tab.rows()).slice(0, 3), ['24000|3', '7|2', '1|1']));
});

test('what is held of a changing result is its true start, and never half a step', async (t) => {
  const server = await serve(t), tab = await openConsole(t, server.url);
  const faults = await tab.page.evaluate(async (path) => {
    const { Result } = await import(path);
    const heading = { live: true, columns: [{ class: 'number' }], order: [{ column: 0, descending: true }] };
    const result = new Result(heading, () => {}), found = [];
    let seed = 1, all = /** @type {number[]} */ ([]);
    const random = (/** @type {number} */ below) => (seed = (seed * 48271) % 2147483647) % below;
    const rowsOf = (/** @type {number[]} */ numbers) => numbers.map((n) => [String(n)]);
    for (let step = 0; step < 30; step++) {
      const before = result.rows, deleted = step % 10 === 9 ? all.splice(0) : all.splice(random(3) * 5000, random(9000));
      const inserted = Array.from({ length: random(15000) }, () => random(60000));
      result.apply('delete', rowsOf(deleted));
      result.publish();
      if (result.rows !== before) found.push(`step ${step} shows before its end`);
      result.apply('insert', rowsOf(inserted));
      result.endStep();
      result.publish();
      all = [...all, ...inserted].sort((a, b) => b - a);
      if (result.total !== all.length || String(result.rows) !== String(all.slice(0, result.rows.length))) found.push(`step ${step} is wrong`);
      if (step % 10 === 9 && result.rows.length !== Math.min(all.length, 10000)) found.push(`step ${step} holds too few`);
    }
    return found;
  }, '/console/sql/run.js');
  assert.deepEqual(faults, []);
});

test('live rows sort as the engine does', async (t) => {
  const server = await serve(t), tab = await openConsole(t, `${server.url}#/sql`);
  for (const [type, values] of Object.entries({
    bigint: '-9007199254740993, -9007199254740992, 2, 10, 999999999999999999, 1000000000000000000',
    float8: '-Infinity, -0.5, 1e-05, 3, Infinity, NaN',
    text: 'B, a, ab, é, Ａ, 😀, 😁',
    date: '0100-01-01 BC, 0044-03-15 BC, 0001-01-01, 9999-01-01, 10000-01-01',
    timestamptz: '2025-10-26 02:30:00+02, 2025-10-26 02:10:00+01, 2025-10-26 02:10:00.5+01',
    interval: '-1 days, 23:00:00, 2 days, 100:00:00, 1 mon, 1 year',
  })) {
    const ascending = values.split(', ');
    await server.sql(`CREATE TABLE of_${type} (v ${type}); INSERT INTO of_${type} VALUES ${ascending.map((v) => `('${v}')`).reverse()}`);
    if (type === 'text') assert.equal(await server.sql('SELECT * FROM of_text ORDER BY v'), ascending.join('\n'));
    await tab.run(`SET timezone = 'Europe/Berlin'; SELECT * FROM of_${type} ORDER BY v EMIT CHANGES`);
    await tab.hasRows(...ascending);
  }
});

test('charts choose their axes, follow changes, and can be changed', async (t) => {
  const server = await serve(t), tab = await openConsole(t, `${server.url}#/sql`);
  await server.sql(`CREATE STREAM s (id INT, at TIMESTAMPTZ, city TEXT, sales BIGINT, cost INT);
    INSERT INTO s VALUES (1, '2020-01-01 10:00', 'Oslo', 9007199254740993, 1), (2, '2020-01-01 10:10', 'Oslo', 5, 2), (3, '2020-01-01 10:10', NULL, NULL, 4)`);
  await tab.run('SELECT * FROM s EMIT CHANGES');
  await tab.click('Chart');
  await tab.shows('figcaption', 'sales over at (UTC) 1 without a finite value left out Oslo');
  await tab.page.locator('.chart').hover({ position: { x: 80, y: 80 } });
  await tab.shows('.tooltip', '2020-01-01 10:00:00+00 Oslo 9007199254740993');
  assert((await tab.page.locator('.chart .tick').allTextContents()).includes('10:05'));
  await tab.page.getByLabel('Y', { exact: true }).selectOption('cost');
  await server.sql(`INSERT INTO s VALUES (4, '2020-01-01 10:20', 'Rome', 7, 3)`);
  await tab.shows('figcaption', 'cost over at (UTC) NULL Oslo Rome');
  assert.equal(await tab.page.locator('.chart .series').count(), 3);

  await tab.run('SELECT city, sum(cost) AS cost FROM s GROUP BY city EMIT CHANGES');
  const bars = (/** @type {string} */ wanted) => eventually(async () => assert.equal((await tab.page.locator('.bar text').allTextContents()).join(' '), wanted));
  await bars('NULL 4 Oslo 3 Rome 3');
  await server.sql(`INSERT INTO s VALUES (5, now(), 'Rome', 0, 5), (6, now(), 'Oslo', 0, -5)`);
  await bars('Rome 8 NULL 4 Oslo -2');
  await tab.run(`SELECT 'no numbers'`);
  await tab.shows('.output', 'A chart needs a column of numbers.');
});

test('more tabs with live queries than a browser has connections', async (t) => {
  const server = await serve(t), context = await launch(t), tabs = [];
  await server.sql(scores);
  for (let i = 0; i < 7; i++) {
    const tab = await openConsole(t, `${server.url}#/sql`, { context });
    await tab.run('SELECT count(*) FROM t EMIT CHANGES');
    await tab.hasRows('3');
    await tab.setHidden(true);
    tabs.push(tab);
  }
  await server.sql(`DELETE FROM t WHERE k = 'a'`);
  await tabs[0].shows('.messages', 'another tab');
  await tabs[0].setHidden(false);
  await tabs[0].hasRows('2');
});
