"""Format 4: the review queue, final outcomes, and the history of drift."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"

Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
DECIDED = "FROM decisions d LEFT JOIN outcomes o ON o.pair = d.pair"


def upgrade() -> None:
    """Bring a store from format 3 to format 4."""
    op.add_column("texts", sa.Column("notes", sa.LargeBinary()))
    if op.get_context().dialect.name == "postgresql":
        op.execute("ALTER TABLE texts ALTER notes SET STATISTICS 0")
    for flag in ("ruling", "both_bad"):
        op.add_column("labels", sa.Column(flag, sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("labels", sa.Column("dimensions", sa.JSON()))
    op.add_column("labels", sa.Column("undoes", Serial))
    op.create_index("outcomes_by_first_label", "outcomes", ["first_label_id"])
    _tasks()
    _tickets()
    _finals()
    _readings()


def _of_a_pair(table: str) -> tuple[sa.schema.SchemaItem, ...]:
    link = sa.ForeignKeyConstraint(["pair"], ["pairs.seq"], name=f"fk_{table}_pair")
    return sa.Column("pair", Serial, nullable=False), link


def _tasks() -> None:
    op.create_table(
        "tasks",
        *_of_a_pair("tasks"),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("stream", sa.Text(), nullable=False),
        sa.Column("readable", sa.Boolean(), nullable=False),
        sa.Column("audit", sa.Boolean(), nullable=False),
        sa.Column("started", sa.Boolean(), nullable=False),
        sa.Column("since", sa.Double(), nullable=False),
        sa.Column("reviewers", sa.Integer(), nullable=False),
        sa.Column("lease", sa.Text()),
        sa.Column("leased_until", sa.Double()),
        sa.PrimaryKeyConstraint("pair", name="pk_tasks"),
    )
    op.execute(
        "INSERT INTO tasks (pair, state, stream, readable, audit, started, since, reviewers) "
        "SELECT d.pair, CASE WHEN o.pair IS NULL THEN 'open' WHEN o.disputed THEN 'disputed' ELSE 'done' END, "
        "d.stream, EXISTS (SELECT 1 FROM texts t WHERE t.pair = d.pair), d.audit, false, d.decided_at, 1 "
        f"{DECIDED} WHERE d.audit OR d.verdict = 'defer' OR o.disputed"
    )
    op.create_index("tasks_in_turn", "tasks", ["state", "stream", "readable", "audit", "started", "since", "pair"])


def _tickets() -> None:
    op.create_table(
        "tickets",
        sa.Column("id", sa.Text(), nullable=False),
        *_of_a_pair("tickets"),
        sa.Column("reviewer", sa.Text()),
        sa.Column("swapped", sa.Boolean(), nullable=False),
        sa.Column("ruling", sa.Boolean(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("changed_at", sa.Double(), nullable=False),
        sa.Column("label_id", Serial),
        sa.PrimaryKeyConstraint("id", name="pk_tickets"),
    )
    op.create_index("tickets_by_pair", "tickets", ["pair"])


def _finals() -> None:
    op.create_table(
        "finals",
        sa.Column("id", Serial, nullable=False),
        *_of_a_pair("finals"),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("verdict", sa.Text()),
        sa.Column("both_bad", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_finals"),
    )
    for columns, among in (
        ("d.decided_at, 'panel', d.verdict", "d.verdict <> 'defer'"),
        ("o.labelled_at, 'person', o.label", "NOT o.disputed"),
        ("o.labelled_at, 'pending', NULL", "o.disputed AND d.verdict <> 'defer'"),
    ):
        op.execute(
            "INSERT INTO finals (pair, at, source, verdict, both_bad) "
            f"SELECT d.pair, {columns}, false {DECIDED} WHERE {among} ORDER BY d.pair"
        )
    op.create_index("finals_by_pair", "finals", ["pair"])


def _readings() -> None:
    op.create_table(
        "readings",
        sa.Column("id", Serial, nullable=False),
        sa.Column("stream", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("drift", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_readings"),
    )
    op.create_index("readings_by_age", "readings", ["stream", "at"])
