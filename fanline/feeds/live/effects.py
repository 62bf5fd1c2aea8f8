"""What an event does to one viewer's timeline.

It goes by how things stand now and not by the event, which may come late, twice or out of order.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from operator import attrgetter

from fanline.base.ids import TIME_SHIFT
from fanline.feeds.live.audience import Audience
from fanline.feeds.live.changes import Added, Change, Removed
from fanline.feeds.live.reposters import REPOSTS_OF_POSTS
from fanline.feeds.rules import REPOST_WINDOW_MILLISECONDS, admits, is_repeat, window_start
from fanline.model.events import AccountChanged, PostCreated, PostDeleted
from fanline.model.loaded import Loaded
from fanline.model.posts import PostRecord
from fanline.model.relationships import Relationships
from fanline.stores.services import Services

PostEvent = PostCreated | PostDeleted


class PostEffects:
    """Loads once for a batch of events, and then answers for any viewer without waiting."""

    def __init__(self, services: Services, *, one_audience: bool = False) -> None:
        self._loaded = Loaded(services)
        self._audience = Audience(self._loaded) if one_audience else None
        self._added: dict[int, Added] = {}
        self._reposts: dict[int, dict[int, PostRecord]] = {}
        """By original, then by reposter."""

    async def load(self, events: Sequence[PostEvent], authors: Collection[int]) -> None:
        """`authors` has everyone whose posts can be in the viewers' timelines."""
        nearby: list[int] = []
        if reposts := [event for event in events if event.repost_of_id]:
            ids = [event.post_id for event in reposts]
            rows = await REPOSTS_OF_POSTS.rows(
                self._loaded.services.database,
                authors,
                originals=list({event.repost_of_id for event in reposts}),
                first=window_start(min(ids)),
                last=max(ids) + (REPOST_WINDOW_MILLISECONDS + 1 << TIME_SHIFT),
            )
            nearby = [row.post_id for row in rows]
        created = [event.post_id for event in events if isinstance(event, PostCreated)]
        await self._loaded.load_posts(created + nearby)
        for repost in filter(None, map(self._loaded.posts.get, nearby)):
            assert repost.repost_of_id
            self._reposts.setdefault(repost.repost_of_id, {})[repost.author_id] = repost

    def changes(self, viewer: Relationships, event: PostEvent) -> Iterator[Change]:
        fellows = self._fellow_reposts(viewer, event.repost_of_id) if event.repost_of_id else ()
        if isinstance(event, PostCreated):
            post = self._loaded.posts.get(event.post_id)
            if post and self._is_shown(viewer, post, fellows):
                yield self._add(viewer, post.id)
        elif _could_have_had(viewer, event):
            yield Removed(event.post_id, is_deleted=True)
        # Of the later reposts, only the next depends on this one: the next hides the rest.
        following = next((each for each in fellows if each.id > event.post_id), None)
        if (
            following
            and window_start(following.id) <= event.post_id
            and _shows_reposts_by(viewer, event.account_id)
        ):
            is_shown = self._is_shown(viewer, following, fellows)
            if isinstance(event, PostDeleted) and is_shown:
                yield self._add(viewer, following.id)
            elif isinstance(event, PostCreated) and not is_shown:
                yield Removed(following.id, is_deleted=False)

    def _fellow_reposts(self, viewer: Relationships, original_id: int) -> Sequence[PostRecord]:
        """Those that every rule but the six-hour one lets through, oldest first."""
        by_author = self._reposts.get(original_id, {})
        fewer = min(by_author, viewer.following, key=len)
        found = filter(None, map(by_author.get, {viewer.viewer_id, *fewer}))
        admitted = (repost for repost in found if admits(viewer, repost, self._loaded))
        return sorted(admitted, key=attrgetter("id"))

    def _is_shown(
        self, viewer: Relationships, post: PostRecord, fellows: Sequence[PostRecord]
    ) -> bool:
        return admits(viewer, post, self._loaded) and not (
            post.repost_of_id and is_repeat(viewer, post, fellows, self._loaded)
        )

    def _add(self, viewer: Relationships, post_id: int) -> Added:
        added = self._added.get(post_id)
        if added is None:
            added = self._added[post_id] = Added(post_id, self._audience or Audience(self._loaded))
        added.audience.unserved_ids.add(viewer.viewer_id)
        return added


def is_upset_by(viewer: Relationships, event: AccountChanged, reposters: Iterable[int]) -> bool:
    """Whether hiding or showing an account changes the timeline, given who has reposted it."""
    account_id = event.account_id
    if account_id == viewer.viewer_id or _is_shut_out(viewer, account_id):
        return False
    if account_id in viewer.following:
        return not event.only_protection
    return any(_shows_reposts_by(viewer, reposter) for reposter in reposters)


def _could_have_had(viewer: Relationships, event: PostDeleted) -> bool:
    """The rules that need no record. The id of a post that they keep out must not be revealed."""
    if event.repost_of_id:
        return _shows_reposts_by(viewer, event.account_id) and not _is_shut_out(
            viewer, event.repost_of_author_id
        )
    parent_author_id = event.reply_to_author_id
    return (
        event.account_id == viewer.viewer_id
        or parent_author_id is None
        or _is_heard(viewer, parent_author_id)
    )


def _is_shut_out(viewer: Relationships, account_id: int | None) -> bool:
    return account_id in viewer.muted or account_id in viewer.blocked


def _is_heard(viewer: Relationships, account_id: int) -> bool:
    is_known = account_id == viewer.viewer_id or account_id in viewer.following
    return is_known and not _is_shut_out(viewer, account_id)


def _shows_reposts_by(viewer: Relationships, account_id: int) -> bool:
    return _is_heard(viewer, account_id) and account_id not in viewer.no_reposts
