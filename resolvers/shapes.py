"""What a selection needs of a post or a user. Get one with `selection.derive(PostShape)`."""

from fanline.resolvers.selection import Selection


class UserShape:
    def __init__(self, selection: Selection) -> None:
        self.metadata = "metadata" in selection
        self.details = selection.has_any(
            "followerCount",
            "followingCount",
            "postCount",
            "viewerFollowState",
            "viewerShowsReposts",
            "followsViewer",
            "viewerHasMuted",
            "viewerHasBlocked",
        )


class PostShape:
    def __init__(self, selection: Selection) -> None:
        self.media = "media" in selection
        self.metadata = "metadata" in selection
        self.entities = "entities" in selection
        self.idempotency_key = "idempotencyKey" in selection
        self.linked_ids = selection.has_any("replyToId", "quoteOfId")
        self.details = selection.has_any(
            "likeCount", "replyCount", "repostCount", "viewerHasLiked", "viewerHasReposted"
        )
        self.author = _user_shape(selection["author"])
        self.mentioned = _user_shape(selection["entities"]["user"])
        self.reply_to = _post_shape(selection["replyTo"])
        self.quote_of = _post_shape(selection["quoteOf"])
        self.repost_of = _post_shape(selection["repostOf"])


def _user_shape(selection: Selection) -> UserShape | None:
    return selection.derive(UserShape) if selection else None


def _post_shape(selection: Selection) -> PostShape | None:
    return selection.derive(PostShape) if selection else None


class PageShape:
    """What a selection needs of a page of the home timeline."""

    def __init__(self, selection: Selection) -> None:
        self.node = selection["edges"]["node"]
        self.cursors = "cursor" in selection["edges"]
        self.page_info = selection["pageInfo"]
        self.live_cursor = "liveCursor" in selection
