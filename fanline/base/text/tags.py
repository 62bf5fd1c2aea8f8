"""Hashtags as numbers, so that no index, cache key or event has to hold what someone typed."""

from hashlib import blake2b

from fanline.base.text.entities import EntityKind, find_entities
from fanline.base.text.tokens import tag_key


def tag_id(folded_tag: str) -> int:
    """Stored in the database, so it never changes. Takes the result of `tag_key`."""
    return int.from_bytes(blake2b(folded_tag.encode(), digest_size=8).digest()) >> 1


def tag_ids_in(post_text: str) -> set[int]:
    if "#" not in post_text and "＃" not in post_text:
        return set()
    entities = find_entities(post_text)
    return {tag_id(tag_key(each.value)) for each in entities if each.kind is EntityKind.HASHTAG}


def read_tag(typed: str) -> str | None:
    """The folded tag that this names, with or without its sign. None if no post could have it."""
    name = typed[1:] if typed.startswith(("#", "＃")) else typed
    match find_entities(f"#{name}"):
        case [entity] if entity.kind is EntityKind.HASHTAG and entity.value == name:
            return tag_key(name) or None
    return None
