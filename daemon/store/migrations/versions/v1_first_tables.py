"""Format 1: the first tables."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None

Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    """Create the tables of format 1."""
    op.create_table(
        "calibrations",
        sa.Column("id", Serial, nullable=False),
        sa.Column("stream", sa.Text(), nullable=False),
        sa.Column("panel", sa.Text(), nullable=False),
        sa.Column("alpha", sa.Double(), nullable=False),
        sa.Column("body", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_calibrations"),
    )
    op.create_table(
        "events",
        sa.Column("id", Serial, nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("stream", sa.Text(), nullable=True),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("detail", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_events"),
    )
    op.create_table(
        "imports",
        sa.Column("id", Serial, nullable=False),
        sa.Column("random", sa.Boolean(), nullable=False),
        sa.Column("started_at", sa.Double(), nullable=False),
        sa.Column("finished_at", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_imports"),
    )
    op.create_table(
        "keys",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_keys"),
    )
    op.create_table(
        "pairs",
        sa.Column("seq", Serial, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("stream", sa.Text(), nullable=False),
        sa.Column("arrived_at", sa.Double(), nullable=False),
        sa.Column("group_id", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("content_hash", sa.Text(), nullable=False),
        sa.Column("draw", sa.Double(), nullable=False),
        sa.Column("audit_probability", sa.Double(), nullable=False),
        sa.Column("model_a", sa.Text(), nullable=True),
        sa.Column("model_b", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("seq", name="pk_pairs"),
        sa.UniqueConstraint("id", name="uq_pairs_id"),
    )
    op.create_table(
        "decisions",
        sa.Column("pair", Serial, nullable=False),
        sa.Column("stream", sa.Text(), nullable=False),
        sa.Column("decided_at", sa.Double(), nullable=False),
        sa.Column("calibration", Serial, nullable=True),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("panel_verdict", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("audit", sa.Boolean(), nullable=False),
        sa.Column("margin", sa.Double(), nullable=True),
        sa.Column("scores", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["calibration"], ["calibrations.id"], name="fk_decisions_calibration"),
        sa.ForeignKeyConstraint(["pair"], ["pairs.seq"], name="fk_decisions_pair"),
        sa.PrimaryKeyConstraint("pair", name="pk_decisions"),
    )
    op.create_index("decisions_by_stream", "decisions", ["stream", "decided_at"], unique=False)
    op.create_table(
        "import_pairs",
        sa.Column("import_id", Serial, nullable=False),
        sa.Column("pair", Serial, nullable=False),
        sa.Column("draw", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["import_id"], ["imports.id"], name="fk_import_pairs_import_id"),
        sa.ForeignKeyConstraint(["pair"], ["pairs.seq"], name="fk_import_pairs_pair"),
        sa.PrimaryKeyConstraint("import_id", "pair", name="pk_import_pairs"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "labels",
        sa.Column("id", Serial, nullable=False),
        sa.Column("pair", Serial, nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("reviewer", sa.Text(), nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["pair"], ["pairs.seq"], name="fk_labels_pair"),
        sa.PrimaryKeyConstraint("id", name="pk_labels"),
    )
    op.create_index("labels_by_pair", "labels", ["pair"], unique=False)
    op.create_table(
        "sample",
        sa.Column("position", Serial, nullable=False),
        sa.Column("pair", Serial, nullable=False),
        sa.Column("stream", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("arrived_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["pair"], ["pairs.seq"], name="fk_sample_pair"),
        sa.PrimaryKeyConstraint("position", name="pk_sample"),
        sa.UniqueConstraint("pair", name="uq_sample_pair"),
    )
    op.create_index("sample_by_arrival", "sample", ["stream", "arrived_at"], unique=False)
    op.create_index("sample_by_stream", "sample", ["stream", "position"], unique=False)
    op.create_table(
        "scores",
        sa.Column("pair", Serial, nullable=False),
        sa.Column("expert", sa.Text(), nullable=False),
        sa.Column("value", sa.Double(), nullable=True),
        sa.Column("logit", sa.Double(), nullable=True),
        sa.Column("failure", sa.Text(), nullable=True),
        sa.Column("sampled", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["pair"], ["pairs.seq"], name="fk_scores_pair"),
        sa.PrimaryKeyConstraint("pair", "expert", name="pk_scores"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "streams",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("panel", sa.Text(), nullable=False),
        sa.Column("calibration", Serial, nullable=False),
        sa.Column("state", sa.JSON(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["calibration"], ["calibrations.id"], name="fk_streams_calibration"),
        sa.PrimaryKeyConstraint("name", "panel", name="pk_streams"),
    )
    op.create_table(
        "texts",
        sa.Column("pair", Serial, nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["pair"], ["pairs.seq"], name="fk_texts_pair"),
        sa.PrimaryKeyConstraint("pair", name="pk_texts"),
    )
    op.create_table(
        "calibration_labels",
        sa.Column("calibration", Serial, nullable=False),
        sa.Column("label_id", Serial, nullable=False),
        sa.ForeignKeyConstraint(["calibration"], ["calibrations.id"], name="fk_calibration_labels_calibration"),
        sa.ForeignKeyConstraint(["label_id"], ["labels.id"], name="fk_calibration_labels_label_id"),
        sa.PrimaryKeyConstraint("calibration", "label_id", name="pk_calibration_labels"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "outcomes",
        sa.Column("pair", Serial, nullable=False),
        sa.Column("label_id", Serial, nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("disputed", sa.Boolean(), nullable=False),
        sa.Column("labelled_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["label_id"], ["labels.id"], name="fk_outcomes_label_id"),
        sa.ForeignKeyConstraint(["pair"], ["pairs.seq"], name="fk_outcomes_pair"),
        sa.PrimaryKeyConstraint("pair", name="pk_outcomes"),
    )
