from hashlib import sha256

import msgspec
import pytest
from structlog.testing import capture_logs

from fanline.base.errors import RateLimited
from fanline.edge.execution.errors import Refused
from fanline.edge.execution.requests import OperationRequest
from fanline.resolvers.root import build_engine
from fanline.settings import Settings

ENGINE = build_engine(Settings())

SIGN_IN = "mutation ($input: SignInInput!) { signIn(input: $input) { token } }"
POST = "mutation ($input: CreatePostInput!) { createPost(input: $input) { post { id } } }"
PAGE = """query ($n: Int, $s: SearchScope! = EVERYONE) {
  searchPosts(query: "", first: $n, scope: $s) { __typename }
}"""


def errors_for(*request, **named):
    with pytest.raises(Refused) as refused:
        ENGINE.prepare(OperationRequest(*request, **named))
    return msgspec.json.decode(msgspec.json.encode(refused.value.errors))


def sign_in_with(literal):
    return f"mutation {{ signIn(input: {literal}) {{ token }} }}"


@pytest.mark.parametrize(
    ("query", "variables", "field", "explanation"),
    [
        ("{", None, "query", "Syntax Error"),
        ("{ viewer { } }", None, "query", "Syntax Error"),
        ("subscription { }", None, "query", "Syntax Error"),
        ("{ viewr { __typename } }", None, "query", "Did you mean 'viewer'"),
        ("type A { a: Int }", None, "query", "not executable"),
        ("fragment F on Post { id }", None, "query", "never used"),
        ('{ user(handle: "\ud800") { id } }', None, "query", "Invalid character"),
        ('{ user(handle: "a\\u0000") { id } }', None, "handle", "NUL"),
        ("{ homeTimeline(first: " + "9" * 5000 + ") { liveCursor } }", None, "query", "Int"),
        ("query A { __typename } query B { __typename }", None, "operationName", "name one"),
        (SIGN_IN, None, "input", "to be provided"),
        (SIGN_IN, {"input": {"handle": "a"}}, "password", "required field 'password'"),
        (POST, {"input": {"text": "a\0"}}, "text", "NUL"),
        (POST, {"input": {"text": "\ud83d"}}, "text", "surrogate"),
        (POST, {"input": {"text": "", "\ud83d": 1}}, "input", "surrogate"),
        (POST, {"input": {"text": "", "metadata": {"a": {"\0": 1}}}}, "metadata", "NUL"),
        (POST, {"input": {"text": "", "metadata": {"a": [float("nan")]}}}, "metadata", "finite"),
        (POST, {"input": {"text": "", "media": [{"url": "", "width": "3"}]}}, "width", "Int"),
        (POST.replace("$input)", '{text: "", metadata: {a: 1e999}})'), None, "metadata", "finite"),
        (PAGE, {"n": 2**31}, "n", "32-bit"),
        (PAGE, {"s": "FOLLOWIN"}, "s", "Did you mean"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_bad_input_names_its_field_and_its_cause(query, variables, field, explanation):
    error = errors_for(query, variables)[0]
    assert error["extensions"] == {"code": "BAD_USER_INPUT", "field": field}
    assert explanation in error["message"]


@pytest.mark.parametrize(
    ("query", "variables"),
    [
        (SIGN_IN, {"input": {"password": "hunter2"}}),
        (SIGN_IN, {"input": {"handle": "a", "password": "hunter2", "extra": 1}}),
        (SIGN_IN, {"input": {"handle": "a", "pasword": "hunter2"}}),
        (SIGN_IN, {"input": {"handle": "a", "password": ["hunter2"]}}),
        (SIGN_IN, {"input": "a:hunter2"}),
        (sign_in_with('{password: "hunter2"}'), None),
        (sign_in_with('{handle: "a", pasword: "hunter2"}'), None),
        (sign_in_with('{handle: "a", password: hunter2}'), None),
        (sign_in_with('{handle: "a", password "hunter2"}'), None),
        (sign_in_with('{handle: "a", password """hunter2"""}'), None),
        (sign_in_with('{handle: "a", password: "hunter2}'), None),
    ],
)
def test_an_error_never_repeats_a_password(query, variables):
    with capture_logs() as logs:
        errors = errors_for(query, variables)
    assert "hunter2" not in repr([errors, logs])


def test_errors_are_placed_by_line_and_column():
    assert errors_for("\r\n{\n  viewer ?")[0]["locations"] == [{"line": 3, "column": 10}]
    assert errors_for("\r\n{\n  nothing }")[0]["locations"] == [{"line": 3, "column": 3}]


async def test_many_errors_after_many_lines_take_no_search_for_each():
    fields = " ".join(f"a{n}: user(handle: $h) {{ id }}" for n in range(50))
    query = "\n" * 100_000 + f'query ($h: String = "") {{ {fields} }}'
    operation = ENGINE.prepare(OperationRequest(query, {"h": None}))
    assert operation._definition.node.loc.source.body == ""
    errors = (await operation.execute(None))["errors"]
    assert [error["locations"][0]["line"] for error in errors] == [100_001] * 50


async def failure_of(exception):
    def fail(*_):
        raise exception

    engine = build_engine(Settings())
    engine.schema._schema.query_type.fields["viewer"].resolve = fail
    response = await engine.prepare(OperationRequest("{ viewer { __typename } }")).execute(None)
    assert response["data"] == {"viewer": None}
    [error] = response["errors"]
    assert (error["path"], error["locations"]) == (["viewer"], [{"line": 1, "column": 3}])
    return error


async def test_an_expected_failure_keeps_its_message_and_extensions():
    error = await failure_of(RateLimited("Slow down.", 7))
    assert error["message"] == "Slow down."
    assert error["extensions"] == {"code": "RATE_LIMITED", "retryAfterSeconds": 7}


async def test_a_crash_is_logged_and_masked():
    crash = KeyError("table accounts")
    with capture_logs() as logs:
        error = await failure_of(crash)
    assert error["extensions"] == {"code": "INTERNAL"}
    assert "accounts" not in repr(error)
    assert [line["exc_info"] for line in logs] == [crash]


def persisted(query):
    return {"persistedQuery": {"version": 1, "sha256Hash": sha256(query.encode()).hexdigest()}}


def test_a_persisted_query_is_known_once_its_text_has_been_sent():
    query = "query Cat { __typename } # 猫"
    assert errors_for(extensions=persisted(query)) == [
        {"message": "PersistedQueryNotFound", "extensions": {"code": "PERSISTED_QUERY_NOT_FOUND"}}
    ]
    ENGINE.prepare(OperationRequest(query, extensions=persisted(query)))
    assert ENGINE.prepare(OperationRequest(extensions=persisted(query))).name == "Cat"


def test_nobody_can_put_another_text_under_a_hash():
    extensions = persisted("query Honest { __typename }")
    [error] = errors_for("query Other { __typename }", extensions=extensions)
    assert error["extensions"] == {"code": "BAD_USER_INPUT", "field": "extensions"}
    assert errors_for(extensions=extensions)[0]["message"] == "PersistedQueryNotFound"


@pytest.mark.parametrize("value", [1, [], {}, {"version": 2, "sha256Hash": "a"}, {"version": 1}])
def test_a_malformed_persisted_query_is_bad_input(value):
    [error] = errors_for(extensions={"persistedQuery": value})
    assert error["extensions"] == {"code": "BAD_USER_INPUT", "field": "extensions"}
