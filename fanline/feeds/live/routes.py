"""Which of this process's streams an event may concern."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from fanline.feeds.live.changes import ResetCause
from fanline.feeds.live.stream import Stream
from fanline.model.relationships import Relationships


@dataclass(eq=False, slots=True)
class Viewer:
    """An account's streams share one, as long as they began with the same relationships."""

    id: int
    generation: int
    relationships: Relationships
    streams: list[Stream] = field(default_factory=list)

    def authors(self) -> set[int]:
        """Whose posts and reposts can be in the timeline."""
        return {self.id, *self.relationships.following} - self.relationships.muted

    def reset(self, cause: ResetCause) -> None:
        for stream in self.streams.copy():
            stream.reset(cause)


class Routes:
    def __init__(self) -> None:
        # A dict takes half the memory of a set, and there is an entry for each follow.
        self._by_author: dict[int, dict[Viewer, None]] = {}
        self._by_account: dict[int, list[Viewer]] = {}

    def __bool__(self) -> bool:
        return bool(self._by_author or self._by_account)

    def authors(self) -> Collection[int]:
        return self._by_author.keys()

    def readers_of(self, author_id: int) -> Collection[Viewer]:
        return self._by_author.get(author_id, ())

    def viewers(self, account_ids: Iterable[int] | None = None) -> list[Viewer]:
        ids = self._by_account if account_ids is None else account_ids
        return [viewer for each in ids for viewer in self._by_account.get(each, ())]

    @contextmanager
    def routing(self, viewer: Viewer, stream: Stream) -> Iterator[None]:
        if not viewer.streams:
            self._add(viewer)
        viewer.streams.append(stream)
        try:
            yield
        finally:
            viewer.streams.remove(stream)
            if not viewer.streams:
                self._remove(viewer)

    def viewer(self, account_id: int, generation: int, relationships: Relationships) -> Viewer:
        version = relationships.version
        for known in self.viewers([account_id]):
            if known.generation == generation and known.relationships.version == version:
                return known
        return Viewer(account_id, generation, relationships)

    def _add(self, viewer: Viewer) -> None:
        self._by_account.setdefault(viewer.id, []).append(viewer)
        for author_id in viewer.authors():
            self._by_author.setdefault(author_id, {})[viewer] = None

    def _remove(self, viewer: Viewer) -> None:
        self._by_account[viewer.id].remove(viewer)
        if not self._by_account[viewer.id]:
            del self._by_account[viewer.id]
        for author_id in viewer.authors():
            del self._by_author[author_id][viewer]
            if not self._by_author[author_id]:
                del self._by_author[author_id]
