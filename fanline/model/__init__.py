"""Records, event kinds, and the rules as pure functions."""
