"""What stands between a request and its resolver, and the metrics that go out."""
