import os
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import pytest


@pytest.fixture
def url():
    return os.environ["DATABASE_URL"]


@pytest.fixture
def row():
    """A value for each column of the table typed."""
    return {
        "id": 1,
        "flag": True,
        "small": -7,
        "big": 2**62,
        "single": 1.5,
        "wide": -2.5e100,
        "price": Decimal("-12.30"),
        "note": "it's 100% \\ é漢",
        "code": "abc",
        "raw": b"\x00\xff'\\",
        "token": UUID(int=2**100),
        "day": date(1999, 12, 31),
        "clock": time(23, 59, 1, 500),
        "stamp": datetime(2025, 1, 31, 9, 0, 0, 123456),
        "instant": datetime(2025, 6, 1, tzinfo=timezone(timedelta(hours=2))),
        "span": timedelta(days=-3, seconds=5, microseconds=7),
        "doc": {"a": [1, None]},
        "tree": {"b": "é"},
        "numbers": [1, None, -3],
        "words": ["a,b", 'c"d', "", "NULL"],
    }
