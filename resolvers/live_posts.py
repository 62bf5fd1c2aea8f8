"""Builds a live post once for all the viewers to whom it looks the same.

A post differs between viewers in three ways only: which of the posts around it they may see,
their flags, and whether they appear in it themselves.
"""

from fanline.feeds.live.audience import Audience, MemberViewpoint
from fanline.model.details import Details
from fanline.model.relationships import Relationships
from fanline.resolvers.builder import Builder
from fanline.resolvers.records import Records
from fanline.resolvers.shapes import PostShape
from fanline.schema.posts import Post


class _Sight:
    """What loading found for one viewer."""

    def __init__(self, viewpoint: MemberViewpoint, records: Records) -> None:
        self._viewpoint = viewpoint
        self._records = records
        self._people = {*records.accounts, *(post.author_id for post in records.posts.values())}
        self._posts_by_flags: dict[frozenset[tuple[str, int]], dict[int, Post]] = {}
        self.subjects = (frozenset(records.detail_post_ids), frozenset(records.detail_account_ids))

    def is_shared_by(self, viewer: Relationships) -> bool:
        return viewer.viewer_id not in self._people and self._viewpoint.agrees_with(viewer)

    def posts(self, ids: tuple[int, ...], shape: PostShape, details: Details) -> dict[int, Post]:
        flags = frozenset(details.flags)
        if flags not in self._posts_by_flags:
            builder = Builder(self._records, details)
            self._posts_by_flags[flags] = {post_id: builder.post(post_id, shape) for post_id in ids}
        return self._posts_by_flags[flags]


async def present_to_member(
    audience: Audience, viewer: Relationships, post_ids: tuple[int, ...], shape: PostShape
) -> dict[int, Post]:
    """The posts have to be among those that the audience was found to see."""
    sight = _shared_sight(audience, viewer, post_ids, shape)
    details = sight and audience.known_details(viewer.viewer_id, sight.subjects)
    if not (sight and details):
        async with audience:
            sight = _shared_sight(audience, viewer, post_ids, shape)
            sight = sight or await _look(audience, viewer, post_ids, shape)
            details = await audience.details(viewer.viewer_id, sight.subjects)
    return sight.posts(post_ids, shape, details)


def _shared_sight(
    audience: Audience, viewer: Relationships, post_ids: tuple[int, ...], shape: PostShape
) -> _Sight | None:
    sights: list[_Sight] = audience.recent.get((shape, post_ids), [])
    for sight in sights:
        if sight.is_shared_by(viewer):
            return sight
    return None


async def _look(
    audience: Audience, viewer: Relationships, post_ids: tuple[int, ...], shape: PostShape
) -> _Sight:
    viewpoint = MemberViewpoint(audience, viewer)
    records = Records(viewpoint)
    await records.load_posts(post_ids, shape)
    sight = _Sight(viewpoint, records)
    if sight.is_shared_by(viewer):
        key = (shape, post_ids)
        audience.remember(key, [*audience.recent.get(key, ()), sight])
    return sight
