"""The cache. Nothing in it is needed, and nothing in it is believed without a stamp."""
