"""The home timeline of a social product, as a service."""
