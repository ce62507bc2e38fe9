"""Format 8: the order in which a comparison's pairs are reviewed, and the features and heads of learned experts."""

import sqlalchemy as sa
from alembic import op

revision = "8"
down_revision = "7"


def upgrade() -> None:
    """Bring a store from format 7 to format 8."""
    op.add_column("tasks", sa.Column("turn", sa.Integer()))
    has_turn = sa.text("turn IS NOT NULL")
    op.create_index(
        "tasks_compared", "tasks", ["state", "turn", "pair"], sqlite_where=has_turn, postgresql_where=has_turn
    )
    _add_learning()


def _add_learning() -> None:
    op.add_column("sample", sa.Column("taught", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("texts", sa.Column("features_of", sa.Text()))
    op.add_column("texts", sa.Column("features", sa.LargeBinary()))
    op.create_table(
        "heads",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), nullable=False),
        sa.Column("stream", sa.Text(), nullable=False),
        sa.Column("coefficients", sa.LargeBinary()),
        sa.Column("weights", sa.JSON(), nullable=False),
        sa.Column("lessons", sa.JSON(), nullable=False),
        sa.Column("given_up_pairs", sa.JSON(), nullable=False),
        sa.Column("given_up", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_heads"),
    )
    if op.get_context().dialect.name == "postgresql":
        # The planner's statistics would hold copies, where no erasure reaches them.
        op.execute("ALTER TABLE texts ALTER features SET STATISTICS 0, ALTER features_of SET STATISTICS 0")
        op.execute("ALTER TABLE heads ALTER coefficients SET STATISTICS 0")
