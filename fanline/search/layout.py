"""What the indices are called, and what a post looks like in one."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from dateutil.relativedelta import relativedelta

from fanline.base.ids import TIME_SHIFT, created_at, first_id_at
from fanline.base.text import tokens
from fanline.base.text.entities import Entity, EntityKind
from fanline.base.text.mentions import bound_entities
from fanline.settings import Settings

VERSION = 2
"""Raise it when `document` changes, and workers will rebuild the index. Until they have, queries
run on the old one and new documents go to it too, so both must suit it."""

ANY_GROUP = "group"
"""In a post's `has`, beside its `group_term`. A field of their own would not suit older indices."""

_MONTH = "%Y.%m"

# BM25 without its statistics of the whole index, which move with every new post: a cursor would
# then repeat or skip hits. 20 tokens stand in for the mean length. Whole numbers add up exactly.
_STEADY_SCORE = """
return Math.round(query.boost * 1000 * doc.freq / (doc.freq + 0.3 + 0.9 * doc.length / 20));
"""


class StoredPost(NamedTuple):
    id: int
    author_id: int
    text: str
    has_media: bool
    mentions: Mapping[str, int] | None = None
    group_id: int | None = None
    edit_count: int = 0


class MonthlyIndex(NamedTuple):
    build_id: int
    month: str

    def name(self, settings: Settings) -> str:
        return f"{settings.search_index_prefix}-{self.build_id}-{self.month}"

    def inlet(self, settings: Settings) -> str:
        """The alias that writes go to: through it, they cannot quietly remake a lost index."""
        return f"{self.name(settings)}-in"


def month_of(post_id: int) -> str:
    moment = created_at(post_id)
    return f"{moment.year}.{moment.month:02}"


def ids_of_month(month: str) -> tuple[int, int]:
    """The first and the last."""
    start = datetime.strptime(month, _MONTH).replace(tzinfo=UTC)
    return first_id_at(start), first_id_at(start + relativedelta(months=1)) - 1


def definition(settings: Settings, aliases: list[str]) -> dict[str, Any]:
    spelled = {"type": "text", "analyzer": "whitespace", "similarity": "steady"}
    exact = {"type": "keyword", "doc_values": False}
    replicas: dict[str, object] = {"auto_expand_replicas": "0-1"}
    if settings.search_replicas is not None:
        replicas = {"number_of_replicas": settings.search_replicas}
    return {
        "aliases": {alias: {} for alias in aliases},
        "settings": {
            "number_of_shards": settings.search_shards,
            **replicas,
            # Set, though it is the default, because an idle index would otherwise stop refreshing.
            "refresh_interval": "1s",
            # How long a deletion is remembered, and so outranks a write that was held up.
            "gc_deletes": "15m",
            # A search for the newest posts stops at the first page of matches.
            "sort.field": "id",
            "sort.order": "desc",
            "similarity": {"steady": {"type": "scripted", "script": {"source": _STEADY_SCORE}}},
        },
        "mappings": {
            "dynamic": "strict",
            # Posts are served from PostgreSQL, so the index needs no copy of them.
            "_source": {"enabled": False},
            "properties": {
                "id": {"type": "long"},
                "time": {"type": "date", "format": "epoch_millis"},
                "author": exact,
                "author_column": {"type": "long", "index": False},
                "text": spelled,
                "signs": spelled,
                "hashtags": exact,
                "mentions": exact,
                "has": exact,
            },
        },
    }


def mention_term(handle: str, account_id: int | None) -> str:
    """The account that is meant or, if there is none, the handle. Release 1 wrote bare handles."""
    return f"?{handle}" if account_id is None else f"={account_id}"


def group_term(group_id: int) -> str:
    return f"group:{group_id}"


def exact_form(entity: Entity) -> tuple[Literal["hashtags", "mentions"], str] | None:
    """The field that holds a tag or mention, and its spelling there."""
    if entity.kind is EntityKind.HASHTAG:
        return "hashtags", tokens.tag_key(entity.value)
    if entity.kind is EntityKind.MENTION:
        return "mentions", mention_term(entity.value.lower(), entity.account_id)
    return None


def document(post: StoredPost) -> dict[str, object]:
    folded = tokens.unify(tokens.fold(post.text))
    entities = bound_entities(post.text, post.mentions)
    forms = [form for entity in entities if (form := exact_form(entity))]
    group_terms = [ANY_GROUP, group_term(post.group_id)] if post.group_id else []
    return {
        "id": post.id,
        "time": post.id >> TIME_SHIFT,
        "author": post.author_id,
        "author_column": post.author_id,
        "text": [tokens.WORDS.spell(reading) for reading in tokens.readings(folded)],
        "signs": tokens.SIGNS.spell(folded),
        "hashtags": [value for field, value in forms if field == "hashtags"],
        "mentions": [value for field, value in forms if field == "mentions"],
        "has": (["media"] if post.has_media else []) + group_terms,
    }
