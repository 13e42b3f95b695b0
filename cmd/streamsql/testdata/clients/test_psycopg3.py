import threading
from decimal import Decimal

import psycopg
import pytest
from psycopg import errors
from psycopg.types import TypeInfo
from psycopg.types.json import Json, Jsonb


@pytest.fixture
def conn(url):
    with psycopg.connect(url, autocommit=True) as setup:
        setup.execute("TRUNCATE typed; TRUNCATE items")
    with psycopg.connect(url) as conn:
        yield conn
        conn.rollback()


@pytest.fixture
def other(url):
    with psycopg.connect(url, autocommit=True) as conn:
        yield conn


def ids(conn):
    return [i for (i,) in conn.execute("SELECT id FROM items ORDER BY id")]


def test_wrong_password(url):
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        psycopg.connect(url, password="wrong")


def test_definitions_in_its_transaction(conn, other):
    conn.execute("CREATE STREAM s (n INT)")
    conn.execute("CREATE VIEW total AS SELECT sum(n) FROM s")
    conn.execute("INSERT INTO s VALUES (%s), (%s)", (1, 2))
    with pytest.raises(errors.UndefinedTable):
        other.execute("SELECT * FROM total")
    conn.commit()
    assert other.execute("SELECT * FROM total").fetchall() == [(3,)]


@pytest.mark.parametrize("placeholder", ["%s", "%t", "%b"])
@pytest.mark.parametrize("binary", [False, True])
def test_types(conn, row, placeholder, binary):
    sent = row | {"doc": Json(row["doc"]), "tree": Jsonb(row["tree"])}
    insert = f"INSERT INTO typed VALUES ({', '.join([placeholder] * len(row))})"
    conn.execute(insert, list(sent.values()))
    conn.execute(insert, [2] + [None] * (len(row) - 1))
    got = conn.execute("SELECT * FROM typed ORDER BY id", binary=binary).fetchall()
    assert got == [tuple(row.values()), (2,) + (None,) * (len(row) - 1)]
    for name in row.keys() - {"doc"}:
        found = conn.execute(f"SELECT id FROM typed WHERE {name} = {placeholder}", [sent[name]])
        assert found.fetchall() == [(1,)], name


@pytest.mark.parametrize("binary", [False, True])
def test_parameters_without_a_column(conn, row, binary):
    values = [v for v in row.values() if not isinstance(v, dict | list)] + [10**30, [1, 2], [Decimal("1.5")], None]
    assert conn.execute("SELECT " + ", ".join(["%s"] * len(values)), values, binary=binary).fetchone() == tuple(values)
    assert conn.execute("SELECT ROW(1, 'a')", binary=binary).fetchone() == ((1 if binary else "1", "a"),)


@pytest.mark.parametrize("placeholder", ["%t", "%b"])
def test_nested_lists(conn, placeholder):
    grid = [[1, 2], [3, None]]
    assert conn.execute(f"SELECT {placeholder}::int[][]", [grid], binary=True).fetchone() == (grid,)


def test_many_and_prepared(conn):
    cursor = conn.cursor()
    cursor.executemany("INSERT INTO items (id, name) VALUES (%s, %s)", [(i, str(i)) for i in range(300)])
    assert cursor.rowcount == 300
    conn.commit()
    for i in range(10):
        assert conn.execute("SELECT name FROM items WHERE id = %s", [i]).fetchone() == (str(i),)
    conn.rollback()
    cursor.executemany("DELETE FROM items WHERE id = ANY(%s) RETURNING id", [([1],), ([2, 999],)], returning=True)
    assert [c.fetchall() for c in cursor.results()] == [[(1,)], [(2,)]]


def test_errors_and_savepoints(conn):
    conn.execute("INSERT INTO items (id) VALUES (1)")
    with pytest.raises(errors.UniqueViolation) as raised, conn.transaction():
        conn.execute("INSERT INTO items (id) VALUES (2)")
        conn.execute("INSERT INTO items (id) VALUES (1)")
    assert raised.value.diag.message_detail == "Key (id)=(1) already exists."
    assert raised.value.diag.constraint_name == "items_pkey"
    conn.commit()
    with pytest.raises(errors.DivisionByZero), conn.pipeline():
        conn.execute("INSERT INTO items (id) VALUES (3)")
        conn.execute("SELECT 1 / %s", [0])
    with pytest.raises(errors.InFailedSqlTransaction):
        ids(conn)
    conn.rollback()
    assert ids(conn) == [1]


def test_notices(conn):
    notices = []
    conn.add_notice_handler(lambda notice: notices.append((notice.severity, notice.message_primary)))
    conn.execute("DROP TABLE IF EXISTS nothing")
    assert notices == [("NOTICE", 'table "nothing" does not exist, skipping')]


def test_timeout(conn):
    conn.execute("SET LOCAL statement_timeout = 200")
    with pytest.raises(errors.QueryCanceled):
        conn.execute("SELECT pg_sleep(60)")


def test_cancel(conn, other):
    def cancel():
        running = "SELECT 1 FROM pg_stat_activity WHERE pid = %s AND state = 'active' AND query LIKE '%%sleep%%'"
        while not other.execute(running, [conn.info.backend_pid]).fetchone():
            pass
        conn.cancel_safe()

    canceler = threading.Thread(target=cancel)
    canceler.start()
    with pytest.raises(errors.QueryCanceled):
        conn.execute("SELECT pg_sleep(60)")
    canceler.join()


@pytest.mark.parametrize("form", ["text", "binary"])
def test_copy(conn, row, form):
    cursor = conn.execute("SELECT * FROM typed")
    types = [column.type_code for column in cursor.description]
    with cursor.copy(f"COPY typed FROM STDIN (FORMAT {form})") as copy:
        copy.set_types(types)
        copy.write_row(list(row.values()))
    with cursor.copy(f"COPY typed TO STDOUT (FORMAT {form})") as copy:
        copy.set_types(types)
        assert list(copy.rows()) == [tuple(row.values())]


def test_server_cursor(conn):
    with conn.cursor("numbers") as cursor:
        cursor.execute("SELECT generate_series(1, %s::int)", [250])
        cursor.scroll(10)
        assert [n for (n,) in cursor] == list(range(11, 251))


def test_changes(conn, other):
    query = "SELECT page, n FROM hits WHERE page = %s EMIT CHANGES"
    with conn.cursor("changes") as cursor:
        cursor.execute(query, ["a"])
        other.execute("INSERT INTO clicks VALUES ('a')")
        assert cursor.fetchmany(100) == [("+", "a", 1)]
    conn.commit()
    changes = conn.cursor().stream(query, ["a"])
    assert next(changes) == ("+", "a", 1)
    other.execute("INSERT INTO clicks VALUES ('a')")
    assert [next(changes), next(changes)] == [("-", "a", 1), ("+", "a", 2)]
    changes.close()


def test_metadata(conn):
    columns = conn.execute("SELECT * FROM items").description
    assert [c.type_display for c in columns] == ["int4", "varchar(20)", "numeric(10,2)"]
    assert TypeInfo.fetch(conn, "uuid").array_oid == 2951
    assert TypeInfo.fetch(conn, "hstore") is None
