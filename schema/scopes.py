"""What a token may be limited to."""

from enum import Enum

import strawberry


@strawberry.enum(
    name="Scope",
    description="What a token may do beside reading. "
    "A token made without `scopes` may do everything.",
)
class ScopeName(Enum):
    POST = strawberry.enum_value("POST", description="Write, edit and delete posts and replies.")
    REPLY = strawberry.enum_value("REPLY", description="Write, edit and delete replies only.")
    REACT = strawberry.enum_value("REACT", description="Like, repost, bookmark and report.")
    RELATE = strawberry.enum_value(
        "RELATE", description="Follow, mute, block, join, and keep lists."
    )
    GROUPS = strawberry.enum_value("GROUPS", description="Make and run groups.")
    ACCOUNT = strawberry.enum_value(
        "ACCOUNT", description="Change the profile or the password, and delete the account."
    )
