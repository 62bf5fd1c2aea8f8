"""Clients of the GraphQL API, so that a test reads as a story: `await ann.follow(bob)`."""

from dataclasses import dataclass, field

HOME = """
query ($first: Int, $after: String, $last: Int, $before: String) {
  homeTimeline(first: $first, after: $after, last: $last, before: $before) {
    liveCursor
    pageInfo { hasNextPage hasPreviousPage startCursor endCursor }
    edges { cursor node { id text author { handle } repostOf { id text } } }
  }
}"""
FEED = """
query ($feed: FeedKey!, $first: Int, $after: String, $last: Int, $before: String) {
  timeline(feed: $feed, first: $first, after: $after, last: $last, before: $before) {
    liveCursor
    pageInfo { hasNextPage hasPreviousPage startCursor endCursor }
    edges { cursor node { id } }
  }
}"""


EVENTS = """
query ($after: String, $kinds: [EventKind!], $first: Int = 100) {
  events(after: $after, kinds: $kinds, first: $first) {
    cursor
    hasMore
    events {
      id kind occurredAt groupKey detail
      actor { id externalId } user { id externalId } post { id externalId }
    }
  }
}"""


def nodes(connection, field="id"):
    return [edge["node"][field] for edge in connection["edges"]]


class Refused(Exception):
    """The API answered with errors. Has the first one's `code`, `field` and `message`."""

    def __init__(self, errors):
        super().__init__(errors)
        self.errors = errors
        self.message = errors[0]["message"]
        self.code = errors[0].get("extensions", {}).get("code")
        self.field = errors[0].get("extensions", {}).get("field")


async def refusal(request):
    """Awaits a request that has to fail, and returns its `Refused`."""
    try:
        result = await request
    except Refused as refused:
        return refused
    raise AssertionError(f"Expected an error, got {result!r}")


@dataclass
class Client:
    """Whoever holds `token`: a person, the application's backend or, with none, a visitor."""

    api: object
    token: str | None = None
    as_user: str | None = field(default=None, kw_only=True)

    async def run(self, query, /, **variables):
        """The response's data. Raises `Refused` if it has errors."""
        acting = {"as_user": self.as_user} if self.as_user else {}
        body = await self.api.send(query, variables, self.token, **acting)
        if "errors" in body:
            raise Refused(body["errors"])
        return body["data"]

    async def get(self, query, /, **variables):
        """The value of a document's only root field."""
        (value,) = (await self.run(query, **variables)).values()
        return value

    async def read_post(self, post_id, fields="id"):
        query = "query ($id: ID!) { node(id: $id) { ... on Post { FIELDS } } }"
        return await self.get(query.replace("FIELDS", fields), id=post_id)

    async def read_user(self, person, fields="id"):
        query = "query ($id: ID!) { node(id: $id) { ... on User { FIELDS } } }"
        return await self.get(query.replace("FIELDS", fields), id=person.id)

    async def feed_page(self, key, **arguments):
        return await self.get(FEED, feed=key, **arguments)

    async def feed(self, key, page_size=20):
        """The ids of a whole feed, or None if it cannot be read."""
        ids, after = [], None
        while page := await self.feed_page(key, first=page_size, after=after):
            ids += nodes(page)
            if not page["pageInfo"]["hasNextPage"]:
                return ids
            after = page["pageInfo"]["endCursor"]
        return None

    async def on_post(self, mutation, post_id, fields="__typename"):
        query = f"mutation ($id: ID!) {{ {mutation}(postId: $id) {{ {fields} }} }}"
        return await self.get(query, id=post_id)

    async def on_user(self, mutation, person, fields="__typename", arguments=""):
        query = f"mutation ($id: ID!) {{ {mutation}(userId: $id {arguments}) {{ {fields} }} }}"
        return await self.get(query, id=getattr(person, "id", person))

    async def delete(self, post_id):
        return (await self.on_post("deletePost", post_id, "deletedId"))["deletedId"]

    async def edit(self, post_id, fields="id", **changes):
        query = f"""mutation ($input: UpdatePostInput!) {{
          updatePost(input: $input) {{ post {{ {fields} }} }} }}"""
        return (await self.get(query, input={"postId": post_id, **changes}))["post"]

    async def hide(self, post_id, hidden=True):
        query = """mutation ($id: ID!, $hidden: Boolean!) {
          setPostHidden(postId: $id, hidden: $hidden) { hidden } }"""
        return (await self.get(query, id=post_id, hidden=hidden))["hidden"]

    async def upsert_group(self, key, fields="id", **changes):
        query = f"""mutation ($input: UpsertGroupInput!) {{
          upsertGroup(input: $input) {{ group {{ {fields} }} }} }}"""
        return (await self.get(query, input={"key": key, **changes}))["group"]

    async def on_group(self, mutation, key, fields="__typename"):
        query = f"mutation ($key: String!) {{ {mutation}(key: $key) {{ {fields} }} }}"
        return await self.get(query, key=key)

    async def set_role(self, key, person, role="MEMBER", more=""):
        arguments = f'key: "{key}" role: {role or "null"} {more}'
        await self.on_user("setGroupRole", person, arguments=arguments)

    async def read_group(self, key, fields="id"):
        return await self.get(
            f"query ($key: String!) {{ group(key: $key) {{ {fields} }} }}", key=key
        )

    async def events(self, after=None, kinds=None):
        """Every event after the cursor, and the cursor to go on from."""
        events = []
        while True:
            page = await self.get(EVENTS, after=after, kinds=kinds)
            events, after = events + page["events"], page["cursor"]
            if not page["hasMore"]:
                return events, after

    async def suspend(self, person, suspended=True):
        arguments = f"suspended: {str(suspended).lower()}"
        return await self.on_user("setSuspended", person, "user { id }", arguments)


@dataclass
class Person(Client):
    id: str = ""
    handle: str = ""

    async def post(self, text, **more):
        """Takes the rest of `CreatePostInput` by its GraphQL names, and returns the post's id."""
        query = "mutation ($input: CreatePostInput!) { createPost(input: $input) { post { id } } }"
        return (await self.get(query, input={"text": text, **more}))["post"]["id"]

    async def reply(self, post_id, text):
        return await self.post(text, replyToId=post_id)

    async def quote(self, post_id, text):
        return await self.post(text, quoteOfId=post_id)

    async def repost(self, post_id):
        return (await self.on_post("repost", post_id, "edge { node { id } }"))["edge"]["node"]["id"]

    async def undo_repost(self, post_id):
        return (await self.on_post("undoRepost", post_id, "deletedId"))["deletedId"]

    async def like(self, post_id):
        await self.on_post("like", post_id)

    async def unlike(self, post_id):
        await self.on_post("unlike", post_id)

    async def walk(self, field, node="id", page_size=20, arguments=""):
        """The edges of one of the viewer's lists, page by page."""
        query = f"""query ($after: String) {{ viewer {{
          list: {field}(first: {page_size} after: $after {arguments}) {{
            edges {{ cursor node {{ {node} }} }} pageInfo {{ hasNextPage endCursor }} }} }} }}"""
        edges, after = [], None
        while True:
            page = (await self.get(query, after=after))["list"]
            edges += page["edges"]
            if not page["pageInfo"]["hasNextPage"]:
                return edges
            assert len(page["edges"]) == page_size, "Only the last page may be short"
            after = page["pageInfo"]["endCursor"]

    async def bookmarks(self, page_size=20):
        return nodes({"edges": await self.walk("bookmarks", page_size=page_size)})

    async def report(self, post_id, reason):
        query = """mutation ($id: ID!, $reason: String!) {
          reportPost(postId: $id, reason: $reason) { __typename } }"""
        await self.get(query, id=post_id, reason=reason)

    async def join(self, key):
        await self.on_group("joinGroup", key)

    async def leave(self, key):
        await self.on_group("leaveGroup", key)

    async def bell(self, page_size=20):
        """Each notification as (kind, post id, actors' handles, is unread). Checks the badge."""
        fields = "kind post { id } actors { handle } isUnread"
        listed = [
            (
                n["kind"],
                n["post"] and n["post"]["id"],
                [a["handle"] for a in n["actors"]],
                n["isUnread"],
            )
            for n in (edge["node"] for edge in await self.walk("notifications", fields, page_size))
        ]
        badge = await self.get("{ viewer { unreadNotificationCount } }")
        assert badge["unreadNotificationCount"] == min(100, sum(each[3] for each in listed))
        return listed

    async def read_bell(self, cursor=None):
        cursor = cursor or (await self.walk("notifications", page_size=100))[0]["cursor"]
        query = "mutation ($at: String!) { markNotificationsRead(cursor: $at) { __typename } }"
        await self.get(query, at=cursor)

    async def follow(self, *people, show_reposts=None):
        arguments = "" if show_reposts is None else f"showReposts: {str(show_reposts).lower()}"
        for person in people:
            await self.on_user("follow", person, arguments=arguments)

    async def unfollow(self, person):
        await self.on_user("unfollow", person)

    async def approve(self, person):
        await self.on_user("approveFollower", person)

    async def remove_follower(self, person):
        await self.on_user("removeFollower", person)

    async def mute(self, person):
        await self.on_user("mute", person)

    async def unmute(self, person):
        await self.on_user("unmute", person)

    async def block(self, person):
        await self.on_user("block", person)

    async def unblock(self, person):
        await self.on_user("unblock", person)

    async def follow_tag(self, tag, mutation="followTag"):
        query = f"mutation ($t: String!) {{ {mutation}(tag: $t) {{ viewer {{ followedTags }} }} }}"
        return (await self.get(query, t=tag))["viewer"]["followedTags"]

    async def create_list(self, name, *members):
        query = "mutation ($name: String!) { createList(name: $name) { list { id } } }"
        list_id = (await self.get(query, name=name))["list"]["id"]
        for member in members:
            await self.on_list("addToList", list_id, member)
        return list_id

    async def on_list(self, mutation, list_id, person):
        await self.on_user(mutation, person, arguments=f'listId: "{list_id}"')

    async def update_profile(self, **changes):
        query = """mutation ($input: UpdateProfileInput!) {
          updateProfile(input: $input) { user { displayName bio avatarUrl isProtected } } }"""
        return (await self.get(query, input=changes))["user"]

    async def protect(self, protected=True):
        await self.update_profile(isProtected=protected)

    async def delete_account(self):
        return (await self.get("mutation { deleteAccount { deletedId } }"))["deletedId"]

    async def page(self, **arguments):
        """One page of the home timeline."""
        return await self.get(HOME, **arguments)

    async def home(self, page_size=20):
        """The ids of the whole home timeline, walked page by page."""
        ids, after = [], None
        while True:
            page = await self.page(first=page_size, after=after)
            ids += nodes(page)
            if not page["pageInfo"]["hasNextPage"]:
                return ids
            assert len(page["edges"]) == page_size, "Only the last page may be short"
            after = page["pageInfo"]["endCursor"]
