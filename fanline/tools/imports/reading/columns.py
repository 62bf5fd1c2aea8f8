"""The columns of each kind of file, and the names that people give them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from fanline.base.errors import CommandFailed
from fanline.tools.imports.reading.marks import ANY_ROW, FOLLOW, MEMBER, POST, Mark

_DATE = "date time timestamp created datetime inserted_at"
_ONE_PERSON = " For one person's file, pass --as HANDLE."
_AUTHOR = "user username handle screen_name account"
_GROUP = "group_key group_id group_slug club channel community group_name"


@dataclass(frozen=True)
class Shape:
    # Each column with its other names, the likeliest first.
    names: Mapping[str, str]
    # A header must have one column of each group.
    required: tuple[tuple[str, ...], ...]
    # The order in a file without a header, and how many of these a row must have.
    order: tuple[str, ...]
    least_cells: int
    hint: str = ""
    # Further columns, each under its one name, that can keep a row out.
    marks: Mapping[str, Mark] = field(default_factory=lambda: ANY_ROW)


def _account(column: str, others: str) -> dict[str, str]:
    """An account's two columns: by handle, and by external id."""
    names = [column, *others.split()]
    return {
        column: " ".join(f"{name} {name}_handle {name}_username" for name in names),
        f"{column}_id": " ".join(f"{name}_external_id {name}_id {name}_user_id" for name in names),
    }


USERS = Shape(
    names={
        "handle": "username screen_name login user",
        "external_id": "id user_id",
        "display_name": "name full_name",
        "bio": "description about",
        "avatar_url": "avatar",
        "metadata": "",
        "is_protected": "protected private locked",
        "is_suspended": "suspended",
        "created_at": f"joined_at date_joined {_DATE}",
    },
    required=(("handle",),),
    order=("handle", "external_id", "display_name"),
    least_cells=1,
)
FOLLOWS = Shape(
    names={
        **_account("follower", "source src from from_node account user"),
        **_account("followee", "followed following target target_account dst to to_node follows"),
        "kind": "",
        "show_reposts": "show_boosts show_reblogs",
        "created_at": f"followed_at {_DATE}",
    },
    required=(("follower", "follower_id"), ("followee", "followee_id")),
    order=("follower", "followee"),
    least_cells=2,
    hint=_ONE_PERSON,
    marks=FOLLOW,
)
# The list of one person, as Mastodon exports it.
FOLLOWING = Shape(
    names={
        **_account("followee", "account_address followed following handle username account"),
        "kind": "",
        "show_reposts": "show_boosts",
        "hide_notifications": "",
    },
    required=(("followee", "followee_id"),),
    order=("followee", "show_reposts"),
    least_cells=1,
    marks=FOLLOW,
)
POSTS = Shape(
    names={
        "id": "post_id old_id tweet_id status_id",
        **_account("author", _AUTHOR),
        "text": "full_text body content message",
        "created_at": f"posted_at published_at {_DATE}",
        "reply_to": "reply_to_id in_reply_to in_reply_to_id in_reply_to_status_id parent_id",
        "reply_to_author": "",
        "is_reply": "",
        "conversation_root": "",
        "mentioned_accounts": "",
        "quote_of": "quote_of_id quoted_status_id",
        "repost_of": "repost_of_id reblog_of_id retweet_of retweeted_status_id",
        "group": _GROUP,
        "edited_at": "",
        "hidden_by": "",
        "post_external_id": "",
        "media": "media_urls media_url",
        "metadata": "",
    },
    required=(("author", "author_id"), ("text",), ("created_at",)),
    order=("author", "text", "created_at"),
    least_cells=3,
    hint=_ONE_PERSON,
    marks=POST,
)
OWN_POSTS = Shape(POSTS.names, (("text",), ("created_at",)), ("text", "created_at"), 2, marks=POST)
LIKES = Shape(
    names={**_account("user", _AUTHOR), "post": "post_id status_id tweet_id", "created_at": _DATE},
    required=(("user", "user_id"), ("post",)),
    order=("user", "post"),
    least_cells=2,
)
GROUPS = Shape(
    names={
        "key": "group group_key slug group_id id",
        "access": "visibility privacy",
        "is_closed": "closed is_private private",
        "name": "title group_name",
        "description": "about",
        "metadata": "",
    },
    required=(("key",), ("access", "is_closed")),
    order=("key", "access", "name"),
    least_cells=2,
)
MEMBERS = Shape(
    names={
        "group": _GROUP,
        **_account("user", f"member {_AUTHOR}"),
        "role": "",
        "is_admin": "admin",
    },
    required=(("group",), ("user", "user_id")),
    order=("group", "user", "role"),
    least_cells=2,
    marks=MEMBER,
)
LISTS = Shape(
    names={
        "id": "list_id",
        **_account("owner", "list_owner"),
        "name": "list list_name title",
        **_account("member", ""),
    },
    required=(("owner", "owner_id"), ("name",)),
    order=("owner", "name", "member"),
    least_cells=2,
    hint=_ONE_PERSON,
)
# As Mastodon exports them.
OWN_LISTS = Shape(
    names={"name": "list list_name title", **_account("member", "account_address account")},
    required=(("name",), ("member", "member_id")),
    order=("name", "member"),
    least_cells=2,
)
TAGS = Shape(
    names={**_account("user", f"{_AUTHOR} follower"), "tag": "hashtag tag_name"},
    required=(("user", "user_id"), ("tag",)),
    order=("user", "tag"),
    least_cells=2,
)
MARKERS = Shape(
    names={**_account("user", _AUTHOR), "feed": "timeline", "post": "post_id last_read_id"},
    required=(("user", "user_id"), ("feed",), ("post",)),
    order=("user", "feed", "post"),
    least_cells=3,
)


class Columns:
    """A shape, with what `--columns` says: either an order, or `column=name` pairs."""

    def __init__(self, shape: Shape, option: str | None) -> None:
        self.shape = shape
        self.order: list[str | None] | None = None
        self._known = {
            _plain(name): (column, rank)
            for column, others in (dict.fromkeys(shape.marks, "") | dict(shape.names)).items()
            for rank, name in enumerate([column, *others.split()])
        }
        self._marks = {_plain(name): name for name in shape.marks}
        entries = [entry.partition("=") for entry in option.split(",")] if option else []
        for column, _, name in entries:
            if column.strip() not in (*shape.names, *shape.marks, "-"):
                known = ", ".join(shape.names)
                raise CommandFailed(f"--columns: there is no {column!r}. The columns are {known}.")
            if name:
                self._known[_plain(name)] = (column.strip(), -1)
                self._marks.pop(_plain(name), None)
        if entries and not any(name for _, _, name in entries):
            self.order = self.recognise(column for column, _, _ in entries)
            if missing := self.missing(self.order):
                raise CommandFailed(f"--columns must include {missing}.")

    def recognise(self, names: Iterable[str]) -> list[str | None]:
        """The column of each name. Of two names for one column, the likelier has it.

        The other may still be a mark, as `published_at` is beside `created_at`.
        """
        plain = list(map(_plain, names))
        found = [self._known.get(name, (None, 0)) for name in plain]
        best: dict[str | None, int] = {}
        for index in sorted(range(len(found)), key=lambda index: found[index][1]):
            best.setdefault(found[index][0], index)
        spare = {name: mark for name, mark in self._marks.items() if mark not in best}
        return [
            column if best[column] == i else spare.pop(plain[i], None)
            for i, (column, _) in enumerate(found)
        ]

    def missing(self, columns: list[str | None]) -> str:
        absent = (group[0] for group in self.shape.required if set(group).isdisjoint(columns))
        return " and ".join(absent)


def _plain(name: str) -> str:
    """`Created At`, `createdAt` and `created_at` are one name."""
    return re.sub(r"[\s_.-]", "", name).casefold()
