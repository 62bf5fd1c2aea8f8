"""The home timeline: writing to it, and reading it."""
