"""What the bell holds."""

from enum import Enum

import strawberry

from fanline.schema.posts import Post
from fanline.schema.relay import PageInfo
from fanline.schema.scalars import DateTime
from fanline.schema.users import User


@strawberry.enum(
    description="What the actors did. More kinds may come: skip those you do not know."
)
class NotificationKind(Enum):
    FOLLOW = strawberry.enum_value("FOLLOW", description="Followed the viewer.")
    FOLLOW_REQUEST = strawberry.enum_value(
        "FOLLOW_REQUEST", description="Asked to follow the viewer, and is still waiting."
    )
    FOLLOW_APPROVED = strawberry.enum_value(
        "FOLLOW_APPROVED", description="Approved the viewer's request to follow."
    )
    LIKE = strawberry.enum_value("LIKE", description="Liked the viewer's post.")
    REPOST = strawberry.enum_value("REPOST", description="Reposted the viewer's post.")
    REPLY = strawberry.enum_value("REPLY", description="Replied to the viewer's post.")
    QUOTE = strawberry.enum_value("QUOTE", description="Quoted the viewer's post.")
    MENTION = strawberry.enum_value("MENTION", description="Mentioned the viewer.")


@strawberry.type(
    description="Likes of one post, reposts of one post, and follows, "
    "are each one notification for each UTC day."
)
class Notification:
    id: strawberry.ID = strawberry.field(description="Stays the same as actors come and go.")
    kind: NotificationKind = strawberry.field(description="What the actors did.")
    post: Post | None = strawberry.field(
        description="The liked or reposted post, or the reply, quote or mention itself."
    )
    actors: list[User] = strawberry.field(
        description="The newest few that the viewer may see. Never empty."
    )
    actor_count: int = strawberry.field(
        description="May include accounts that have been hidden since."
    )
    updated_at: DateTime = strawberry.field(description="When the first of `actors` did it.")
    is_unread: bool = strawberry.field(
        description="Whether that was after the point given to `markNotificationsRead`."
    )


@strawberry.type(description="A notification and its place in the list.")
class NotificationEdge:
    cursor: str = strawberry.field(description="For `after`, and for `markNotificationsRead`.")
    node: Notification = strawberry.field(description="The notification.")


@strawberry.type(description="One page of the viewer's notifications.")
class NotificationConnection:
    edges: list[NotificationEdge] = strawberry.field(description="Latest first.")
    page_info: PageInfo = strawberry.field(description="How to get the next page.")


@strawberry.type(description="The state of the viewer's bell.")
class NotificationUpdate:
    unread_count: int = strawberry.field(description="As `Viewer.unreadNotificationCount`.")
    edge: NotificationEdge | None = strawberry.field(
        description="The newest one, if something arrived."
    )
