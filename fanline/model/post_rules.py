"""What a post may hold."""

from collections.abc import Sequence

import msgspec

from fanline.base.errors import BadUserInput
from fanline.base.validation import check_text, check_url, is_blank

MAX_TEXT_CHARACTERS = 280
MAX_MEDIA = 4
MAX_ALT_TEXT_CHARACTERS = 1000
MAX_PIXELS = 100_000


class Media(msgspec.Struct, frozen=True, omit_defaults=True, rename="camel"):
    url: str
    alt_text: str | None = None
    width: int | None = None
    height: int | None = None


def check_content(text: str, media: Sequence[Media]) -> None:
    check_text("text", text, MAX_TEXT_CHARACTERS)
    if not media and is_blank(text):
        raise BadUserInput("text", "A post needs text or media.")
    check_media(media)


def check_media(media: Sequence[Media]) -> None:
    if len(media) > MAX_MEDIA:
        raise BadUserInput("media", f"A post may have {MAX_MEDIA} media, not {len(media)}.")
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
