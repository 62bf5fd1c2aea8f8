"""Turns loaded records into the schema's types, without awaiting anything.

Objects are made without `__init__` and get only what their shape asks for. Reading anything else
is an AttributeError, so a gap in the lookahead cannot pass for a count of zero.
"""

import json

from strawberry import ID

from fanline.base.ids import global_post_id, global_user_id
from fanline.base.text.entities import Entity, EntityKind
from fanline.model.details import AccountDetails, Details
from fanline.model.posts import PostRecord
from fanline.resolvers.records import Records
from fanline.resolvers.shapes import PostShape, UserShape
from fanline.schema.content import Media, TextEntity, TextEntityKind
from fanline.schema.posts import Post
from fanline.schema.scalars import DateTime
from fanline.schema.users import FollowState, User

_ENTITY_KINDS = {kind: TextEntityKind[kind.name] for kind in EntityKind}


class Builder:
    def __init__(self, records: Records, details: Details) -> None:
        self._records = records
        self._details = details
        self._viewer_id = records.viewpoint.viewer_id
        self._users: dict[tuple[int, UserShape], User] = {}

    def post(self, post_id: int, shape: PostShape) -> Post:
        """The post has to be in `records.posts`."""
        record = self._records.posts[post_id]
        post = object.__new__(Post)
        post.post_id = post_id
        post.id = ID(global_post_id(post_id))
        post.text = record.text
        post.created_at = DateTime(record.created_at)
        if shape.author:
            post.author = self.user(record.author_id, shape.author)
        if shape.details:
            details = self._details.post(post_id)
            post.like_count = details.likes
            post.reply_count = details.replies
            post.repost_count = details.reposts
            post.viewer_has_liked = details.liked
            post.viewer_has_reposted = details.reposted
        self._add_content(post, record, shape)
        self._add_links(post, record, shape)
        return post

    def _add_content(self, post: Post, record: PostRecord, shape: PostShape) -> None:
        if shape.media:
            post.media = [
                Media(url=item.url, alt_text=item.alt_text, width=item.width, height=item.height)
                for item in record.media
            ]
        if shape.entities:
            post.entities = [self._entity(entity, shape.mentioned) for entity in record.entities]
        if shape.metadata:
            post.metadata = json.loads(record.metadata_json) if record.metadata_json else None
        if shape.idempotency_key:
            is_own = record.author_id == self._viewer_id
            post.idempotency_key = record.idempotency_key if is_own else None

    def _add_links(self, post: Post, record: PostRecord, shape: PostShape) -> None:
        parent, quoted, original = record.reply_to_id, record.quote_of_id, record.repost_of_id
        visible = self._records.posts
        if shape.linked_ids:
            post.reply_to_id = ID(global_post_id(parent)) if parent else None
            post.quote_of_id = ID(global_post_id(quoted)) if quoted else None
        if shape.reply_to:
            post.reply_to = self.post(parent, shape.reply_to) if parent in visible else None
        if shape.quote_of:
            post.quote_of = self.post(quoted, shape.quote_of) if quoted in visible else None
        if shape.repost_of:
            post.repost_of = self.post(original, shape.repost_of) if original in visible else None

    def _entity(self, entity: Entity, shape: UserShape | None) -> TextEntity:
        user = None
        if shape and entity.kind is EntityKind.MENTION:
            account_id = self._records.mentioned.get(entity.value.lower())
            user = self.user(account_id, shape) if account_id else None
        kind = _ENTITY_KINDS[entity.kind]
        return TextEntity(
            kind=kind, start=entity.start, end=entity.end, value=entity.value, user=user
        )

    def user(self, account_id: int, shape: UserShape) -> User:
        """The account has to be in `records.accounts`."""
        if built := self._users.get((account_id, shape)):
            return built
        record = self._records.accounts[account_id]
        user = self._users[account_id, shape] = object.__new__(User)
        user.account_id = account_id
        user.id = ID(global_user_id(account_id))
        user.handle = record.handle
        user.display_name = record.display_name
        user.bio = record.bio
        user.avatar_url = record.avatar_url
        user.is_protected = record.is_protected
        user.created_at = DateTime(record.created_at)
        user.is_viewer = account_id == self._viewer_id
        if shape.metadata:
            user.metadata = json.loads(record.metadata_json) if record.metadata_json else None
        if shape.details:
            _add_details(user, self._details.account(account_id))
        return user


def _add_details(user: User, details: AccountDetails) -> None:
    user.follower_count = details.followers
    user.following_count = details.following
    user.post_count = details.posts
    user.viewer_shows_reposts = details.shows_reposts
    user.follows_viewer = details.follows_viewer
    user.viewer_has_muted = details.is_muted
    user.viewer_has_blocked = details.is_blocked
    if details.is_followed:
        user.viewer_follow_state = FollowState.FOLLOWING
    elif details.is_requested:
        user.viewer_follow_state = FollowState.REQUESTED
    else:
        user.viewer_follow_state = FollowState.NONE
