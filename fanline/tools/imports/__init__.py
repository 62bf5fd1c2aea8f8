"""Bulk loads: files are read into staging tables, then merged by SQL in one transaction."""
