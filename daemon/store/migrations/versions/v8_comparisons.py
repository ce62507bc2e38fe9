"""Format 8: the order in which a comparison's pairs are reviewed."""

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
