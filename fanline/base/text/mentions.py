"""A mention names the account that had the handle when the post was written, for good.

Whoever writes a post stores `bind_mentions(handles)`, an SQL function, in `posts.mentions`. That
is a JSON object from each handle to its account's id, without the handles that nobody had.
"""

from fanline.base.text.entities import EntityKind, find_entities


def handles_in(post_text: str) -> list[str]:
    """In lower case, each once."""
    if "@" not in post_text and "＠" not in post_text:
        return []
    entities = find_entities(post_text)
    return sorted({each.value.lower() for each in entities if each.kind is EntityKind.MENTION})
