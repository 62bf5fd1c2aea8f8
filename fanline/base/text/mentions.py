"""A mention names the account that had the handle when the post was written, for good.

Whoever writes a post stores `bind_mentions(handles)`, an SQL function, in `posts.mentions`. That
is a JSON object from each handle to its account's id, without the handles that nobody had.
"""

from collections.abc import Mapping

from msgspec.structs import replace

from fanline.base.text.entities import Entity, EntityKind, find_entities


def handles_in(post_text: str) -> list[str]:
    """In lower case, each once."""
    if "@" not in post_text and "＠" not in post_text:
        return []
    entities = find_entities(post_text)
    return sorted({each.value.lower() for each in entities if each.kind is EntityKind.MENTION})


def bound_entities(post_text: str, mentions: Mapping[str, int] | None) -> list[Entity]:
    """The entities of a stored post, each mention with its account."""
    return [
        replace(each, account_id=mentions.get(each.value.lower()))
        if mentions and each.kind is EntityKind.MENTION
        else each
        for each in find_entities(post_text)
    ]
