"""Walks the schema for every way to a Post or a Group, so that a new field is covered too."""

import json
from itertools import product

from graphql import (
    Undefined,
    get_named_type,
    get_nullable_type,
    is_abstract_type,
    is_leaf_type,
    is_list_type,
    is_non_null_type,
)

from fanline.resolvers.root import build_schema
from fanline.settings import Settings
from tests.api.test_scopes import FOR_EVERY_TOKEN
from tests.search.searching import index

SCHEMA = build_schema(Settings())._schema
SECRET = "xyzzy"
# Each is asked for last or not at all, since it would end the outsider's token.
ENDINGS = {"deleteAccount", "changePassword", *FOR_EVERY_TOKEN} - {"markRead"}


class Walk:
    """Gives a document for each field of each type that a root field leads to."""

    def __init__(self, values):
        self.values = values
        """By argument name, what to try. An argument that is needed and not here fails the test."""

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
                    f"{call} {{ {each} }}" for call in self.calls(name, field) for each in below
                )

    def leaves(self, kind):
        return "__typename " + " ".join(
            name for name, field in kind.fields.items() if is_leaf_type(get_named_type(field.type))
        )

    def down_to_nodes(self, kind):
        step = next((name for name in ("edges", "node") if name in kind.fields), None)
        return (
            f"{step} {{ {self.down_to_nodes(get_named_type(kind.fields[step].type))} }}"
            if step
            else self.leaves(kind)
        )

    def documents(self, root, *, deep):
        for name, field in root.fields.items():
            kind = get_named_type(field.type)
            if name not in ENDINGS:
                below = list(self.selections(kind, set())) if deep else ["__typename"]
                for call in self.calls(name, field):
                    yield name, [f"{call} {{ {each} }}" for each in below]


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


async def leaks(site, token, walk):
    """The root fields under which the secret, or the member known only inside, shows."""
    found = set()
    for name, selections in walk.documents(SCHEMA.query_type, deep=True):
        for selection in selections:
            body = await site.send(f"{{ {selection} }}", {}, token)
            codes = {error["extensions"]["code"] for error in body.get("errors", ())}
            assert codes <= {"FORBIDDEN", "UNAUTHENTICATED"}, (selection, body)
            # The viewer's own choice of tag is no leak.
            text = json.dumps(body).replace(f'"followedTags": ["{SECRET}"]', "")
            if SECRET in text or "insider" in text or '"club"' in text:
                found.add(name)
                break
    return found


async def test_no_query_leads_an_outsider_into_a_closed_group(start_search):
    site = await start_search(trends_cache_seconds=0, max_cost=10**12, max_depth=100)
    admin, outsider, inside, outside = await build_a_club(site)
    values = {name: inside.get(name, []) + outside.get(name, []) for name in inside | outside}
    walk = Walk(values | {"externalId": ["admin"]})
    reaches = {"node", "viewer", "homeTimeline", "timeline", "searchPosts", "group"}
    assert await leaks(site, outsider.token, walk) == reaches, "The walk must find what is there"

    await admin.set_role("club", outsider, None)

    assert await leaks(site, outsider.token, walk) == set()


async def test_no_mutation_tells_a_closed_group_from_one_that_is_not_there(site):
    admin, outsider, inside, _ = await build_a_club(site)
    cursor = (await outsider.page())["edges"][0]["cursor"]
    await admin.set_role("club", outsider, None)
    others = {"userId": [admin.id], "text": ["x"], "reason": ["x"], "hidden": [True], "tag": ["x"]}
    others |= {
        "name": ["x"],
        "listId": ["l1"],
        "externalId": ["x"],
        "suspended": [False],
        "cursor": [cursor],
    }

    async def answers(post, key):
        aimed = {name: [post] for name in ("postId", "replyToId", "quoteOfId")}
        aimed |= {"key": [key], "groupKey": [key], "feed": [f"group:{key}", f"conversation:{post}"]}
        return [
            (name, [(error["message"], error["extensions"]) for error in body.get("errors", ())])
            for name, [call] in Walk(others | aimed).documents(SCHEMA.mutation_type, deep=False)
            # Keys are unique, so trying to take one has to say that it is taken.
            if (post in call or key in call) and name != "upsertGroup"
            for body in [await site.send(f"mutation {{ {call} }}", {}, outsider.token)]
        ]

    missing = await answers("p0000000000000000002", "nowhere")
    assert {"like", "joinGroup", "createPost", "setPostHidden"} < {name for name, _ in missing}
    assert await answers(inside["id"][0], "club") == missing
