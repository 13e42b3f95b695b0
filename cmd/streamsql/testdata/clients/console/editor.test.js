const assert = require('node:assert/strict');
const { test } = require('node:test');
const { openConsole } = require('./browser.js');
const { eventually, serve } = require('./server.js');

/** @param {import('./server.js').Scope} scope */
async function openEditor(scope) {
  const server = await serve(scope);
  return { server, tab: await openConsole(scope, `${server.url}#/sql`) };
}

test('statements show their tags, and values their exact text', async (t) => {
  const { tab } = await openEditor(t);
  await tab.run(`CREATE TABLE t (n BIGINT, d NUMERIC(30, 20), s TEXT);
    INSERT INTO t VALUES (9007199254740993, 0.1, NULL), (9007199254740992, NULL, 'NULL'), (-1, 1, E'a\\nb');
    SELECT count(*) FROM t;
    SELECT * FROM t ORDER BY n DESC`);
  const rows = ['9007199254740993|0.10000000000000000000|NULL', '9007199254740992|NULL|NULL', '-1|1.00000000000000000000|a↵b'];
  await tab.hasRows(...rows);
  assert.equal(await tab.page.locator('.grid .null').count(), 2);
  await tab.shows('.log strong', 'CREATE TABLE INSERT 0 3 SELECT 1 SELECT 3');
  await tab.shows('.editor .sql-keyword', /^CREATE TABLE INSERT INTO VALUES/);

  await tab.page.getByTitle('Sort by n').click();
  await tab.hasRows(...rows.toReversed());
  await tab.region('Rows').press('Enter');
  await eventually(async () => assert.equal(await tab.page.locator('.inspector dd').last().textContent(), 'a\nb'));
  await tab.page.locator('.log').getByRole('button').first().click();
  await tab.hasRows('3');
});

test('an error is placed in the editor, also that of a selection', async (t) => {
  const { tab } = await openEditor(t);
  const sql = `nonsense;\nSELECT '😀', pagee FROM (SELECT 1 AS page) t;\nnonsense`;
  await tab.editor.fill(sql);
  await tab.editor.evaluate((/** @type {HTMLTextAreaElement} */ area, [from, to]) => area.setSelectionRange(from, to), [10, sql.lastIndexOf('\n')]);
  await tab.click('Run selection');
  await tab.shows('.failure', /column "pagee" does not exist ?42703 Hint: Did you mean "page"\? Line 2, column 13/);
  await tab.shows('.editor mark', 'pagee');
  await tab.page.locator('.place').click();
  await tab.page.keyboard.press('Delete');
  assert.match(await tab.editor.inputValue(), /', agee FROM/);
  assert.equal(await tab.page.locator('.editor mark').count(), 0);

  await tab.run(`SELECT '😀', größe + 1`);
  await tab.shows('mark', /^größe größe$/);
  await tab.run(`SELECT repeat('😀', 100)`);
  await tab.hasRows(`${'😀'.repeat(63)}…`);
});

test('notices, plans, and what does not outlast a run', async (t) => {
  const { server, tab } = await openEditor(t);
  await server.sql(`CREATE STREAM s (at TIMESTAMPTZ, WATERMARK FOR at AS at);
    CREATE VIEW daily AS SELECT count(*) FROM TUMBLE(s, at, INTERVAL '1 day') GROUP BY window_end; INSERT INTO s VALUES ('2020-01-01')`);
  await tab.run('SELECT * FROM daily');
  await tab.shows('.output', /is empty while its windows are open.*No rows\./);
  await tab.run('EXPLAIN ANALYZE VIEW daily');
  await eventually(async () => assert.match(await tab.page.locator('.plan').innerText(), /\n {2}.*<- bottleneck/));
  await tab.run(`SET timezone = 'Asia/Tokyo'; BEGIN; INSERT INTO s VALUES ('2020-01-01')`);
  await tab.shows('.messages', /the run ended within a transaction.*was rolled back.*last until the end of this run/);
  assert.equal(await server.sql('SELECT count(*) FROM s'), '1');
});

test('a large result is cut, and only what is in sight is drawn', async (t) => {
  const { tab } = await openEditor(t);
  await tab.run('SELECT * FROM generate_series(1, 1000000)');
  await tab.shows('.status', 'Cut the first 10,000 rows; there are more');
  await tab.region('Rows').evaluate((area) => area.scrollTo(0, area.scrollHeight));
  await eventually(async () => assert.equal((await tab.rows()).at(-1), '10000'));
  assert((await tab.rows()).length < 100);
});

test('Stop, and closing the tab, end the query on the server', async (t) => {
  const { server, tab } = await openEditor(t);
  const has = (/** @type {string} */ count) =>
    eventually(async () => assert.equal(await server.sql(`SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'SELECT 7%'`), count));
  await tab.run('SELECT 7, count(*) FROM generate_series(1, 1000000000000)');
  await has('1');
  await tab.shows('.status', 'Running');
  await tab.click('Stop');
  await has('0');
  await tab.shows('.output', /cut off.*Stopped/);
  await tab.run('CREATE STREAM s (n INT); SELECT 7 FROM s EMIT CHANGES');
  await has('1');
  await tab.page.close();
  await has('0');
});

test('the history and the draft outlast a reload, but keep no secrets', async (t) => {
  const { tab } = await openEditor(t);
  await tab.run('SELECT 42');
  await tab.hasRows('42');
  await tab.run(`CREATE SECRET s AS 'sesame'`);
  await tab.shows('.log', 'CREATE SECRET');
  assert.doesNotMatch(await tab.page.evaluate(() => JSON.stringify([{ ...localStorage }, { ...sessionStorage }])), /sesame/);
  await tab.editor.fill('SELECT unfinished');
  await tab.page.reload();
  assert.equal(await tab.editor.inputValue(), 'SELECT unfinished');
  await tab.click('History');
  await tab.page.locator('.sidebar .snippet', { hasText: 'SELECT 42' }).click();
  assert.equal(await tab.editor.inputValue(), 'SELECT 42');
  await tab.shows('.sidebar code', /^SELECT unfinished SELECT 42$/);
});

test('the history leaves out each credential that the server masks', async (t) => {
  const { tab } = await openEditor(t);
  const harmless = [`url = 'postgres://db:5432/shop'`, `key = 'passenger'`];
  const credentials = [
    ...['passphrase', 'authorization', 'sasl.jaas.config', 'db_pass', 'pwd', 'access_key', 'ssl.key', '"signing-key"'].map((name) => `${name} = 'x'`),
    ...['postgres://ann:a/b c@db', 'https://hook?signature=x', 'https://hook?api-key=x', 'host=db pwd=x'].map((url) => `url = '${url}'`),
  ];
  const kept = await tab.page.evaluate(async ({ path, options }) => {
    const { historyOf, remember } = await import(path);
    for (const option of options) remember('ann', option);
    return historyOf('ann').map((/** @type {{sql: string}} */ entry) => entry.sql);
  }, { path: '/console/sql/history.js', options: [...harmless, ...credentials] });
  assert.deepEqual(kept, harmless.toReversed());
});

test('the sidebar lists columns, and its starters fit names that need quotes', async (t) => {
  const { server, tab } = await openEditor(t);
  await server.sql(`CREATE SCHEMA "My"; CREATE STREAM "My"."S s" ("At" TIMESTAMPTZ, "group" TEXT);
    CREATE VIEW "By time" AS SELECT "At", "group", count(*) AS "N" FROM "My"."S s" GROUP BY 1, 2;
    CREATE VIEW "select" AS SELECT "group", count(*) AS "N" FROM "My"."S s" GROUP BY 1; INSERT INTO "My"."S s" VALUES (now(), 'g')`);
  await tab.click('My.S s');
  await tab.shows('.fields', 'At timestamptz group text');
  await tab.page.locator('.fields').getByText('group').click();
  assert.equal(await tab.editor.inputValue(), '"group"');

  await tab.click('Starters');
  const starters = tab.page.locator('.sidebar .snippet');
  await eventually(async () => assert.equal(await starters.count(), 6));
  const answers = ['N over At', 'N by group', 'Live 1 row', /1 row · [\d.]+ .s/, 'Status: running', '2 rows'];
  for (const [i, answer] of answers.entries()) {
    await starters.nth(i).click();
    await tab.shows('.output', answer);
    await tab.page.locator('.output[aria-busy=false]').waitFor();
  }
});
