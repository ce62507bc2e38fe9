"""The schema. Times are seconds since the epoch. Every change here needs a migration."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
)

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
    }
)

# SQLite numbers rows by itself only in a column of this exact type.
Serial = BigInteger().with_variant(Integer, "sqlite")


def _required(name: str, kind: Any, *more: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, *more, nullable=False, **options)


def _pair(**options: Any) -> Column[Any]:
    return _required("pair", Serial, ForeignKey("pairs.seq"), **options)


keys = Table(
    "keys",
    metadata,
    _required("name", Text, primary_key=True),
    _required("value", LargeBinary),
    Column("key", Text),  # The name of the operator's key that encrypts it, if any.
)

imports = Table(
    "imports",
    metadata,
    _required("id", Serial, primary_key=True),
    _required("random", Boolean),
    _required("started_at", Double),
    Column("finished_at", Double),
    Column("withdrawn_at", Double),
)

pairs = Table(
    "pairs",
    metadata,
    _required("seq", Serial, primary_key=True),
    _required("id", Text, unique=True),
    _required("stream", Text),
    _required("arrived_at", Double),
    _required("group_id", Text),
    _required("source", Text),
    _required("content_hash", Text),
    _required("draw", Double),
    _required("audit_probability", Double),
    Column("model_a", Text),
    Column("model_b", Text),
    Column("erased_at", Double),
)

# A pair may be in several imports, and may have come as live traffic before them.
import_pairs = Table(
    "import_pairs",
    metadata,
    _required("import_id", Serial, ForeignKey("imports.id"), primary_key=True),
    _pair(primary_key=True),
    _required("draw", Double),
    Column("label", Text),
    Index("import_pairs_by_pair", "pair"),
    sqlite_with_rowid=False,
)

# Who has written replies in each stream. One that first comes to a calibrated stream is `unexpected`.
models = Table(
    "models",
    metadata,
    _required("id", Serial, primary_key=True),
    _required("stream", Text),
    _required("name", Text),
    _required("first_seen_at", Double),
    _required("unexpected", Boolean),
    Index("models_by_name", "stream", "name", unique=True),
    Index("models_by_age", "stream", "first_seen_at"),
)

# The pairs whose labels may count, in order of arrival. An import joins whole, in a random order.
sample = Table(
    "sample",
    metadata,
    _required("position", Serial, primary_key=True),
    _pair(unique=True),
    _required("stream", Text),
    _required("kind", Text),
    _required("arrived_at", Double),
    Column("base_rate", Double),  # Null for imports and cold-start audits.
    Index("sample_by_stream", "stream", "position"),
    Index("sample_by_arrival", "stream", "arrived_at"),
    sqlite_autoincrement=True,  # The policy's state holds positions, so none may be given out twice.
)

# All of a pair's text and metadata, and the only place for any.
texts = Table(
    "texts",
    metadata,
    _pair(primary_key=True),
    _required("body", LargeBinary),
    Column("stored_at", Double),
    Column("key", Text),
    Column("notes", LargeBinary),  # Reviewers' notes, by label id.
    Index("texts_by_age", "stored_at"),
    Index("texts_by_key", "key"),
)

scores = Table(
    "scores",
    metadata,
    _pair(primary_key=True),
    _required("expert", Text, primary_key=True),  # Its fingerprint.
    Column("value", Double),
    Column("logit", Double),
    Column("failure", Text),
    # Made for an audit, or confirmed by a whole random import. Any other may be of a pair that someone picked.
    _required("sampled", Boolean),
    sqlite_with_rowid=False,
)

rescorings = Table(
    "rescorings",
    metadata,
    _required("id", Serial, primary_key=True),
    _pair(),
    _required("scorer", Text),  # The fingerprint of a panel or of a shadow.
    _required("lost", Boolean),
    Index("rescorings_by_pair", "pair", "scorer", unique=True),
    sqlite_autoincrement=True,
)

calibrations = Table(
    "calibrations",
    metadata,
    _required("id", Serial, primary_key=True),
    _required("stream", Text),
    _required("panel", Text),
    _required("alpha", Double),
    _required("body", JSON),
)

# Never updated: `scores` here is what was served, whatever is scored later.
decisions = Table(
    "decisions",
    metadata,
    _pair(primary_key=True),
    _required("stream", Text),
    _required("decided_at", Double),
    Column("calibration", Serial, ForeignKey("calibrations.id")),
    _required("verdict", Text),
    _required("panel_verdict", Text),
    _required("reason", Text),
    _required("audit", Boolean),
    Column("margin", Double),
    _required("scores", JSON),
    _required("state", Text, server_default="calibrated"),
    Column("panel", Text),
    Index("decisions_by_stream", "stream", "decided_at"),
)

labels = Table(
    "labels",
    metadata,
    _required("id", Serial, primary_key=True),
    _pair(),
    _required("label", Text),
    Column("reviewer", Text),
    _required("created_at", Double),
    _required("imported", Boolean, server_default=false()),  # It then stands as long as an import vouches for it.
    Column("token", Text),  # The name of the token that sent it.
    _required("ruling", Boolean, server_default=false()),
    _required("both_bad", Boolean, server_default=false()),
    Column("dimensions", JSON(none_as_null=True)),
    Column("undoes", Serial),  # The row is then no label, and takes that one back.
    Index("labels_by_pair", "pair"),
)

# Each labelled pair's one label that counts.
resolved_labels = Table(
    "outcomes",
    metadata,
    _pair(primary_key=True),
    _required("label_id", Serial, ForeignKey("labels.id")),
    _required("label", Text),
    _required("disputed", Boolean),
    _required("labelled_at", Double),  # When it was first labelled.
    Column("first_label_id", Serial),  # The first reviewer's label, once there is a second reviewer.
    Index("outcomes_by_first_label", "first_label_id"),
)

# The pairs that were sent to review.
tasks = Table(
    "tasks",
    metadata,
    _pair(primary_key=True),
    _required("state", Text),
    _required("stream", Text),
    _required("readable", Boolean),
    _required("audit", Boolean),
    _required("started", Boolean),  # Someone has been shown it, or has labelled it.
    _required("since", Double),
    _required("reviewers", Integer),
    Column("lease", Text),  # A ticket.
    Column("leased_until", Double),
    Index("tasks_in_turn", "state", "stream", "readable", "audit", "started", "since", "pair"),
)

# Each showing of a pair to a reviewer.
tickets = Table(
    "tickets",
    metadata,
    _required("id", Text, primary_key=True),
    _pair(),
    Column("reviewer", Text),  # Null in an export.
    _required("swapped", Boolean),
    _required("ruling", Boolean),
    _required("state", Text),
    _required("changed_at", Double),
    Column("label_id", Serial),
    Index("tickets_by_pair", "pair"),
)

# Only ever added to. A pair's newest row is its final outcome.
final_outcomes = Table(
    "finals",
    metadata,
    _required("id", Serial, primary_key=True),
    _pair(),
    _required("at", Double),
    _required("source", Text),
    Column("verdict", Text),
    _required("both_bad", Boolean),
    Index("finals_by_pair", "pair"),
)

readings = Table(
    "readings",
    metadata,
    _required("id", Serial, primary_key=True),
    _required("stream", Text),
    _required("at", Double),
    _required("drift", JSON),
    Index("readings_by_age", "stream", "at"),
)

calibration_labels = Table(
    "calibration_labels",
    metadata,
    _required("calibration", Serial, ForeignKey("calibrations.id"), primary_key=True),
    _required("label_id", Serial, ForeignKey("labels.id"), primary_key=True),
    sqlite_with_rowid=False,
)

# What is known of a stream's traffic, whichever panel judges it.
stream_states = Table(
    "stream_states",
    metadata,
    _required("name", Text, primary_key=True),
    _required("state", JSON),
    _required("version", Integer),
)

# Each panel's active calibration, and what the policy remembers of it.
streams = Table(
    "streams",
    metadata,
    _required("name", Text, primary_key=True),
    _required("panel", Text, primary_key=True),
    _required("calibration", Serial, ForeignKey("calibrations.id")),
    _required("state", JSON),
)

events = Table(
    "events",
    metadata,
    _required("id", Serial, primary_key=True),
    _required("at", Double),
    _required("actor", Text),
    _required("kind", Text),
    Column("stream", Text),
    Column("reason", Text),
    _required("detail", JSON),
    Column("on_behalf_of", Text),
    Index("events_by_kind", "kind", "at"),
)

# Each run of a daemon on a shared store.
replicas = Table(
    "replicas",
    metadata,
    _required("id", Text, primary_key=True),
    _required("host", Text),
    _required("started_at", Double),
    _required("panel", Text),
    _required("panel_since", Double),
    _required("leads", Boolean),
    _required("seen_at", Double),
    _required("stopped", Boolean),
)
