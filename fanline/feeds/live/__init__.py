"""Open streams of timeline changes: `hub` hears every event, and `router` finds who is affected."""
