"""What a post may hold."""

import re
from collections.abc import Sequence
from enum import IntEnum

import msgspec

from fanline.base.errors import BadUserInput
from fanline.base.scopes import Scope
from fanline.base.validation import check_identifier, check_text, check_url, is_blank

DEFAULT_SOURCE = "default"
"""The imports whose ids are also the external ids of posts."""
MAX_ALT_TEXT_CHARACTERS = 1000
MAX_PIXELS = 100_000
MAX_REASON_CHARACTERS = 1000
_LIKE_OUR_IDS = re.compile("p[0-9]{19}")


class Moderator(IntEnum):
    """Who may hide a post, by rank. Bringing it back takes the same rank or a higher one."""

    CONVERSATION_AUTHOR = 1
    GROUP_ADMIN = 2
    SERVICE = 3

    @property
    def scope(self) -> Scope:
        return Scope.GROUPS if self is Moderator.GROUP_ADMIN else Scope.POST


class Media(msgspec.Struct, frozen=True, omit_defaults=True, rename="camel"):
    url: str
    alt_text: str | None = None
    width: int | None = None
    height: int | None = None


def check_not_empty(text: str, media: Sequence[Media], metadata_json: str | None) -> None:
    if not media and metadata_json is None and is_blank(text):
        raise BadUserInput("text", "A post needs text, media or metadata.")


def check_external_id(external_id: str) -> None:
    """An import trims its ids, and takes one of Fanline's own for an export's."""
    check_identifier("externalId", external_id)
    if external_id != external_id.strip():
        raise BadUserInput("externalId", "externalId may not begin or end with a space.")
    if _LIKE_OUR_IDS.fullmatch(external_id):
        raise BadUserInput("externalId", "externalId may not look like the `id` of a Post.")


def check_media(media: Sequence[Media], most: int) -> None:
    if len(media) > most:
        raise BadUserInput("media", f"A post may have {most} media, not {len(media)}.")
    for index, item in enumerate(media):
        check_url(f"media.{index}.url", item.url)
        check_text(f"media.{index}.altText", item.alt_text or "", MAX_ALT_TEXT_CHARACTERS)
        for name, pixels in (("width", item.width), ("height", item.height)):
            if pixels is not None and not 0 < pixels <= MAX_PIXELS:
                raise BadUserInput(f"media.{index}.{name}", f"{name} is from 1 to {MAX_PIXELS}.")


def encode_media(media: Sequence[Media]) -> str | None:
    return msgspec.json.encode(media).decode() if media else None


def decode_media(media_json: str | None) -> tuple[Media, ...]:
    return msgspec.json.decode(media_json, type=tuple[Media, ...]) if media_json else ()
