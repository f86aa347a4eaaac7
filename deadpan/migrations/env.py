"""Runs the revisions on the connection, and inside the transaction, that the store hands over."""

from alembic import context

from deadpan.worker.store.tables import metadata

context.configure(
    connection=context.config.attributes["connection"],
    version_table=context.config.attributes["version_table"],
    target_metadata=metadata,
)
context.run_migrations()
