import asyncio
import io
import json

import asyncpg
import pytest
import pytest_asyncio

pytestmark = pytest.mark.asyncio


@pytest_asyncio.fixture
async def pool(url):
    async with asyncpg.create_pool(url, min_size=1, max_size=2) as pool:
        await pool.execute("TRUNCATE typed; TRUNCATE items")
        yield pool


@pytest_asyncio.fixture
async def conn(pool):
    async with pool.acquire() as conn:
        yield conn


async def test_definitions(conn, pool):
    async with conn.transaction():
        await conn.execute("CREATE STREAM s (n INT); CREATE VIEW total AS SELECT sum(n) FROM s")
        await conn.executemany("INSERT INTO s VALUES ($1)", [(n,) for n in range(1000)])
    assert await pool.fetchval("SELECT * FROM total") == 499500


async def test_types(conn, row):
    row |= {"doc": json.dumps(row["doc"]), "tree": json.dumps(row["tree"], ensure_ascii=False)}
    await conn.execute(f"INSERT INTO typed VALUES ({', '.join(f'${i + 1}' for i in range(len(row)))})", *row.values())
    await conn.copy_records_to_table("typed", records=[tuple((row | {"id": 2}).values())])
    assert [dict(r) for r in await conn.fetch("SELECT * FROM typed ORDER BY id")] == [row, row | {"id": 2}]
    for name in row.keys() - {"id", "doc"}:
        assert await conn.fetchval(f"SELECT count(*) FROM typed WHERE {name} = $1", row[name]) == 2, name
    assert await conn.fetchval("SELECT ROW(1, 'a', $1::date[])", [row["day"]]) == (1, "a", [row["day"]])


async def test_codecs(conn):
    await conn.set_type_codec("jsonb", encoder=json.dumps, decoder=json.loads, schema="pg_catalog")
    assert await conn.fetchval("SELECT $1::jsonb -> 'a'", {"a": [1]}) == [1]


async def test_errors_and_savepoints(conn):
    with pytest.raises(asyncpg.UniqueViolationError):
        await conn.executemany("INSERT INTO items (id) VALUES ($1)", [(5,), (6,), (5,)])
    async with conn.transaction(isolation="repeatable_read"):
        await conn.execute("INSERT INTO items (id) VALUES (1)")
        with pytest.raises(asyncpg.UndefinedColumnError):
            async with conn.transaction():
                await conn.execute("DELETE FROM items")
                await conn.fetch("SELECT nothing FROM items")
    assert await conn.fetchval("SELECT array_agg(id) FROM items") == [1]


async def test_cached_statement_follows_a_new_column(conn):
    await conn.execute("CREATE TABLE growing (a INT PRIMARY KEY); INSERT INTO growing VALUES (1)")
    assert tuple(await conn.fetchrow("SELECT * FROM growing")) == (1,)
    await conn.execute("ALTER TABLE growing ADD COLUMN b INT DEFAULT 2")
    assert tuple(await conn.fetchrow("SELECT * FROM growing")) == (1, 2)


async def test_notices(conn):
    notices = asyncio.Queue()

    def listener(_, notice):
        notices.put_nowait(notice.message)

    conn.add_log_listener(listener)
    await conn.execute("DROP TABLE IF EXISTS nothing")
    assert "skipping" in await notices.get()
    conn.remove_log_listener(listener)


async def test_timeout_cancels(conn):
    endless = await conn.prepare("SELECT * FROM hits EMIT CHANGES")
    with pytest.raises(asyncio.TimeoutError):
        await endless.fetch(timeout=0.5)
    assert await conn.fetchval("SELECT 1") == 1


async def test_copy(conn):
    assert await conn.copy_to_table("items", source=io.BytesIO(b"1,a,2\n"), format="csv") == "COPY 1"
    out = io.BytesIO()
    await conn.copy_from_query("SELECT * FROM items WHERE id = $1", 1, output=out, format="csv", header=True)
    assert out.getvalue() == b"id,name,price\n1,a,2.00\n"


async def test_cursors(conn, pool):
    async with conn.transaction():
        assert [n async for (n,) in conn.cursor("SELECT generate_series(1, $1)", 120)] == list(range(1, 121))
        await pool.execute("INSERT INTO clicks VALUES ('a')")
        changes = aiter(conn.cursor("SELECT page, n FROM hits EMIT CHANGES"))
        assert tuple(await anext(changes)) == ("+", "a", 1)
        await pool.execute("INSERT INTO clicks VALUES ('b')")
        assert tuple(await anext(changes)) == ("+", "b", 1)


async def test_metadata(conn):
    statement = await conn.prepare("SELECT name, price FROM items WHERE id = ANY($1) LIMIT $2")
    assert [t.name for t in statement.get_parameters()] == ["int4[]", "int8"]
    assert [(a.name, a.type.name) for a in statement.get_attributes()] == [("name", "varchar"), ("price", "numeric")]
    assert conn.get_server_version().major == 15
