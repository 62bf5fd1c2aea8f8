"""The settings that a client has to know."""

import strawberry


@strawberry.type(description="What this deployment allows a post. It changes only with a restart.")
class PostLimits:
    length: int = strawberry.field(description="The most grapheme clusters in its text.")
    media: int = strawberry.field(description="The most attachments.")
    edit_window_seconds: int = strawberry.field(
        description="How long its author's token may edit it. 0 if never."
    )
