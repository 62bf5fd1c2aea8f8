"""The HTTP and WebSocket shell around the core."""
