"""How much of each measurement to take."""

from dataclasses import dataclass

from benchmarks.dataset import Dataset


@dataclass(frozen=True)
class Plan:
    viewers: range = range(1, 2001)
    """An id says nothing of how many accounts one follows, so the first are a fair sample."""
    rounds: int = 5
    seconds: int = 4
    """Of one round of wrk."""
    latency_seconds: float = 10
    posts_per_second: int = 10
    common_rate: int = 100
    """Pages a second at which the contenders' latencies are compared. All of them can keep it."""
    samples: int = 300
    """For a percentile of requests sent one at a time."""
    warm_followers: int = 10_000
    tenth_of_memory: int = 3_000_000
    """Of the bytes that a process needs to keep all that the viewers' pages show."""
    sustained_seconds: int = 60
    crowd: int = 10_000
    """How many like one post, and follow one account."""
    large_group: int = 1_000_000
    many_likes: int = 100_000
    postgraphile: bool = True
    window_seconds: float = 60
    """Of the default limit on requests."""


QUICK_PLAN = Plan(
    viewers=range(1, 21),
    rounds=1,
    seconds=1,
    latency_seconds=0.3,
    common_rate=30,
    samples=5,
    warm_followers=100,
    sustained_seconds=1,
    crowd=100,
    large_group=1000,
    many_likes=1000,
    postgraphile=False,
    window_seconds=1,
)
QUICK_DATASET = Dataset(200, 20, 5000, most_followers=1000, cold_follows=(20, 150))
