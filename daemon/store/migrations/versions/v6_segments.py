"""Format 6: the segments of audits, the new settings, and how far each calibration's labels went."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "6"
down_revision = "5"

Json = dict[str, Any]
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

events = sa.table("events", sa.column("id"), sa.column("kind"), sa.column("detail", sa.JSON()))
sample = sa.table("sample", sa.column("position"))
streams = sa.table("streams", sa.column("name"), sa.column("panel"), sa.column("state", sa.JSON()))


def upgrade() -> None:
    """Bring a store from format 5 to format 6."""
    _segment_matches()
    _fill_last_settings()
    _fill_stream_states()


def _segment_matches() -> None:
    op.create_table(
        "segment_matches",
        sa.Column("pair", Serial, nullable=False),
        sa.Column("matches", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["pair"], ["pairs.seq"], name="fk_segment_matches_pair"),
        sa.PrimaryKeyConstraint("pair", name="pk_segment_matches"),
    )
    if op.get_context().dialect.name == "postgresql":
        op.execute("ALTER TABLE segment_matches ALTER matches SET STATISTICS 0")


def _fill_last_settings() -> None:
    """Complete the settings that the next start compares with: earlier releases had no segments and kept no debt."""
    newest = sa.select(events).where(events.c.kind.in_(["start", "reload"])).order_by(events.c.id.desc()).limit(1)
    event = op.get_bind().execute(newest).first()
    if event is None:
        return
    recorded = event.detail["settings"]
    streams = {name: _with_new_settings(stream) for name, stream in recorded["streams"].items()}
    detail = event.detail | {"settings": _with_new_settings(recorded) | {"streams": streams}}
    op.execute(events.update().where(events.c.id == event.id).values(detail=detail))


def _with_new_settings(stream: Json) -> Json:
    return stream | {"segments": {}, "calibration": stream["calibration"] | {"debt": False}}


def _fill_stream_states() -> None:
    """Record that no stored label has been waiting to count, or all would look new and replace each calibration."""
    next_position = (op.get_bind().scalar(sa.select(sa.func.max(sample.c.position))) or 0) + 1
    for name, panel, state in op.get_bind().execute(sa.select(streams)).all():
        filled = state | {"calibrated_until": next_position}
        op.execute(streams.update().where(streams.c.name == name, streams.c.panel == panel).values(state=filled))
