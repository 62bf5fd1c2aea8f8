"""What an account's fields may hold."""

import re

from fanline.base.errors import BadUserInput
from fanline.base.validation import check_storable, check_text, check_url

MAX_DISPLAY_NAME_CHARACTERS = 50
MAX_BIO_CHARACTERS = 300
MIN_PASSWORD_LENGTH = 8
MAX_PASSWORD_LENGTH = 256

_HANDLE = re.compile(r"[A-Za-z0-9_]{1,30}")


def lookup_handle(typed: str) -> str | None:
    """The form in which a handle is looked up, or None if no account could have it."""
    handle = typed.removeprefix("@")
    return handle.lower() if _HANDLE.fullmatch(handle) else None


def check_handle(handle: str) -> None:
    if not _HANDLE.fullmatch(handle):
        raise BadUserInput("handle", "A handle is 1 to 30 of A-Z, a-z, 0-9 and _.")


def check_password(field: str, password: str) -> None:
    check_storable(field, password, MAX_PASSWORD_LENGTH)
    if len(password) < MIN_PASSWORD_LENGTH:
        raise BadUserInput(field, f"A password needs at least {MIN_PASSWORD_LENGTH} characters.")


def check_display_name(display_name: str) -> None:
    check_text("displayName", display_name, MAX_DISPLAY_NAME_CHARACTERS)


def check_bio(bio: str) -> None:
    check_text("bio", bio, MAX_BIO_CHARACTERS)


def check_avatar_url(url: str) -> None:
    check_url("avatarUrl", url)
