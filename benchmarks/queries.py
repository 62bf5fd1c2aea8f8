"""The documents that the benchmarks send."""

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
CREATE_POST = "mutation ($text: String!) { createPost(input: {text: $text}) { post { id } } }"
NEW_TEXT = "Written while the benchmark ran, with a #tag and a few words of 日本語."


class _AddTypename(Visitor):
    def leave_selection_set(self, node: SelectionSetNode, _: object, parent: object, *__: object):
        if isinstance(parent, OperationDefinitionNode):
            return None
        typename = FieldNode(name=NameNode(value="__typename"))
        return SelectionSetNode(selections=(*node.selections, typename))


def web_operation(name: str) -> str:
    """One of the web client's, with its fragments."""
    folder = Path(__file__).parents[1] / "frontend_demo" / "src" / "operations"
    document = parse("\n".join(path.read_text() for path in sorted(folder.glob("*.graphql"))))
    return print_ast(separate_operations(document)[name])


WEB_PAGE = print_ast(visit(parse(web_operation("HomeTimeline")), _AddTypename()))
"""As Apollo sends it, with `__typename` in every selection."""
