"""Runs SQL on DuckDB or Flink for the driver in the folder above: peer.py duckdb|flink.

Each request is a line of JSON on descriptor 3, and its reply a line on descriptor 4. That leaves
standard input to the data that DuckDB checks, and standard output to the JVM.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from typing import TypedDict


class Request(TypedDict):
    setup: list[str]  # statements that run first, and are not timed
    query: str
    settings: dict[str, str]  # Flink's configuration
    into: str  # the table that Flink writes to, or nothing for a blackhole


class Reply(TypedDict, total=False):
    seconds: float
    rows: list[list[str]]
    error: str


Engine = Callable[[Request], Reply]


def open_duckdb() -> Engine:
    import duckdb

    db = duckdb.connect()

    def run(request: Request) -> Reply:
        for statement in request["setup"]:
            db.execute(statement)
        began = time.monotonic()
        rows = db.execute(request["query"]).fetchall()
        return {"seconds": time.monotonic() - began, "rows": [[str(value) for value in row] for row in rows]}

    return run


def open_flink() -> Engine:
    # Otherwise each job gets a server for functions in Python, which listens on all interfaces.
    os.environ["_python_worker_execution_mode"] = "process"

    from pyflink.common import Configuration
    from pyflink.table import EnvironmentSettings, TableDescriptor, TableEnvironment

    def run(request: Request) -> Reply:
        config = Configuration()
        for key, value in request["settings"].items():
            config.set_string(key, value)
        env = TableEnvironment.create(EnvironmentSettings.new_instance().in_streaming_mode().with_configuration(config).build())
        for statement in request["setup"]:
            env.execute_sql(statement)
        sink = request["into"] or TableDescriptor.for_connector("blackhole").build()
        job = env.sql_query(request["query"]).execute_insert(sink).get_job_client()
        return {"seconds": job.get_job_execution_result().result().get_net_runtime() / 1000}

    return run


def main() -> None:
    run = {"duckdb": open_duckdb, "flink": open_flink}[sys.argv[1]]()
    with open(3) as requests, open(4, "w") as replies:
        for line in requests:
            try:
                reply = run(json.loads(line))
            except Exception as error:
                reply = {"error": str(error) or repr(error)}
            print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
