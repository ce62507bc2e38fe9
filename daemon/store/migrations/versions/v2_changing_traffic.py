"""Format 2: stream states, boosted audits, withdrawn imports, second reviews and the models that wrote replies."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"

Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    """Bring a store from format 1 to format 2."""
    _streams()
    _sample()
    _labels()
    _models()
    op.create_index("events_by_kind", "events", ["kind", "at"])


def _streams() -> None:
    op.create_table(
        "stream_states",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("state", sa.JSON(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_stream_states"),
    )
    op.drop_column("streams", "version")
    streams = sa.table("streams", sa.column("calibration"), sa.column("state", sa.JSON()))
    for calibration, state in op.get_bind().execute(sa.select(streams)).all():
        state["calibrated_at"] = state.pop("baseline_at")
        op.execute(streams.update().where(streams.c.calibration == calibration).values(state=state))
    op.add_column("decisions", sa.Column("state", sa.Text(), nullable=False, server_default="calibrated"))
    op.execute("UPDATE decisions SET state = 'uncalibrated' WHERE calibration IS NULL")


def _sample() -> None:
    recreate = op.get_bind().dialect.name == "sqlite"
    with op.batch_alter_table(
        "sample", recreate="always" if recreate else "never", table_kwargs={"sqlite_autoincrement": True}
    ) as sample:
        sample.add_column(sa.Column("base_rate", sa.Double()))
    op.execute(
        "UPDATE sample SET base_rate = (SELECT audit_probability FROM pairs WHERE seq = pair) WHERE kind = 'audit'"
    )


def _labels() -> None:
    op.add_column("imports", sa.Column("withdrawn_at", sa.Double()))
    op.add_column("import_pairs", sa.Column("label", sa.Text()))
    op.create_index("import_pairs_by_pair", "import_pairs", ["pair"])
    op.add_column("labels", sa.Column("imported", sa.Boolean(), nullable=False, server_default=sa.false()))
    # Only the first label of a pair that came by import is known to have come with it.
    op.execute(
        "UPDATE labels SET imported = TRUE WHERE id IN "
        "(SELECT min(labels.id) FROM labels JOIN pairs ON seq = pair WHERE source = 'import' GROUP BY pair)"
    )
    op.execute("UPDATE import_pairs SET label = (SELECT label FROM labels WHERE imported AND pair = import_pairs.pair)")

    op.add_column("outcomes", sa.Column("first_label_id", Serial))
    op.execute(
        """
        UPDATE outcomes SET first_label_id = (
            SELECT max(id) FROM labels WHERE pair = outcomes.pair AND coalesce(reviewer, '') = (
                SELECT coalesce(reviewer, '') FROM labels WHERE pair = outcomes.pair ORDER BY id LIMIT 1
            )
        ) WHERE pair IN (SELECT pair FROM labels GROUP BY pair HAVING count(DISTINCT coalesce(reviewer, '')) > 1)
        """
    )


def _models() -> None:
    op.create_table(
        "models",
        sa.Column("id", Serial, nullable=False),
        sa.Column("stream", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("first_seen_at", sa.Double(), nullable=False),
        sa.Column("unexpected", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_models"),
    )
    op.create_index("models_by_name", "models", ["stream", "name"], unique=True)
    op.create_index("models_by_age", "models", ["stream", "first_seen_at"])
    op.execute(
        """
        INSERT INTO models (stream, name, first_seen_at, unexpected)
        SELECT stream, name, min(arrived_at), FALSE FROM (
            SELECT stream, model_a AS name, arrived_at FROM pairs
            UNION ALL SELECT stream, model_b, arrived_at FROM pairs
        ) AS replies WHERE name IS NOT NULL GROUP BY stream, name
        """
    )
