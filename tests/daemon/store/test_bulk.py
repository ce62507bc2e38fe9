import math
from contextlib import closing

import numpy as np
import pytest
from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, LargeBinary, MetaData, Table, Text, select

from mc3d.daemon.store import bulk
from mc3d.daemon.store.database import Store
from mc3d.daemon.store.tables import Serial, events
from mc3d.judges.expert import Failure

pytestmark = pytest.mark.both_stores


def test_rows_are_stored_as_sqlalchemy_stores_them_and_each_gets_its_own_number(store_url):
    rows = [
        {"at": row / 7, "actor": f"é'?{row}", "kind": "start", "stream": None, "detail": {"row": [row / 3, None, "é"]}}
        for row in range(2 * bulk.ROWS_TO_A_STATEMENT + 1)
    ]

    def work(db):
        db.execute(events.insert(), rows)
        db.execute(events.delete().where(events.c.id == 5))
        insert = bulk.Insert(events, *rows[0])
        assert insert.numbered(db, []) == []
        return insert.numbered(db, [tuple(row.values()) for row in rows])

    with closing(Store(store_url)) as store:
        numbers = store.write(work).result()
        stored = store.read(lambda db: {row.id: row._asdict() for row in db.execute(select(events))})
    assert [{name: stored[number][name] for name in rows[0]} for number in numbers] == rows
    assert stored[numbers[0]] | {"id": 1} == stored[1]


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        (Double, [1, 0.1 + 0.2, np.float64(5e-324), math.inf, None]),
        (BigInteger, [1, 2**62, None]),
        (Boolean, [True, False, None]),
        (Text, ["NULL", "", '{"a\\\\b", %s}', Failure.ERROR, None]),
        (LargeBinary, [b"\0\xff\\", b"", None]),
        (JSON, [{"z": 1, "a": None}, None]),
        (JSON(none_as_null=True), [{"z": "é"}, None]),
    ],
)
def test_each_type_is_stored_whole_also_when_a_column_is_all_null(store_url, kind, values):
    table = Table("trial", MetaData(), Column("id", Serial, primary_key=True), Column("value", kind))

    def work(db):
        table.create(db)
        db.execute(table.insert(), [{"value": value} for value in [*values, None]])
        for some in (values, [None]):
            bulk.Insert(table, "value")(db, [(value,) for value in some])
        return [repr(row) for row in db.execute(select(table.c.value, table.c.value.is_(None)).order_by(table.c.id))]

    with closing(Store(store_url)) as store:
        stored = store.write(work).result()
    assert stored[len(values) + 1 :] == stored[: len(values) + 1]
