"""What deleting, editing and hiding share: telling streams who may be holding the post."""

from typing import Any, TypeVar

from fanline.model.events import PostAltered
from fanline.model.topics import topics_of_post
from fanline.stores.event_log import DELIVERED

E = TypeVar("E", bound=PostAltered)

# Until an account's protection has reached the streams, anyone may still hold its posts.
DESCRIBE = f"""
    id, author_id, reply_to_id, reply_to_author_id, repost_of_id, group_id, hidden_by,
    (SELECT root_id FROM replies WHERE post_id = post.id),
    (SELECT original_author_id FROM reposts
     WHERE (original_id, author_id) = (post.repost_of_id, post.author_id)),
    ARRAY(SELECT tag_id FROM post_tags
          WHERE (author_id, post_id) = (post.author_id, post.id)) AS tag_ids,
    (SELECT is_protected FROM users WHERE id = post.author_id) AND NOT EXISTS (
        SELECT FROM pending_events WHERE account_id = author_id AND body ? 'only_protection'
        UNION ALL
        SELECT FROM events
        WHERE account_id = author_id AND position > {DELIVERED} AND body ? 'only_protection'
    ) AS was_protected
"""
"""The columns that `alteration` needs, of a table named `post`."""


def alteration(kind: type[E], before: Any, **fields: Any) -> E:
    """The event for a post, from its row as it was before the change."""
    topics = topics_of_post(
        before.author_id,
        before.tag_ids,
        before.root_id,
        is_repost=before.repost_of_id is not None,
        group_id=before.group_id,
    )
    described = {
        "topics": (*topics, *fields.get("added_topics", ())),
        "repost_of_id": before.repost_of_id,
        "repost_of_author_id": before.original_author_id,
        "reply_to_id": before.reply_to_id,
        "reply_to_author_id": before.reply_to_author_id,
        "group_id": before.group_id,
        "was_protected": before.was_protected,
        "was_hidden": before.hidden_by is not None,
    }
    return kind(before.author_id, before.id, **described | fields)
