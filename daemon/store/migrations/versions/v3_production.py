"""Format 3: replicas, tokens' names, and the expiry, erasure and encryption of text."""

import time

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"

Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    """Bring a store from format 2 to format 3."""
    _texts()
    _replicas()
    op.add_column("labels", sa.Column("token", sa.Text()))
    op.add_column("events", sa.Column("on_behalf_of", sa.Text()))


def _texts() -> None:
    op.alter_column("texts", "expires_at", new_column_name="stored_at")
    # Text that was stored with no expiry gets a whole period from now, in which the operator can choose to keep it.
    op.execute(sa.text("UPDATE texts SET stored_at = :now").bindparams(now=time.time()))
    op.add_column("texts", sa.Column("key", sa.Text()))
    op.create_index("texts_by_age", "texts", ["stored_at"])
    op.create_index("texts_by_key", "texts", ["key"])
    op.add_column("keys", sa.Column("key", sa.Text()))
    op.add_column("pairs", sa.Column("erased_at", sa.Double()))
    if op.get_context().dialect.name == "postgresql":
        # The planner's statistics would hold whole texts, where no erasure reaches them.
        op.execute("ALTER TABLE texts ALTER body SET STATISTICS 0")


def _replicas() -> None:
    op.add_column("decisions", sa.Column("panel", sa.Text()))
    op.create_table(
        "replicas",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("started_at", sa.Double(), nullable=False),
        sa.Column("panel", sa.Text(), nullable=False),
        sa.Column("panel_since", sa.Double(), nullable=False),
        sa.Column("leads", sa.Boolean(), nullable=False),
        sa.Column("seen_at", sa.Double(), nullable=False),
        sa.Column("stopped", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_replicas"),
    )
    op.create_table(
        "rescorings",
        sa.Column("id", Serial, nullable=False),
        sa.Column("pair", Serial, nullable=False),
        sa.Column("scorer", sa.Text(), nullable=False),
        sa.Column("lost", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["pair"], ["pairs.seq"], name="fk_rescorings_pair"),
        sa.PrimaryKeyConstraint("id", name="pk_rescorings"),
        sqlite_autoincrement=True,
    )
    op.create_index("rescorings_by_pair", "rescorings", ["pair", "scorer"], unique=True)
