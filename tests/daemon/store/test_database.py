import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from mc3d.daemon.records.errors import Conflict, Problem, StoreDown
from mc3d.daemon.store import streams, tables
from mc3d.daemon.store.database import Store

import panels
from harness import free_port, query

pytestmark = pytest.mark.both_stores


@pytest.fixture
def store(store_url):
    with closing(Store(store_url)) as opened:
        yield opened


@pytest.fixture
def in_a_file(tmp_path):
    with closing(Store(f"sqlite:///{tmp_path}/mc3d.db")) as opened:
        yield opened


def test_the_migrations_build_the_schema_that_the_code_uses(store):
    assert store.read(lambda db: compare_metadata(MigrationContext.configure(db), tables.metadata)) == []


def test_the_file_is_private_durable_and_overwrites_what_is_deleted(in_a_file, tmp_path):
    pragmas = ("journal_mode", "synchronous", "secure_delete", "foreign_keys")
    values = in_a_file.write(lambda db: [db.exec_driver_sql(f"pragma {name}").scalar() for name in pragmas]).result()
    assert values == ["wal", 2, 1, 1]
    assert {stat.S_IMODE((tmp_path / name).stat().st_mode) for name in ("mc3d.db", "mc3d.db-wal")} == {0o600}


def test_a_write_that_fails_leaves_nothing_and_spares_the_rest_of_its_group(store, store_url):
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
    assert isinstance(insert("failed alone", fail=True).exception(), AssertionError)
    store.write(lambda _: None).result()
    assert query(store_url, "select name from keys order by 1") == [("after",), ("before",), ("content",)]


def test_a_read_sees_one_state_and_cannot_write(store):
    def count(db):
        return len(db.execute(tables.keys.select()).all())

    def around_a_write(db):
        before = count(db)
        store.write(lambda other: other.execute(tables.keys.insert().values(name="new", value=b""))).result()
        return before, count(db)

    assert (store.read(around_a_write), store.read(count)) == ((1, 1), 2)
    with pytest.raises(StoreDown):
        store.read(lambda db: db.execute(tables.keys.delete()))


def test_replicas_writers_take_turns(postgres_url):
    def append(db):
        count = len(db.execute(tables.keys.select()).all())
        db.execute(tables.keys.insert().values(name=str(count), value=b""))

    def replica(_):
        with closing(Store(postgres_url)) as store:
            for _ in range(50):
                store.write(append).result()

    with ThreadPoolExecutor(4) as pool:  # They also migrate the empty database at once.
        list(pool.map(replica, range(4)))
    assert query(postgres_url, "select count(*) from keys") == [(201,)]


def test_a_database_that_will_not_do_is_refused_without_showing_the_password(postgres_server, postgres_url):
    query(postgres_url, "create table invoices (id int)")
    causes = {
        postgres_url: "another program's",
        postgres_server.url("absent"): "does not exist",
        postgres_server.new_database("encoding 'LATIN1' template template0"): "UTF8",
        f"postgresql://mc3d@127.0.0.1:{free_port()}/mc3d": "Connection refused",
        f"{postgres_url}?password=hunter2%zz": "a % that is not encoded",
    }
    for url, cause in causes.items():
        with pytest.raises(Problem, match=cause) as refusal:
            Store(url.replace("mc3d@", "mc3d:hunter2@"))
        assert "hunter2" not in str(refusal.value)


def test_a_switch_from_a_stale_look_at_the_stream_is_refused(start):
    api = start()
    api.import_pairs(panels.pairs(100))
    store, panel = api.runtime.store, api.runtime.snapshot.panel.fingerprint
    stale = store.read(lambda db: streams.load(db, "default", panel))
    api.post("/v1/calibrations")
    with pytest.raises(Conflict):
        store.write(lambda db: streams.save(db, "default", panel, stale)).result()
    assert query(api.store, "select calibration from streams") == [(2,)]


def test_a_second_opening_is_refused_by_any_path(in_a_file, tmp_path):
    (tmp_path / "alias.db").symlink_to(tmp_path / "mc3d.db")
    with pytest.raises(Problem, match="Another mc3d is using"):
        Store("sqlite:///alias.db")


def test_a_file_that_is_not_this_versions_store_is_refused_and_kept(tmp_path):
    (tmp_path / "notes.db").write_text("my notes " * 100)
    query(tmp_path / "other.db", "create table invoices (id)")
    query(tmp_path / "newer.db", "create table alembic_version as select '9999' as version_num")
    for name, message in {"notes": "not a database", "other": "another program's", "newer": "newer mc3d"}.items():
        with pytest.raises(Problem, match=message):
            Store(f"sqlite:///{name}.db")
    assert (tmp_path / "notes.db").read_text() == "my notes " * 100
    assert query(tmp_path / "other.db", "select name from sqlite_master") == [("invoices",)]
