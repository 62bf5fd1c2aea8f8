"""PostgreSQL: the only store whose contents cannot be rebuilt."""
