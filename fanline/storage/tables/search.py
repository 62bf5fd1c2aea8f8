"""What search keeps in PostgreSQL."""
