"""What mutations take. The core checks the values."""

import strawberry
from strawberry.scalars import JSON

_HANDLE = "1 to 30 ASCII letters, digits or underscores. Two handles cannot differ by case alone."
_PATCH = "Leave a field out to keep its value, or send null to put it back to its default."
_DISPLAY_NAME = "The name to show, in any script. The default is the handle."
_BIO = "A few lines about the account. The default is empty."
_IS_PROTECTED = "Show posts only to followers, and make new ones ask. The default is false."
_AVATAR_URL = "The http or https address of a picture. The default is none."
_TEXT = (
    "Up to `postLimits.length` grapheme clusters, so 猫 and 👩‍👩‍👧 count as one each. "
    "It can be empty only beside media or metadata."
)
_MEDIA = "Up to `postLimits.media` attachments."


@strawberry.input(description="A new account that signs in with a password.")
class SignUpInput:
    handle: str = strawberry.field(description=_HANDLE)
    password: str = strawberry.field(description="Eight characters or more.")
    display_name: str | None = strawberry.field(description=_DISPLAY_NAME, default=None)


@strawberry.input(description="An account's credentials.")
class SignInInput:
    handle: str = strawberry.field(description="The handle, in any letter case.")
    password: str = strawberry.field(description="The account's password.")


@strawberry.input(description="A new password, and proof that the caller knows the old one.")
class ChangePasswordInput:
    current_password: str = strawberry.field(description="The password in use now.")
    new_password: str = strawberry.field(description="Eight characters or more.")


@strawberry.input(description=f"One of your application's own users. {_PATCH}")
class UpsertUserInput:
    external_id: str = strawberry.field(
        description="The user's id in your application. It picks the account, and stays private."
    )
    handle: str | None = strawberry.field(
        description=f"{_HANDLE} If left out or null it is kept, or made up for a new account.",
        default=None,
    )
    display_name: strawberry.Maybe[str | None] = strawberry.field(description=_DISPLAY_NAME)
    bio: strawberry.Maybe[str | None] = strawberry.field(description=_BIO)
    avatar_url: strawberry.Maybe[str | None] = strawberry.field(description=_AVATAR_URL)
    is_protected: strawberry.Maybe[bool | None] = strawberry.field(description=_IS_PROTECTED)
    metadata: strawberry.Maybe[JSON | None] = strawberry.field(
        description="Public data of your own, such as a badge. Replaced as a whole."
    )


@strawberry.input(description=f"Changes to the viewer's profile. {_PATCH}")
class UpdateProfileInput:
    display_name: strawberry.Maybe[str | None] = strawberry.field(description=_DISPLAY_NAME)
    bio: strawberry.Maybe[str | None] = strawberry.field(description=_BIO)
    avatar_url: strawberry.Maybe[str | None] = strawberry.field(description=_AVATAR_URL)
    is_protected: strawberry.Maybe[bool | None] = strawberry.field(description=_IS_PROTECTED)


@strawberry.input(description="An attachment. Fanline stores its address, not the file.")
class MediaInput:
    url: str = strawberry.field(description="An http or https address, which Fanline never opens.")
    alt_text: str | None = strawberry.field(
        description="What it shows, for screen readers.", default=None
    )
    width: int | None = strawberry.field(description="Its width in pixels.", default=None)
    height: int | None = strawberry.field(description="Its height in pixels.", default=None)


@strawberry.input(description="A new post, which may also answer one post and quote another.")
class CreatePostInput:
    text: str = strawberry.field(description=_TEXT)
    media: list[MediaInput] | None = strawberry.field(description=_MEDIA, default=None)
    metadata: JSON | None = strawberry.field(
        description="Data of your own, shown to everyone who can see the post.", default=None
    )
    reply_to_id: strawberry.ID | None = strawberry.field(
        description="The post to answer. A repost's id stands for its original.", default=None
    )
    quote_of_id: strawberry.ID | None = strawberry.field(
        description="The post to quote. A repost's id stands for its original.", default=None
    )
    idempotency_key: str | None = strawberry.field(
        description="Makes retries safe: for 24 hours at least, the same author and key get the "
        "first post back. It is CONFLICT if the content differs or that post has been deleted.",
        default=None,
    )
    external_id: str | None = strawberry.field(
        description="With the service key: the post's id in your application, which is the `id` "
        "of an import too. Sending it again returns the first post, whatever the content. "
        "It is CONFLICT if that post is another user's or has been deleted.",
        default=None,
    )
    group_key: str | None = strawberry.field(
        description="A group of which the author is a member. "
        "A reply is in its parent's group, whatever this says.",
        default=None,
    )


@strawberry.input(
    description="Changes to a post. Leave a field out to keep its value, or send null to empty it."
)
class UpdatePostInput:
    post_id: strawberry.ID = strawberry.field(description="The post, which is not a repost.")
    text: strawberry.Maybe[str | None] = strawberry.field(description=_TEXT)
    media: strawberry.Maybe[list[MediaInput] | None] = strawberry.field(description=_MEDIA)
    metadata: strawberry.Maybe[JSON | None] = strawberry.field(
        description="Data of your own. Replaced as a whole."
    )
