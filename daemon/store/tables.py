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
    text,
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
# A column of this very type holds a time, and moves when a wrong clock is corrected.
Time: Double[float] = Double()
HAS_TURN = text("turn IS NOT NULL")


def _required(name: str, kind: Any, *more: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, *more, nullable=False, **options)


def _pair(**options: Any) -> Column[Any]:
    return _required("pair", Serial, ForeignKey("pairs.seq"), **options)


# Secrets that mc3d made itself. The only one is the key of the content hashes.
keys = Table(
    "keys",
    metadata,
    _required("name", Text, primary_key=True),
    _required("value", LargeBinary),
    Column("key", Text),  # The name of the operator's key that encrypts it, if any.
)

# Each import of labelled pairs, and whether it is a random sample.
imports = Table(
    "imports",
    metadata,
    _required("id", Serial, primary_key=True),
    _required("random", Boolean),
    _required("started_at", Time),
    Column("finished_at", Time),
    Column("withdrawn_at", Time),
)

# Every pair, live or imported, without its text. Senders know it by `id`, and other tables by `seq`.
# An erasure replaces `id` and `group_id` by pseudonyms.
pairs = Table(
    "pairs",
    metadata,
    _required("seq", Serial, primary_key=True),
    _required("id", Text, unique=True),
    _required("stream", Text),
    _required("arrived_at", Time),
    _required("group_id", Text),
    _required("source", Text),
    _required("content_hash", Text),
    _required("draw", Double),
    _required("audit_probability", Double),
    Column("model_a", Text),
    Column("model_b", Text),
    Column("erased_at", Time),
    Column("details_hash", Text),  # Empty if the pair has no details. Null before format 7, when they were not read.
)

# The pairs of each import. A pair may be in several imports, and may have come as live traffic before them.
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

# The models that have written replies in each stream. One that first comes to a calibrated stream is `unexpected`.
models = Table(
    "models",
    metadata,
    _required("id", Serial, primary_key=True),
    _required("stream", Text),
    _required("name", Text),
    _required("first_seen_at", Time),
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
    _required("arrived_at", Time),
    Column("base_rate", Double),  # Null for imports and cold-start audits.
    _required("taught", Boolean, server_default=false()),  # Its conversation had taught the head that decided it.
    Index("sample_by_stream", "stream", "position"),
    Index("sample_by_arrival", "stream", "arrived_at"),
    sqlite_autoincrement=True,  # The policy's state holds positions, so none may be given out twice.
)

# Which of the values listed under `segments` each audit had, as a JSON object such as {"topic=crisis": true}.
segment_matches = Table(
    "segment_matches",
    metadata,
    _pair(primary_key=True),
    _required("matches", Text),
)

# All of a pair's text, metadata and features, and the only place for any.
texts = Table(
    "texts",
    metadata,
    _pair(primary_key=True),
    _required("body", LargeBinary),
    Column("stored_at", Time),
    Column("key", Text),
    Column("notes", LargeBinary),  # Reviewers' notes, by label id.
    Column("features_of", Text),  # The fingerprint of the learned expert that read the features.
    Column("features", LargeBinary),
    Index("texts_by_age", "stored_at"),
    Index("texts_by_key", "key"),
)

# Each expert's result for a pair: a score, or the reason why there is none.
scores = Table(
    "scores",
    metadata,
    _pair(primary_key=True),
    _required("expert", Text, primary_key=True),  # Its fingerprint.
    Column("value", Double),
    Column("logit", Double),
    Column("failure", Text),
    # Whether it counts for calibration: it was made for an audit, or confirmed by a finished random import.
    # Any other score may be of a pair that someone picked.
    _required("sampled", Boolean),
    sqlite_with_rowid=False,
)

# Which pairs have been rescored for a new panel or shadow, and which are `lost` because they could not be.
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

# Every calibration, active or not. `panel` is a fingerprint, and `body` is the calibration as the API returns it.
calibrations = Table(
    "calibrations",
    metadata,
    _required("id", Serial, primary_key=True),
    _required("stream", Text),
    _required("panel", Text),
    _required("alpha", Double),
    _required("body", JSON),
)

# Every head that a stream has taken up. `store/heads.py` describes the columns.
heads = Table(
    "heads",
    metadata,
    _required("id", Serial, primary_key=True),
    _required("stream", Text),
    Column("coefficients", LargeBinary),
    _required("weights", JSON),
    _required("lessons", JSON),
    _required("given_up_pairs", JSON),
    _required("given_up", Double),
)

# The decision on each live pair. Rows never change: `scores` is what was served, whatever is scored later.
decisions = Table(
    "decisions",
    metadata,
    _pair(primary_key=True),
    _required("stream", Text),
    _required("decided_at", Time),
    Column("calibration", Serial, ForeignKey("calibrations.id")),
    _required("verdict", Text),
    _required("panel_verdict", Text),
    _required("reason", Text),
    _required("audit", Boolean),
    Column("margin", Double),
    _required("scores", JSON),
    _required("state", Text, server_default="calibrated"),
    Column("panel", Text),  # Its fingerprint. Never null, but SQLite would have to copy the table to enforce that.
    _required("shortened", JSON, server_default="[]"),
    Index("decisions_by_stream", "stream", "decided_at"),
)

# Every label and ruling that was ever given. Rows are only added.
labels = Table(
    "labels",
    metadata,
    _required("id", Serial, primary_key=True),
    _pair(),
    _required("label", Text),
    Column("reviewer", Text),
    _required("created_at", Time),
    _required("imported", Boolean, server_default=false()),  # It then counts only while an import holds it.
    Column("token", Text),  # The name of the token that sent it.
    _required("ruling", Boolean, server_default=false()),
    _required("both_bad", Boolean, server_default=false()),
    Column("dimensions", JSON(none_as_null=True)),
    Column("undoes", Serial),  # If set, the row is no label: it takes back the label with this id.
    Column("reviewer_key", Text),  # The reviewer's name as it is compared. Null stands for the name itself.
    Column("reply_1", Text),  # The reply that was shown first, if the label came under a ticket.
    Column("saved_at", Time),  # When its file was saved, if it came from one.
    Index("labels_by_pair", "pair"),
)

# The one label that counts for each labelled pair.
# The table is named `outcomes` in the database, but final outcomes are in `finals`.
resolved_labels = Table(
    "outcomes",
    metadata,
    _pair(primary_key=True),
    _required("label_id", Serial, ForeignKey("labels.id")),
    _required("label", Text),
    _required("disputed", Boolean),
    _required("labelled_at", Time),  # When it was first labelled.
    Column("first_label_id", Serial),  # The first reviewer's label, once there is a second reviewer.
    Index("outcomes_by_first_label", "first_label_id"),
)

# The review queue: each pair that was sent to review, and how far it has got.
tasks = Table(
    "tasks",
    metadata,
    _pair(primary_key=True),
    _required("state", Text),
    _required("stream", Text),
    _required("readable", Boolean),
    _required("audit", Boolean),
    _required("started", Boolean),  # Someone has been shown it, or has labelled it.
    _required("since", Time),
    _required("reviewers", Integer),
    Column("lease", Text),  # The ticket that holds it.
    Column("leased_until", Time),
    Column("turn", Integer),  # Its place in the order of a comparison, if it is in one.
    Index("tasks_in_turn", "state", "stream", "readable", "audit", "started", "since", "pair"),
    Index("tasks_compared", "state", "turn", "pair", sqlite_where=HAS_TURN, postgresql_where=HAS_TURN),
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
    _required("changed_at", Time),
    Column("label_id", Serial),
    Column("reviewer_key", Text),
    Column("token", Text),  # The name of the token that claimed it.
    Column("session", Text),  # The browser's session, or empty if it has none, and the tab that holds the card.
    Column("tab", Text),
    Index("tickets_by_pair", "pair"),
    Index("tickets_by_session", "session", "state"),
)

# The sessions from which someone has signed out. A copy of the cookie would otherwise work until it expired.
ended_sessions = Table(
    "ended_sessions",
    metadata,
    _required("id", Text, primary_key=True),
)

# The log of final outcomes. Rows are only added, and a pair's newest row counts.
# The table is named `finals` in the database. The one named `outcomes` holds resolved labels.
final_outcomes = Table(
    "finals",
    metadata,
    _required("id", Serial, primary_key=True),
    _pair(),
    _required("at", Time),
    _required("source", Text),
    Column("verdict", Text),
    _required("both_bad", Boolean),
    Index("finals_by_pair", "pair"),
)

# Each stream's ratio drift over the last 30 days, for the overview's chart.
readings = Table(
    "readings",
    metadata,
    _required("id", Serial, primary_key=True),
    _required("stream", Text),
    _required("at", Time),
    _required("drift", JSON),
    Index("readings_by_age", "stream", "at"),
)

# The labels that each calibration used, so that it can be verified.
calibration_labels = Table(
    "calibration_labels",
    metadata,
    _required("calibration", Serial, ForeignKey("calibrations.id"), primary_key=True),
    _required("label_id", Serial, ForeignKey("labels.id"), primary_key=True),
    sqlite_with_rowid=False,
)

# The part of each stream's state that outlasts a change of panel: its pause, warnings and last change of traffic.
stream_states = Table(
    "stream_states",
    metadata,
    _required("name", Text, primary_key=True),
    _required("state", JSON),
    _required("version", Integer),
)

# Each stream's active calibration under each panel, and the part of its state that belongs to that calibration.
streams = Table(
    "streams",
    metadata,
    _required("name", Text, primary_key=True),
    _required("panel", Text, primary_key=True),
    _required("calibration", Serial, ForeignKey("calibrations.id")),
    _required("state", JSON),
)

# The history: starts, reloads, calibrations, alarms and operators' actions.
events = Table(
    "events",
    metadata,
    _required("id", Serial, primary_key=True),
    _required("at", Time),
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
    _required("started_at", Time),
    _required("panel", Text),
    _required("panel_since", Time),
    _required("leads", Boolean),
    _required("seen_at", Time),
    _required("stopped", Boolean),
)
