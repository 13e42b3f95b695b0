import io
import threading
from contextlib import closing

import psycopg2
import pytest
from psycopg2 import errors, extras

extras.register_uuid()


@pytest.fixture
def other(url):
    with closing(psycopg2.connect(url)) as conn:
        conn.autocommit = True
        yield conn.cursor()


@pytest.fixture
def cursor(url, other):
    other.execute("TRUNCATE typed; TRUNCATE items")
    with closing(psycopg2.connect(url)) as conn:
        yield conn.cursor()


def rows(cursor, query, values=None):
    cursor.execute(query, values)
    return cursor.fetchall()


def test_definitions_in_its_transaction(cursor, other):
    with cursor.connection:
        cursor.execute("CREATE STREAM s (n INT); CREATE VIEW total AS SELECT sum(n) FROM s")
        cursor.execute("INSERT INTO s VALUES (%s), (%s)", (1, 2))
    assert rows(other, "SELECT * FROM total") == [(3,)]


def test_types(cursor, row):
    sent = row | {"doc": extras.Json(row["doc"]), "tree": extras.Json(row["tree"])}
    cursor.execute("INSERT INTO typed VALUES %s", [tuple(sent.values())])
    (got,) = rows(cursor, "SELECT * FROM typed")
    assert [bytes(v) if isinstance(v, memoryview) else v for v in got] == list(row.values())
    for name in row.keys() - {"doc"}:
        assert rows(cursor, f"SELECT id FROM typed WHERE {name} = %s", [sent[name]]) == [(1,)], name
    assert rows(cursor, "SELECT %s, 1 = ANY(%s)", [float("inf"), []]) == [(float("inf"), False)]


def test_many(cursor):
    cursor.executemany("INSERT INTO items (id) VALUES (%s)", [(1,), (2,)])
    assert cursor.rowcount == 2
    extras.execute_batch(cursor, "INSERT INTO items (id) VALUES (%s)", [(i,) for i in range(3, 200)])
    upsert = "INSERT INTO items (id, name) VALUES %s ON CONFLICT (id) DO UPDATE SET name = excluded.name RETURNING id"
    assert sorted(extras.execute_values(cursor, upsert, [(1, "a"), (200, "b")], fetch=True)) == [(1,), (200,)]
    assert rows(cursor, "SELECT count(*), min(name) FROM items") == [(200, "a")]


def test_errors_and_savepoints(cursor):
    cursor.execute("INSERT INTO items (id) VALUES (1); SAVEPOINT here")
    with pytest.raises(psycopg2.IntegrityError) as raised:
        cursor.execute("INSERT INTO items VALUES (2, NULL)")
    assert raised.value.pgcode == "23502"
    with pytest.raises(errors.InFailedSqlTransaction):
        cursor.execute("SELECT 1")
    cursor.execute("ROLLBACK TO here")
    assert rows(cursor, "SELECT id FROM items") == [(1,)]


def test_session(cursor):
    conn = cursor.connection
    cursor.execute("DROP VIEW IF EXISTS nothing")
    assert conn.notices == ['NOTICE:  view "nothing" does not exist, skipping\n']
    conn.reset()
    conn.set_session(isolation_level="SERIALIZABLE", readonly=True, deferrable=True)
    with pytest.raises(errors.ReadOnlySqlTransaction):
        cursor.execute("DELETE FROM items")


def test_timeout(url):
    with closing(psycopg2.connect(url, options="-c statement_timeout=20")) as conn, pytest.raises(errors.QueryCanceled):
        conn.cursor().execute("SELECT pg_sleep(60)")


def test_cancel(cursor, other):
    pid = cursor.connection.get_backend_pid()

    def cancel():
        running = "SELECT 1 FROM pg_stat_activity WHERE pid = %s AND state = 'active' AND query LIKE '%%sleep%%'"
        while not rows(other, running, [pid]):
            pass
        cursor.connection.cancel()

    canceler = threading.Thread(target=cancel)
    canceler.start()
    with pytest.raises(errors.QueryCanceled):
        cursor.execute("SELECT pg_sleep(60)")
    canceler.join()


def test_copy(cursor):
    cursor.copy_from(io.StringIO("1\ta,b\t\\N\n"), "items")
    cursor.copy_expert("COPY items FROM STDIN WITH CSV", io.StringIO("2,c,1.5\n"))
    out = io.StringIO()
    cursor.copy_to(out, "items", sep=",", null="-")
    assert sorted(out.getvalue().splitlines()) == ["1,a\\,b,-", "2,c,1.50"]


def test_server_cursors(cursor, other):
    with cursor.connection.cursor("numbers") as numbers:
        numbers.execute("SELECT generate_series(1, %s)", [5000])
        assert [n for (n,) in numbers] == list(range(1, 5001))
    with cursor.connection.cursor("changes") as named:
        named.execute("SELECT page FROM clicks EMIT CHANGES")
        changes = iter(named)
        for page in "ab":
            other.execute("INSERT INTO clicks VALUES (%s)", [page])
            assert next(changes) == ("+", page)


def test_metadata(cursor):
    ((oid,),) = rows(cursor, "SELECT 'items'::regclass::oid")
    cursor.execute("SELECT price, id + 1 FROM items")
    price, computed = cursor.description
    assert (price.name, price.precision, price.scale, price.table_oid, price.table_column) == ("price", 10, 2, oid, 3)
    assert computed.table_oid is None
