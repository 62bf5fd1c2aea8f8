"""Alembic's entry point. `fanline migrate` hands it a connection and its options."""

from alembic import context

from fanline.migrations.steps import forget_backfills

context.configure(**context.config.attributes["options"], on_version_apply=forget_backfills)
with context.begin_transaction():
    context.run_migrations()
