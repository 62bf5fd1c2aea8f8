"""From records to objects that are ready to execute: look ahead, load in bulk, await nothing more.

Loading does not depend on who is looking, so the viewers of a live post share it. What differs
between them is worked out when a field is read (`schema/fields.py`).
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable
from functools import cache, partial
from itertools import chain
from typing import Any, TypeVar, cast

from strawberry.utils.str_converters import to_camel_case

from fanline.edge.execution.presented import Detail, Link, Parts, Presented, Source, View
from fanline.feeds.live.audience import Audience, Subjects
from fanline.model.accounts import AccountRecord
from fanline.model.details import load_details, query_details
from fanline.model.relationships import Relationships
from fanline.model.viewpoint import Viewpoint
from fanline.resolvers.selection import Selection
from fanline.schema.posts import Post
from fanline.schema.users import User
from fanline.usecases.locks import no_such_account
from fanline.usecases.targets import no_such_post

P = TypeVar("P", bound=Presented[Any])


class Shape:
    """What has to be loaded for the fields that are selected on one type."""

    def __init__(self, type_: type, selection: Selection) -> None:
        self.type = type_
        self.needs_details = False
        self.links: list[tuple[Link, Shape]] = []
        self.parts: list[tuple[Parts, Shape]] = []
        for attribute, value in vars(type_).items():
            if (name := to_camel_case(attribute)) not in selection:
                continue
            if isinstance(value, Detail):
                self.needs_details = True
            elif isinstance(value, Link):
                self.links.append((value, selection[name].derive(_shape_of(value.target))))
            elif isinstance(value, Parts):
                self.parts.append((value, selection[name].derive(_shape_of(value.target))))


@cache
def _shape_of(type_: type) -> Callable[[Selection], Shape]:
    return partial(Shape, type_)


class PostShape(Shape):
    def __init__(self, selection: Selection) -> None:
        super().__init__(Post, selection)


class Surroundings:
    """The records that some others link to, and whose counts and flags are selected."""

    def __init__(self) -> None:
        self.linked: dict[Source[Any], dict[Hashable, Any]] = defaultdict(dict)
        self._detail_ids: dict[type, set[int]] = defaultdict(set)
        self.subjects: Subjects = (frozenset(), frozenset())

    async def load(self, viewpoint: Viewpoint, records: Collection[Any], shape: Shape) -> None:
        """A level at a time, with one fetch from each source."""
        level = {shape: list(records)}
        while level:
            wanted: dict[Source[Any], dict[Shape, set[Hashable]]] = {}
            for shape, records in level.items():
                self._look_through(records, shape, wanted)
            level = defaultdict(list)
            for source, keys_by_shape in wanted.items():
                known = self.linked[source]
                if missing := set().union(*keys_by_shape.values()).difference(known):
                    found = await source.fetch(viewpoint, missing)
                    known.update(zip(missing, map(found.get, missing), strict=True))
                for shape, keys in keys_by_shape.items():
                    if shape.needs_details or shape.links or shape.parts:
                        level[shape] += filter(None, map(known.get, keys))
        self.subjects = frozenset(self._detail_ids[Post]), frozenset(self._detail_ids[User])

    def _look_through(
        self,
        records: Collection[Any],
        shape: Shape,
        wanted: dict[Source[Any], dict[Shape, set[Hashable]]],
    ) -> None:
        if shape.needs_details:
            self._detail_ids[shape.type].update([record.id for record in records])
        for link, inner in shape.links:
            if keys := set(map(link.of, records)) - {None}:
                wanted.setdefault(link.source, {}).setdefault(inner, set()).update(keys)
        for parts, inner in shape.parts:
            if inner.links or inner.parts:
                inside = [*chain.from_iterable(map(parts.of, records))]
                self._look_through(inside, inner, wanted)


async def present(
    viewpoint: Viewpoint, type_: type[P], records: Collection[Any], selection: Selection
) -> dict[int, P]:
    """By id, in the order given. The viewer has to be allowed to see the records."""
    view = await load_view(viewpoint, type_, records, selection)
    return {record.id: type_(record=record, view=view) for record in records}


async def load_view(
    viewpoint: Viewpoint, type_: type[P], records: Collection[Any], selection: Selection
) -> View:
    """With all that the selected fields of the records need."""
    around = Surroundings()
    await around.load(viewpoint, records, selection.derive(_shape_of(cast(type, type_))))
    wanted = (viewpoint.services, viewpoint.viewer_id, *around.subjects)
    if viewpoint.has_written:
        details = await query_details(*wanted)
    else:
        details = await load_details(*wanted, viewpoint.loaded.as_of)
    return View(viewpoint, around.linked, details, viewpoint.services.cache.memory)


async def present_posts(
    viewpoint: Viewpoint, ids: Collection[int], selection: Selection
) -> dict[int, Post]:
    """Those of the posts that the viewer may see, in the order given."""
    return await present(viewpoint, Post, (await viewpoint.visible_posts(ids)).values(), selection)


async def present_users(
    viewpoint: Viewpoint, ids: Collection[int], selection: Selection
) -> dict[int, User]:
    """Those of the accounts that are neither deleted nor suspended, in the order given."""
    return await present(viewpoint, User, (await viewpoint.accounts(ids)).values(), selection)


async def present_account(
    viewpoint: Viewpoint, account: AccountRecord, selection: Selection
) -> User:
    """Does not ask whether the account is hidden: it is for the service key."""
    return (await present(viewpoint, User, [account], selection))[account.id]


async def present_post(viewpoint: Viewpoint, post_id: int, selection: Selection) -> Post:
    """For a mutation's payload. The post can vanish between the write and this."""
    posts = await present_posts(viewpoint, [post_id], selection)
    if not posts:
        raise no_such_post()
    return posts[post_id]


async def present_any_post(viewpoint: Viewpoint, post_id: int, selection: Selection) -> Post | None:
    """For the service key: whoever may see it, unless it, its author or its group is deleted."""
    loaded = viewpoint.loaded
    await loaded.load_posts([post_id])
    post = loaded.posts.get(post_id)
    if post is None or post.author_id not in loaded.accounts:
        return None
    if post.group_id is not None and post.group_id not in loaded.groups:
        return None
    return (await present(viewpoint, Post, [post], selection))[post_id]


async def present_user(viewpoint: Viewpoint, account_id: int, selection: Selection) -> User:
    """For a mutation's payload. The account can vanish between the write and this."""
    users = await present_users(viewpoint, [account_id], selection)
    if not users:
        raise no_such_account()
    return users[account_id]


async def present_to_member(
    audience: Audience, viewer: Relationships, post_ids: tuple[int, ...], shape: PostShape
) -> dict[int, Post]:
    """For posts that the viewer has been found to see. The first member loads for them all."""
    loaded, viewer_id = audience.loaded, viewer.viewer_id
    viewpoint = Viewpoint(loaded.services, viewer_id or None, loaded, viewer)
    records = [loaded.posts[post_id] for post_id in post_ids]
    key = (shape, post_ids)
    around: Surroundings | None = audience.recent.get(key)
    details = around and audience.known_details(viewer_id, around.subjects)
    if not (around and details):
        async with audience:
            if (around := audience.recent.get(key)) is None:
                around = Surroundings()
                await around.load(viewpoint, records, shape)
                audience.remember(key, around)
            details = await audience.details(viewer_id, around.subjects)
    view = View(viewpoint, around.linked, details, viewpoint.services.cache.memory)
    # The trip that fetched a new post also named it as changed, so it was not kept.
    for record in records:
        view.memory.hold(record)
    return {record.id: Post(record=record, view=view) for record in records}
