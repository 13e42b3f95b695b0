const assert = require('node:assert/strict');
const { once } = require('node:events');
const { Readable } = require('node:stream');
const { text } = require('node:stream/consumers');
const { pipeline } = require('node:stream/promises');
const { afterEach, beforeEach, test } = require('node:test');
const pg = require('pg');
const copy = require('pg-copy-streams');
const Cursor = require('pg-cursor');

const connectionString = process.env.DATABASE_URL;
assert.ok(connectionString, 'DATABASE_URL is not set');

let pool, client;

beforeEach(async () => {
  pool = new pg.Pool({ connectionString });
  client = await pool.connect();
  await client.query('TRUNCATE typed; TRUNCATE items');
});

afterEach(() => {
  client.release();
  return pool.end();
});

const rows = async (text, values) => (await client.query({ text, values, rowMode: 'array' })).rows;

test('a script', async () => {
  const results = await client.query(`CREATE STREAM s (n INT); CREATE VIEW total AS SELECT sum(n) FROM s;
    INSERT INTO s VALUES (1), (2); SELECT * FROM total`);
  assert.deepEqual(results.map((r) => r.command), ['CREATE', 'CREATE', 'INSERT', 'SELECT']);
  assert.deepEqual(results[3].rows, [{ sum: '3' }]);
});

test('types', async () => {
  const row = {
    id: 1, flag: true, small: -7, big: '4611686018427387904', single: 1.5, wide: -2.5e100, price: '-12.30',
    note: "it's \\ é漢", code: 'abc', raw: Buffer.from([0, 255]), token: '00000010-0000-0000-0000-000000000000',
    day: new Date(1999, 11, 31), clock: '23:59:01.0005', stamp: new Date(2025, 0, 31, 9), instant: new Date(1700000000123),
    span: '3 days', doc: { a: [1, null] }, tree: { b: 'é' }, numbers: [1, null, -3], words: ['a,b', 'c"d', '', 'NULL'],
  };
  const values = Object.values(row);
  await client.query(`INSERT INTO typed VALUES (${values.map((_, i) => `$${i + 1}`)})`, values);
  const [got] = (await client.query('SELECT * FROM typed WHERE instant = $1 AND id = ANY($2)', [row.instant, [1, 2]])).rows;
  assert.deepEqual({ ...got, span: got.span.toPostgres() }, row);
  const binary = await client.query({ text: 'SELECT id, flag, single, code::text FROM typed WHERE id = $1', values: [1], binary: true });
  assert.deepEqual([binary.rows[0].id, binary.rows[0].flag, binary.rows[0].code], [1, true, 'abc']);
});

test('named statements, errors and savepoints', async () => {
  const insert = (id) => client.query({ name: 'insert', text: 'INSERT INTO items (id) VALUES ($1)', values: [id] });
  await client.query('BEGIN');
  await insert(1);
  await client.query('SAVEPOINT here');
  await assert.rejects(insert(1), { code: '23505', detail: 'Key (id)=(1) already exists.' });
  await assert.rejects(insert(2), { code: '25P02' });
  await client.query('ROLLBACK TO here');
  await insert(3);
  await client.query('COMMIT');
  await assert.rejects(rows('SELECT nme FROM items'), { code: '42703', position: '8' });
  await client.query('INSERT INTO items (id, name) SELECT * FROM unnest($1::int[], $2::text[])', [[4, 5], ['a', 'b']]);
  assert.deepEqual(await rows('SELECT id FROM items ORDER BY id LIMIT $1', [3]), [[1], [3], [4]]);
});

test('notices', async () => {
  const [[notice]] = await Promise.all([once(client, 'notice'), client.query('DROP TABLE IF EXISTS nothing')]);
  assert.match(notice.message, /skipping/);
});

test('statement_timeout', async () => {
  const hasty = new pg.Client({ connectionString, statement_timeout: 20 });
  await hasty.connect();
  await assert.rejects(hasty.query('SELECT pg_sleep(60)'), { code: '57014' }).finally(() => hasty.end());
});

test('COPY', async () => {
  await pipeline(Readable.from(['1,a,', '2\n']), client.query(copy.from('COPY items FROM STDIN CSV')));
  assert.equal(await text(client.query(copy.to('COPY items TO STDOUT'))), '1\ta\t2.00\n');
});

test('changes as events, until a cancel', async () => {
  await pool.query("INSERT INTO clicks VALUES ('a')");
  const changes = client.query(new pg.Query("SELECT page, n FROM hits WHERE page = 'a' EMIT CHANGES"));
  assert.deepEqual((await once(changes, 'row'))[0], { op: '+', page: 'a', n: '1' });
  const [[error]] = await Promise.all([once(changes, 'error'), pool.query('SELECT pg_cancel_backend($1)', [client.processID])]);
  assert.equal(error.code, '57014');
  assert.deepEqual(await rows('SELECT 1'), [[1]]);
});

test('cursors', async () => {
  const numbers = client.query(new Cursor('SELECT generate_series(1, $1::int)', [150]));
  for (const count of [100, 50, 0]) {
    assert.equal((await numbers.read(100)).length, count);
  }
  const changes = client.query(new Cursor('SELECT page FROM hits WHERE page > $1 EMIT CHANGES', ['a']));
  for (const page of ['b', 'c']) {
    await pool.query('INSERT INTO clicks VALUES ($1)', [page]);
    assert.deepEqual(await changes.read(100), [{ op: '+', page }]);
  }
  await changes.close();
  assert.deepEqual(await rows('SELECT 1'), [[1]]);
});

test('metadata', async () => {
  const [[oid]] = await rows("SELECT 'items'::regclass::oid");
  const { fields } = await client.query('SELECT name, 1 AS one FROM items');
  assert.deepEqual(fields.map((f) => [f.name, f.dataTypeID, f.tableID, f.columnID]), [['name', 1043, oid, 2], ['one', 23, 0, 0]]);
});
