"""Events: written with the change that caused them, then handled at least once."""
