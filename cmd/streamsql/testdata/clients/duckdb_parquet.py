"""Checks Parquet against DuckDB, in both directions. Takes the binary and a folder."""

import json
import os
import pathlib
import subprocess
import sys

import duckdb

BINARY = sys.argv[1]
TYPES = pathlib.Path("../files/types.sql").read_text()
os.chdir(sys.argv[2])
db = duckdb.connect()
db.execute("SET TimeZone = 'UTC'")


def run(script: str) -> list[dict[str, object]]:
    out = subprocess.check_output([BINARY, "run", "--format=json", "-c", script])
    return [json.loads(line) for line in out.splitlines()]


def check(got: object, want: object) -> None:
    if got != want:
        sys.exit(f"got  {got}\nwant {want}")


def sink(query: str, path: str, options: str) -> str:
    where = f"connector = 'file', path = '{path}', format = 'parquet'"
    return f"CREATE SINK out WITH ({where}, {options}) AS {query}"


def duckdb_reads_every_type() -> None:
    uuid = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
    want = {
        "b": ("BOOLEAN", "true"),
        "i2": ("SMALLINT", "-32768"),
        "i8": ("BIGINT", "9223372036854775807"),
        "f4": ("FLOAT", "0.1"),
        "f8": ("DOUBLE", "1e+300"),
        "n": ("DECIMAL(6,2)", "-9999.99"),
        "mid": ("DECIMAL(15,3)", "123456789012.345"),
        "wide": ("DECIMAL(38,9)", "12345678901234567890.123456789"),
        "s": ("VARCHAR", 'a,"b"\n\\ é☃'),
        "raw": ("BLOB", "\\x00\\xFF"),
        "u": ("UUID", uuid),
        "d": ("DATE", "2025-01-31"),
        "t": ("TIME", "23:59:59.999999"),
        "ts": ("TIMESTAMP", "1969-12-31 23:59:59.000001"),
        "tz": ("TIMESTAMP WITH TIME ZONE", "2025-03-29 23:30:00+00"),
        "iv": ("VARCHAR", "-1 years +2 days -00:00:00.000003"),
        "jb": ("JSON", '{"b": 1.50}'),
        "ints": ("INTEGER[]", "[1, NULL, 3]"),
        "grid[1]": ("VARCHAR[]", "[a, b c]"),
        "r.u": ("UUID", uuid),
        "r.deep.j": ("JSON", "[null]"),
        'rs[1]."at"[1]': ("TIMESTAMP WITH TIME ZONE", "2025-01-01 00:00:00+00"),
    }
    for compression in ["none", "snappy", "gzip", "zstd"]:
        options = f"compression = '{compression}'"
        run(TYPES + sink("SELECT * FROM everything", compression, options))
        for column, value in want.items():
            rows = db.sql(
                f"SELECT typeof({column}), {column}::VARCHAR"
                f" FROM '{compression}/*.parquet' WHERE id <> 2 ORDER BY id"
            )
            check(rows.fetchall(), [value, (value[0], None)])


def duckdb_reads_partitions() -> None:
    texts = ["../up", "a=b %41", "é☃", "null", "", None]
    values = ", ".join(
        f"({n}, {'NULL' if text is None else repr(text)})"
        for n, text in enumerate(texts)
    )
    run(
        "CREATE STREAM s (n INT, k TEXT);"
        + sink("SELECT * FROM s", "parts", "partition_by = 'k'")
        + f"; INSERT INTO s VALUES {values}"
    )
    rows = db.sql("SELECT n, k FROM 'parts/*/*.parquet' ORDER BY n").fetchall()
    check(rows, list(enumerate(texts)))


def we_read_every_type() -> None:
    want = {
        "255::UTINYINT": 255,
        "18446744073709551615::UBIGINT": 18446744073709551615,
        "-1.5::DECIMAL(4,1)": -1.5,
        "2.25::DECIMAL(30,2)": 2.25,
        "0.5::FLOAT": 0.5,
        "'é'::ENUM('é', 'b')": "é",
        "'\\x00'::BLOB": "\\x00",
        "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::UUID": (
            "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
        ),
        "DATE '1066-10-14'": "1066-10-14",
        "TIME '01:02:03.5'": "01:02:03.5",
        "TIMESTAMP_MS '2025-01-31 09:00:00.123'": "2025-01-31T09:00:00.123",
        "TIMESTAMP_NS '1969-01-31 09:00:00.123456789'": "1969-01-31T09:00:00.123456",
        "TIMESTAMPTZ '2025-01-31 09:00:00+01'": "2025-01-31T08:00:00+00:00",
        "INTERVAL '14 months 2 days 3 seconds'": "1 year 2 mons 2 days 00:00:03",
        "'{\"a\": [1]}'::JSON": {"a": [1]},
        "[[1, NULL], NULL, []]": [[1, None], None, []],
        "{'A': [{'b': 1}], 'c': NULL::INT}": {"a": [{"b": 1}], "c": None},
        "MAP {'k': 1}": [{"key": "k", "value": 1}],
    }
    columns = ", ".join(f"{value} AS c{i}" for i, value in enumerate(want))
    for options in [
        "COMPRESSION snappy",
        "COMPRESSION zstd, PARQUET_VERSION v2",
        "COMPRESSION lz4",
        "COMPRESSION brotli",
    ]:
        db.execute(f"COPY (SELECT {columns}) TO 'types.parquet' ({options})")
        rows = run("SELECT * FROM 'types.parquet'")
        check(dict(zip(want, rows[0].values(), strict=True)), want)


def we_read_many_rows() -> None:
    db.execute(
        "CREATE TABLE t AS SELECT i, 'k ' || i % 3 AS k, i % 2 AS odd,"
        " nullif(i % 7, 0) AS gap, md5(i::TEXT) AS m, range(i % 4) AS l"
        " FROM range(300000) r (i)"
    )
    query = (
        "SELECT k, odd, count(*) AS n, sum(i * gap) AS s, max(m) AS m,"
        " sum(l[2] * i) AS l FROM {} GROUP BY k, odd ORDER BY k, odd"
    )
    want = db.sql(query.format("t")).fetchall()
    for path, options in {
        "one.parquet": "ROW_GROUP_SIZE 1000000",
        "v2.parquet": "ROW_GROUP_SIZE 5000, PARQUET_VERSION v2",
        "hive": "FORMAT parquet, PARTITION_BY (k, odd)",
    }.items():
        db.execute(f"COPY t TO '{path}' ({options})")
        rows = run(
            "CREATE STREAM s (i BIGINT, k TEXT, odd INT, gap INT, m TEXT, l INT[])"
            f" WITH (connector = 'file', path = '{path}');" + query.format("s")
        )
        check([tuple(row.values()) for row in rows], want)
    inferred = run("SELECT k, odd FROM 'hive' WHERE i = 5")
    check(inferred, [{"k": "k 2", "odd": 1}])


duckdb_reads_every_type()
duckdb_reads_partitions()
we_read_every_type()
we_read_many_rows()
