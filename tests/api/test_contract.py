"""The committed SDL is the served one, is fully described, and breaks no released client."""

from pathlib import Path

import pytest
from graphql import (
    build_client_schema,
    build_schema,
    find_breaking_changes,
    get_introspection_query,
    is_introspection_type,
    print_schema,
)

SDL = Path(__file__).parents[2] / "schema.graphql"
RELEASED = Path(__file__).with_name("released.graphql")


@pytest.fixture
async def served(api):
    return build_client_schema(await api.visitor.run(get_introspection_query()))


def described_parts(schema):
    for name, named_type in schema.type_map.items():
        if is_introspection_type(named_type):
            continue
        yield name, named_type
        members = getattr(named_type, "fields", None) or getattr(named_type, "values", {})
        for member_name, member in members.items():
            yield f"{name}.{member_name}", member
            for argument_name, argument in getattr(member, "args", {}).items():
                yield f"{name}.{member_name}({argument_name})", argument


async def test_the_committed_sdl_is_what_is_served(served):
    assert SDL.read_text("utf-8") == print_schema(served) + "\n", (
        "Run: .venv/bin/fanline schema > schema.graphql"
    )


async def test_everything_has_a_description(served):
    assert [name for name, part in described_parts(served) if not part.description] == []


async def test_nothing_released_is_broken(served):
    changes = find_breaking_changes(build_schema(RELEASED.read_text("utf-8")), served)

    assert [change.description for change in changes] == []
