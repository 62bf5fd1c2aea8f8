"""A token does what its scopes allow and nothing else, and a visitor what the operator allows."""

import re

import pytest
from graphql import (
    get_nullable_type,
    is_enum_type,
    is_input_object_type,
    is_list_type,
    is_non_null_type,
)

from fanline.base.scopes import Scope
from fanline.resolvers.access import access_of, any_token, anyone, service_only
from fanline.resolvers.graph import GraphMutations
from fanline.resolvers.root import build_schema
from fanline.schema.scopes import ScopeName
from fanline.settings import Settings
from tests.support.api import open_api
from tests.support.people import refusal

SCHEMA = build_schema(Settings())._schema
MUTATIONS = SCHEMA.mutation_type.fields
CLAIMS = {
    "POST": "createPost updatePost deletePost setPostHidden",
    "REPLY": "createPost updatePost deletePost",
    "REACT": "like unlike bookmark unbookmark repost undoRepost reportPost",
    "RELATE": "follow unfollow approveFollower removeFollower mute unmute block unblock "
    "followTag unfollowTag createList renameList deleteList addToList removeFromList "
    "joinGroup leaveGroup",
    "GROUPS": "upsertGroup deleteGroup setGroupRole setPostHidden",
    "ACCOUNT": "changePassword updateProfile deleteAccount",
}
FOR_EVERY_TOKEN = {"signUp", "signIn", "signOut", "markRead", "markNotificationsRead"}
SIGN_UP = (
    'mutation { signUp(input: {handle: "ann", password: "long enough"}) { token user { id } } }'
)


def required(inputs):
    return " ".join(
        f"{name}: {some_value(each.type)}"
        for name, each in inputs.items()
        if is_non_null_type(each.type)
    )


def some_value(value_type):
    value_type = get_nullable_type(value_type)
    if is_input_object_type(value_type):
        return f"{{{required(value_type.fields)}}}"
    if is_list_type(value_type):
        return "[]"
    if is_enum_type(value_type):
        return next(iter(value_type.values))
    return {"Boolean": "false", "Int": "1", "FeedKey": '"home"'}.get(value_type.name, '"x"')


def call_of(name, field):
    """Valid for the schema, and so refused only by the field itself."""
    arguments = required(field.args)
    return f"{{ {name}{f'({arguments})' if arguments else ''} {{ __typename }} }}"


async def error_of(client, document):
    body = await client.api.send(document, {}, client.token)
    assert "data" in body, body
    return body.get("errors", [{"extensions": {"code": None}}])[0]


def test_every_mutation_says_who_may_call_it():
    accesses = {name: access_of(field) for name, field in MUTATIONS.items()}
    claimed = {name for names in CLAIMS.values() for name in names.split()}

    assert [name for name, access in accesses.items() if access is None] == []
    assert {
        name for name, each in accesses.items() if each in (anyone, any_token)
    } == FOR_EVERY_TOKEN
    for_users = {name for name, access in accesses.items() if access is not service_only}
    assert for_users == claimed | FOR_EVERY_TOKEN
    assert list(CLAIMS) == list(Scope) == [each.name for each in ScopeName]


@pytest.mark.parametrize("scope", CLAIMS)
async def test_every_other_scope_together_does_not_stand_in_for_one(api, scope):
    others = CLAIMS.keys() - {scope}
    ann = await api.scoped(await api.person("ann"), *others)
    allowed = {name for other in others for name in CLAIMS[other].split()}

    for name in set(CLAIMS[scope].split()) - allowed:
        error = await error_of(ann, "mutation " + call_of(name, MUTATIONS[name]))
        assert error["extensions"]["code"] == "FORBIDDEN", name
        assert scope in error["extensions"]["scopes"]
        assert scope in error["message"]


@pytest.mark.parametrize("scope", [*CLAIMS, ""])
async def test_a_scope_opens_its_own_mutations_and_no_other(api, scope):
    ann = await api.scoped(await api.person("ann"), scope)
    opened = set()

    # This one last, since it may work.
    for name in sorted(
        MUTATIONS.keys() - FOR_EVERY_TOKEN, key=lambda name: name == "deleteAccount"
    ):
        document = "mutation " + call_of(name, MUTATIONS[name])
        document = re.sub(r"(createPost\(input: \{)", r'\1replyToId: "x" ', document)
        error = await error_of(ann, document)
        if error["extensions"]["code"] != "FORBIDDEN":
            opened.add(name)

    assert opened == set(CLAIMS.get(scope, "").split())


async def test_a_mutation_that_no_scope_claims_is_refused_to_every_scoped_token(api, monkeypatch):
    fields = GraphMutations.__strawberry_definition__
    monkeypatch.delattr(fields.get_field("mute").base_resolver.wrapped_func, "access")
    ann, bob = await api.people("ann", "bob")

    async with open_api(api.world) as forgetful:
        refused = await refusal((await forgetful.scoped(ann, *CLAIMS)).mute(bob))
        assert refused.code == "FORBIDDEN"
        assert await forgetful.client(ann.token).on_user("mute", bob)


async def test_a_token_without_any_scope_reads_and_signs_itself_out(api):
    ann = await api.person("ann")
    post = await ann.post("hello")
    reader = await api.scoped(ann)

    assert await reader.home() == [post]
    everywhere = await refusal(
        reader.get("mutation { signOut(everywhere: true) { revokedCount } }")
    )
    assert (everywhere.code, "ACCOUNT" in everywhere.message) == ("FORBIDDEN", True)
    assert await reader.get("mutation { signOut { revokedCount } }") == {"revokedCount": 1}
    assert await ann.home() == [post]


async def test_reply_reaches_replies_only(api):
    ann, bob = await api.people("ann", "bob")
    own, others = await ann.post("by the backend"), await bob.post("bob's")
    repost = await ann.repost(others)
    replier = await api.scoped(ann, "REPLY")

    for attempt in (
        replier.post("forged"),
        replier.post("forged", replyToId=None),
        replier.quote(others, "forged"),
        replier.delete(own),
        replier.delete(repost),
    ):
        assert (await refusal(attempt)).errors[0]["extensions"]["scopes"] == ["POST"]
    await bob.protect()
    assert (await refusal(replier.delete(others))).code == "NOT_FOUND"

    reply = await replier.reply(own, "a reply")
    await ann.delete(own)
    assert await replier.delete(reply) == reply


async def test_changing_the_password_gains_no_scope(api):
    ann_id = (await api.visitor.get(SIGN_UP))["user"]["id"]
    session = await api.service.on_user("createSession", ann_id, "token", "scopes: [ACCOUNT]")

    changed = await api.client(session["token"]).get("""mutation { changePassword(
      input: {currentPassword: "long enough", newPassword: "longer still"}) { token } }""")

    refused = await refusal(api.client(changed["token"]).on_post("like", "p1"))
    assert refused.errors[0]["extensions"]["scopes"] == ["REACT"]


async def test_without_public_reads_a_visitor_can_only_sign_in_or_up(start_api):
    api = await start_api(public_reads=False)
    roots = {"query": SCHEMA.query_type, "mutation": SCHEMA.mutation_type}

    for kind, root in roots.items():
        for name in root.fields.keys() - {"signUp", "signIn"}:
            error = await error_of(api.visitor, kind + call_of(name, root.fields[name]))
            assert error["extensions"]["code"] == "UNAUTHENTICATED", name
    for name, field in SCHEMA.subscription_type.fields.items():
        request = {"query": "subscription " + call_of(name, field)}
        response = await api.http.post(
            "/graphql", json=request, headers={"Accept": "text/event-stream"}
        )
        assert '"UNAUTHENTICATED"' in response.text, name

    ann = await api.visitor.get(SIGN_UP)
    sign_in = 'mutation { signIn(input: {handle: "ann", password: "long enough"}) { token } }'
    for reader in api.client((await api.visitor.get(sign_in))["token"]), api.service:
        assert await reader.get('{ user(handle: "ann") { id } }') == ann["user"]
