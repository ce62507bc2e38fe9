"""Runs migrations on the connection that the store opens, inside its transaction."""

from alembic import context

from mc3d.daemon.store.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata, render_as_batch=True)
context.run_migrations()
