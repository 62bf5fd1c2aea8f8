"""Posts, replies, quotes, reposts and likes."""
