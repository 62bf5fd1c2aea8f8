"""Alembic's entry point. `fanline migrate` hands it a connection."""

from alembic import context

from fanline.stores.postgres.tables.base import Base

context.configure(connection=context.config.attributes["connection"], target_metadata=Base.metadata)
with context.begin_transaction():
    context.run_migrations()
