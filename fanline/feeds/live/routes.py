"""Which of this process's streams an event may concern."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from fanline.feeds.feed import Feed
from fanline.feeds.live.stream import ResetCause, Stream
from fanline.model.topics import TopicKind, Topics


@dataclass(eq=False, slots=True)
class Route:
    """A viewer's streams of one feed share one, as long as they began with the same version."""

    feed: Feed
    generation: int
    streams: list[Stream] = field(default_factory=list)

    def reset(self, cause: ResetCause, position: int = 0) -> None:
        """Given the position of its cause, spares the streams whose pages were read after that."""
        for stream in self.streams.copy():
            if not position or stream.since.position < position:
                stream.reset(cause)


class Routes:
    def __init__(self) -> None:
        # A dict takes half the memory of a set, and there is an entry for each follow.
        self._by_topic: dict[TopicKind, dict[int, dict[Route, None]]] = defaultdict(dict)
        self._by_viewer: dict[int, dict[tuple[str, int, int], Route]] = {}

    def __bool__(self) -> bool:
        return bool(self._by_viewer)

    def topics(self) -> Topics:
        """Stays up to date."""
        return self._by_topic

    def of_topic(self, kind: TopicKind, number: int) -> Collection[Route]:
        return self._by_topic[kind].get(number, ())

    def of_viewers(self, viewer_ids: Iterable[int] | None = None) -> list[Route]:
        ids = self._by_viewer if viewer_ids is None else viewer_ids
        return [route for each in ids for route in self._by_viewer.get(each, {}).values()]

    def of_groups(self, group_ids: set[int]) -> list[Route]:
        """Looks at every route, which will do for something as rare as a group's closing."""
        routes = self.of_viewers() if group_ids else []
        return [route for route in routes if not group_ids.isdisjoint(route.feed.group_ids)]

    def find(self, feed: Feed, generation: int) -> Route:
        known = self._by_viewer.get(feed.viewer.viewer_id, {})
        return known.get((feed.key, generation, feed.version)) or Route(feed, generation)

    @contextmanager
    def routing(self, route: Route, stream: Stream) -> Iterator[None]:
        if not route.streams:
            self._add(route)
        route.streams.append(stream)
        try:
            yield
        finally:
            route.streams.remove(stream)
            if not route.streams:
                self._remove(route)

    def _add(self, route: Route) -> None:
        feed = route.feed
        own = self._by_viewer.setdefault(feed.viewer.viewer_id, {})
        own[feed.key, route.generation, feed.version] = route
        for kind, numbers in feed.topics().items():
            routes = self._by_topic[kind]
            for number in numbers:
                routes.setdefault(number, {})[route] = None

    def _remove(self, route: Route) -> None:
        feed = route.feed
        own = self._by_viewer[feed.viewer.viewer_id]
        del own[feed.key, route.generation, feed.version]
        if not own:
            del self._by_viewer[feed.viewer.viewer_id]
        for kind, numbers in feed.topics().items():
            routes = self._by_topic[kind]
            for number in numbers:
                del routes[number][route]
                if not routes[number]:
                    del routes[number]
