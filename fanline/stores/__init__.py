"""PostgreSQL, the cache, the queue, OpenSearch and the event log."""
