"""What a process counts. `stores` has what is read from the stores instead."""

from prometheus_client import Counter, Gauge, Histogram

FANOUT_LATENCY = Histogram(
    "fanout_latency_seconds",
    "From a post's commit until it is in its last follower's timeline.",
    buckets=(0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300),
)
TIMELINE_CACHE_HITS = Counter("timeline_cache_hit", "Home timelines found in the cache.")
TIMELINE_CACHE_MISSES = Counter("timeline_cache_miss", "Home timelines built from PostgreSQL.")
TIMELINE_FETCH_LATENCY = Histogram(
    "timeline_fetch_latency_seconds",
    "The time to find the posts of one page of a home timeline.",
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.2, 0.5, 1, 5),
)
OPEN_SOCKETS = Gauge("open_sockets", "Open WebSockets and event streams.", ["transport"])
DROPPED_STREAMS = Counter("live_streams_dropped", "Streams that the server ended.", ["cause"])
REQUESTS = Counter("graphql_requests", "Requests over HTTP, and operations on sockets.")
ERRORS = Counter("graphql_errors", "Errors sent to clients, by `extensions.code`.", ["code"])

# A series that starts at 1 shows no increase, so the first of these would raise no alert.
for _code in ("INTERNAL", "SERVICE_UNAVAILABLE", "RESULT_UNAVAILABLE", "SEARCH_UNAVAILABLE"):
    ERRORS.labels(_code)
for _transport in ("websocket", "sse"):
    OPEN_SOCKETS.labels(_transport)
