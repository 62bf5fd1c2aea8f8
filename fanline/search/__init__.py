"""Finding posts in OpenSearch, and accounts and trends in PostgreSQL."""
