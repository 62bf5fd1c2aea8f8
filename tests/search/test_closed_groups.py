"""Walks the schema for every way to a Post or a Group, so that a new field is covered too."""

import json
from itertools import count, product

from graphql import (
    Undefined,
    get_named_type,
    get_nullable_type,
    is_abstract_type,
    is_leaf_type,
    is_list_type,
    is_non_null_type,
)

from fanline.feeds.live.hub import open_hub
from fanline.resolvers.context import ApiProcess
from fanline.resolvers.root import build_schema
from fanline.settings import Settings
from tests.live.conftest import serving
from tests.live.sockets import Socket
from tests.search.searching import index

SCHEMA = build_schema(Settings())._schema
QUERY, MUTATION, SUBSCRIPTION = SCHEMA.query_type, SCHEMA.mutation_type, SCHEMA.subscription_type
SECRET = "xyzzy"
MUST_FIND = "The walk must find what is there"
# These would end the outsider's token, or need none.
ENDINGS = {"deleteAccount", "changePassword", "signUp", "signIn", "signOut"}
REFUSALS = {
    QUERY: {"FORBIDDEN", "UNAUTHENTICATED"},
    MUTATION: {"FORBIDDEN", "NOT_FOUND", "CONFLICT", "BAD_USER_INPUT", "INVALID_CURSOR"},
}
UNLIMITED = {"max_depth": 100, "max_cost": 10**12} | dict.fromkeys(
    ("max_aliases", "max_selections", "max_tokens", "max_body_bytes"), 10**6
)


class Walk:
    """Selects each field of each type that a root field leads to."""

    def __init__(self, values):
        self.values = values
        """By argument name, what to try. An argument that is needed and not here fails the test."""
        self.aliases = (f"a{number}" for number in count())
        """So that any of the selections can share a document."""

    def calls(self, name, field):
        choices = [self.arguments(key, each) for key, each in field.args.items()]
        for chosen in product(*filter(None, choices)):
            yield f"{name}({' '.join(chosen)})" if chosen else name

    def arguments(self, name, argument):
        kind = get_nullable_type(argument.type)
        if hasattr(kind, "fields"):
            needed = [
                self.arguments(*each)
                for each in kind.fields.items()
                if is_non_null_type(each[1].type)
            ]
            extras = [
                one
                for each in kind.fields.items()
                if not is_non_null_type(each[1].type)
                for one in self.arguments(*each)
            ]
            return [
                f"{name}: {{{' '.join(chosen)} {extra}}}"
                for chosen in product(*needed)
                for extra in ["", *extras]
            ]
        assert (
            name in self.values
            or not is_non_null_type(argument.type)
            or argument.default_value is not Undefined
        ), name
        values = [json.dumps(each) for each in self.values.get(name, ())]
        return (
            [f"{name}: [{' '.join(values)}]"]
            if is_list_type(kind) and values
            else [f"{name}: {each}" for each in values]
        )

    def selections(self, kind, seen):
        """Every leaf of the type, and each way on from it that this root field has not taken."""
        if is_abstract_type(kind):
            for possible in SCHEMA.get_possible_types(kind):
                yield from (
                    f"... on {possible} {{ {each} }}" for each in self.selections(possible, seen)
                )
            return
        yield self.leaves(kind)
        for name, field in kind.fields.items():
            inner = get_named_type(field.type)
            if not is_leaf_type(inner) and (kind, name) not in seen:
                seen.add((kind, name))
                below = list(self.selections(inner, seen))
                if inner.name.endswith(("Connection", "Edge")):
                    below.append(self.down_to_nodes(inner))
                yield from (
                    f"{next(self.aliases)}: {call} {{ {each} }}"
                    for call in self.calls(name, field)
                    for each in below
                )

    def leaves(self, kind):
        return "__typename " + " ".join(
            f"{kind}_{name}: {name}"
            for name, field in kind.fields.items()
            if is_leaf_type(get_named_type(field.type))
        )

    def down_to_nodes(self, kind):
        step = next((name for name in ("edges", "node") if name in kind.fields), None)
        return (
            f"{step} {{ {self.down_to_nodes(get_named_type(kind.fields[step].type))} }}"
            if step
            else self.leaves(kind)
        )

    def roots(self, root):
        """Each way to call each root field, with all that can be selected below it."""
        for name, field in root.fields.items():
            if name not in ENDINGS:
                below = " ".join(self.selections(get_named_type(field.type), set()))
                yield from ((name, call, below) for call in self.calls(name, field))


async def build_a_club(site):
    """The outsider was a member once, and holds every kind of link to what is inside."""
    admin, outsider, insider = await site.people("admin", "outsider", "insider")
    group = await admin.upsert_group(
        "club", access="CLOSED", name=SECRET, description=SECRET, metadata=SECRET
    )
    for person in (outsider, insider):
        await admin.set_role("club", person)
    await outsider.follow(admin)
    await outsider.follow_tag(SECRET)
    listed = await outsider.create_list("mine", admin)
    public = await admin.post("findme in public")
    first = await admin.post(
        f"findme #{SECRET} @outsider", groupKey="club", quoteOfId=public, metadata=SECRET
    )
    own = await outsider.reply(first, SECRET)
    reply = await admin.reply(own, SECRET)
    await insider.like(own)
    await outsider.like(first)
    await outsider.on_post("bookmark", first)
    quote = await admin.quote(first, "findme quoting")
    await outsider.on_post("bookmark", quote)
    await index(site)
    await outsider.home()
    inside = {
        "id": [first, own, reply, group["id"]],
        "key": ["club"],
        "feed": ["group:club", f"conversation:{first}", f"conversation:{reply}"],
    }
    outside = {
        "id": [public, quote, admin.id, outsider.id, listed],
        "feed": ["home", "public", f"tag:{SECRET}", f"user:{admin.id}", f"list:{listed}"],
        "handle": ["admin"],
        "query": ["findme", SECRET, "@outsider"],
    }
    return admin, outsider, inside, outside


def tells(answer):
    """Whether the secret shows, or the member who is known only inside."""
    # The viewer's own choice of tag is no leak.
    text = json.dumps(answer).replace(f'followedTags": ["{SECRET}"]', "")
    return SECRET in text or "insider" in text or '"club"' in text


def joined(inside, outside):
    return {name: inside.get(name, []) + outside.get(name, []) for name in inside | outside}


async def leaks(site, token, walk, root, names=None):
    """The fields of Query or Mutation that tell."""
    found = set()
    for name, call, selection in walk.roots(root):
        if names is None or name in names:
            body = await site.send(f"{root.name.lower()} {{ {call} {{ {selection} }} }}", {}, token)
            errors = body.get("errors", ())
            # An error further down could blank what is beside it.
            assert all(len(error.get("path", ())) == 1 for error in errors), (call, errors)
            assert {error["extensions"]["code"] for error in errors} <= REFUSALS[root], errors
            if tells(body):
                found.add(name)
    return found


async def test_no_query_leads_an_outsider_into_a_closed_group(start_search):
    site = await start_search(trends_cache_seconds=0, **UNLIMITED)
    admin, outsider, inside, outside = await build_a_club(site)
    walk = Walk(joined(inside, outside) | {"externalId": ["admin"]})
    reaches = {"node", "viewer", "homeTimeline", "timeline", "searchPosts", "group"}
    assert await leaks(site, outsider.token, walk, QUERY) == reaches, MUST_FIND

    await admin.set_role("club", outsider, None)

    assert await leaks(site, outsider.token, walk, QUERY) == set()


async def harmless_arguments(admin, outsider):
    """For mutations, and aimed at nothing inside."""
    edges = (await outsider.page())["edges"][:1] + (await outsider.walk("notifications"))[:1]
    return {name: ["x"] for name in ("text", "reason", "tag", "name", "externalId")} | {
        "userId": [admin.id],
        "listId": ["l1"],
        "hidden": [True],
        "suspended": [False],
        "cursor": [edge["cursor"] for edge in edges],
    }


async def test_no_mutations_answer_leads_an_outsider_into_a_closed_group(start_search):
    site = await start_search(**UNLIMITED)
    admin, outsider, inside, outside = await build_a_club(site)
    _, quote, *_, listed = outside["id"]
    aimed = {name: [inside["id"][1], quote] for name in ("postId", "replyToId", "quoteOfId")}
    aimed |= {"key": ["club"], "feed": ["home", "group:club"], "listId": [listed]}
    walk = Walk(await harmless_arguments(admin, outsider) | aimed | {"tag": [SECRET]})
    some = {"like", "followTag", "joinGroup"}
    assert await leaks(site, outsider.token, walk, MUTATION, some) == some, MUST_FIND

    await admin.set_role("club", outsider, None)

    assert await leaks(site, outsider.token, walk, MUTATION) == set()


async def first_frames(socket, name, last_watched, act):
    """Those that a stream starts with and, for the bell, up to an arrival."""
    while (frame := await socket.receive())["type"] == "next":
        yield frame
        assert "errors" not in frame["payload"], frame
        value = frame["payload"]["data"][name]
        if name == "notificationUpdates":
            if any(isinstance(part, dict) for part in value.values()):
                return
            await act()
        elif "CaughtUp" in value.values() or value.get("Post_id") == last_watched:
            return
    assert frame["payload"][0]["extensions"]["code"] == "NOT_FOUND", frame


async def test_no_stream_leads_an_outsider_into_a_closed_group(start_search):
    site = await start_search(**UNLIMITED)
    admin, outsider, inside, outside = await build_a_club(site)
    first, quote = inside["id"][0], outside["id"][1]
    watched = [*inside["id"][:3], quote]
    feeds = joined(inside, outside)["feed"]

    async def act():
        await admin.quote(first, "@outsider")
        await admin.post(f"#{SECRET} @outsider", groupKey="club")
        await admin.reply(first, f"{SECRET} @outsider")
        await site.settle()

    async def telling(url):
        pages = {feed: await outsider.feed_page(feed) for feed in feeds}
        await act()
        documents = {}
        for feed, page in pages.items():
            since = [page["liveCursor"]] if page else []
            walk = Walk({"feed": [feed], "since": since, "postIds": watched})
            for name, call, selection in walk.roots(SUBSCRIPTION):
                if feed == "home" or "feed:" in call:
                    documents[f"subscription {{ {call} {{ {selection} }} }}"] = name
        found = set()
        for document, name in documents.items():
            socket = await Socket.open(url, outsider.token, max_size=None)
            async with socket.connection:
                await socket.start(document)
                frames = first_frames(socket, name, watched[-1], act)
                found |= {name async for frame in frames if tells(frame)}
        return found

    services = site.world.services
    async with open_hub(services) as hub, serving(ApiProcess(services, hub)) as (_, port):
        url, streams = f"ws://127.0.0.1:{port}/graphql", set(SUBSCRIPTION.fields)
        assert await telling(url) == streams, MUST_FIND

        await admin.set_role("club", outsider, None)

        assert await telling(url) == set()


async def test_no_mutation_tells_a_closed_group_from_one_that_is_not_there(site):
    admin, outsider, inside, _ = await build_a_club(site)
    others = await harmless_arguments(admin, outsider)
    await admin.set_role("club", outsider, None)

    async def answers(post, key):
        aimed = {name: [post] for name in ("postId", "replyToId", "quoteOfId")}
        aimed |= {"key": [key], "groupKey": [key], "feed": [f"group:{key}", f"conversation:{post}"]}
        return [
            (name, [(error["message"], error["extensions"]) for error in body.get("errors", ())])
            for name, call, _ in Walk(others | aimed).roots(MUTATION)
            # Keys are unique, so trying to take one has to say that it is taken.
            if (post in call or key in call) and name != "upsertGroup"
            for body in [
                await site.send(f"mutation {{ {call} {{ __typename }} }}", {}, outsider.token)
            ]
        ]

    missing = await answers("p0000000000000000002", "nowhere")
    assert {"like", "joinGroup", "createPost", "setPostHidden"} < {name for name, _ in missing}
    assert await answers(inside["id"][0], "club") == missing
