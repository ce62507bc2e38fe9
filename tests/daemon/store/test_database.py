import stat
import threading
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from mc3d.daemon.records.errors import Conflict, Problem
from mc3d.daemon.store import streams, tables
from mc3d.daemon.store.database import Store

import panels
from harness import query


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "mc3d.db")) as opened:
        yield opened


def test_the_migrations_build_the_schema_that_the_code_uses(store):
    assert store.read(lambda db: compare_metadata(MigrationContext.configure(db), tables.metadata)) == []


def test_the_file_is_private_durable_and_overwrites_what_is_deleted(store, tmp_path):
    pragmas = ("journal_mode", "synchronous", "secure_delete", "foreign_keys")
    found = store.write(lambda db: [db.exec_driver_sql(f"pragma {name}").scalar() for name in pragmas]).result()
    assert found == ["wal", 2, 1, 1]
    assert {stat.S_IMODE((tmp_path / name).stat().st_mode) for name in ("mc3d.db", "mc3d.db-wal")} == {0o600}


def test_a_write_that_fails_leaves_nothing_and_spares_the_rest_of_its_group(store, tmp_path):
    def insert(name, *, fail=False):
        def work(db):
            db.execute(tables.keys.insert().values(name=name, value=b""))
            assert not fail

        return store.write(work)

    gate = threading.Event()
    store.write(lambda _: gate.wait())
    futures = [insert("before"), insert("failed", fail=True), insert("after")]
    gate.set()
    assert [type(future.exception()) for future in futures] == [type(None), AssertionError, type(None)]
    assert query(tmp_path / "mc3d.db", "select name from keys order by 1") == [("after",), ("before",), ("content",)]


def test_a_full_store_answers_503_stores_nothing_and_recovers(start):
    api, pairs = start(), panels.pairs(500)

    def limit_pages(count):
        api.service.runtime.store.write(
            lambda db: db.exec_driver_sql(f"pragma max_page_count = {count}").all()
        ).result()

    limit_pages(1)
    assert api.http.post("/v1/pairs/batch", json={"pairs": pairs}).status_code == 503
    assert api.count("pairs") == 0
    limit_pages(10**6)
    assert len(api.judge(pairs)) == api.count("decisions") == 500


def test_a_switch_from_a_stale_look_at_the_stream_is_refused(start):
    api = start()
    api.import_pairs(panels.pairs(100))
    store, panel = api.service.runtime.store, api.service.runtime.snapshot.panel.fingerprint
    stale = store.read(lambda db: streams.load(db, "default", panel))
    api.post("/v1/calibrations")
    with pytest.raises(Conflict):
        store.write(lambda db: streams.save(db, "default", panel, stale)).result()
    assert query(api.store, "select calibration from streams") == [(2,)]


def test_a_second_opening_is_refused_by_any_path(store, tmp_path):
    (tmp_path / "alias.db").symlink_to(tmp_path / "mc3d.db")
    with pytest.raises(Problem, match="Another mc3d is using"):
        Store(tmp_path / "alias.db")


def test_a_file_that_is_not_this_versions_store_is_refused_and_kept(tmp_path):
    (tmp_path / "notes.db").write_text("my notes " * 100)
    query(tmp_path / "other.db", "create table invoices (id)")
    query(tmp_path / "newer.db", "create table alembic_version as select '9999' as version_num")
    for name, message in {"notes": "not a database", "other": "another program's", "newer": "newer mc3d"}.items():
        with pytest.raises(Problem, match=message):
            Store(tmp_path / f"{name}.db")
    assert (tmp_path / "notes.db").read_text() == "my notes " * 100
    assert query(tmp_path / "other.db", "select name from sqlite_master") == [("invoices",)]
