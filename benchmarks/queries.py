"""The documents that the benchmarks send."""

import re
from pathlib import Path

from graphql import (
    FieldNode,
    NameNode,
    OperationDefinitionNode,
    SelectionSetNode,
    Visitor,
    parse,
    print_ast,
    separate_operations,
    visit,
)

POST_FIELDS = "id text createdAt author { id handle displayName avatarUrl }"
PLAIN_PAGE = f"""{{ homeTimeline(first: 20) {{
    edges {{ node {{ {POST_FIELDS} }} }} pageInfo {{ hasNextPage endCursor }} }} }}"""
FEED_PAGE = f"""query ($feed: FeedKey!) {{ timeline(feed: $feed, first: 20) {{
    edges {{ node {{ {POST_FIELDS} }} }} pageInfo {{ hasNextPage endCursor }} }} }}"""
LIKE = "mutation ($id: ID!) { like(postId: $id) { post { id likeCount viewerHasLiked } } }"
BARE_LIKE = "mutation ($id: ID!) { like(postId: $id) { __typename } }"
FOLLOW = "mutation ($id: ID!) { follow(userId: $id) { user { id followerCount } } }"
CREATE_POST = "mutation ($text: String!) { createPost(input: {text: $text}) { post { id } } }"
NEW_TEXT = "Written while the benchmark ran, with a #tag and a few words of 日本語."


class _AddTypename(Visitor):
    def leave_selection_set(self, node: SelectionSetNode, _: object, parent: object, *__: object):
        if isinstance(parent, OperationDefinitionNode):
            return None
        typename = FieldNode(name=NameNode(value="__typename"))
        return SelectionSetNode(selections=(*node.selections, typename))


def web_operation(name: str, checkout: Path = Path(__file__).parents[1]) -> str:
    """One of the web client's, with its fragments."""
    folder = checkout / "frontend_demo" / "src" / "operations"
    document = parse("\n".join(path.read_text() for path in sorted(folder.glob("*.graphql"))))
    operations = separate_operations(document)
    if name in operations:
        return print_ast(operations[name])
    # Since release 1 the client has the same operations for every feed, and names home.
    text = print_ast(operations[name.removeprefix("Home")])
    text = text.replace("$feed: FeedKey!", '$feed: FeedKey! = "home"').replace("Int!", "Int! = 20")
    return re.sub(r"timeline(\w*)\(feed", r"homeTimeline\1: \g<0>", text)


def as_apollo_sends(document: str) -> str:
    """With `__typename` in every selection."""
    return print_ast(visit(parse(document), _AddTypename()))


WEB_PAGE = as_apollo_sends(web_operation("HomeTimeline"))
