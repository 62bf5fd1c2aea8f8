"""Tokens that someone else issued: with a shared secret, or with keys that a server lists."""

import asyncio
import json
import time
from contextlib import suppress

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from jwt.utils import base64url_encode

from fanline.base.errors import CommandFailed
from fanline.settings import load_settings
from fanline.stores import signing_keys
from tests.live.scene import eventually
from tests.support.api import WITHOUT_PAGES, open_api
from tests.support.people import Person, refusal
from tests.support.world import open_world

SECRET = "a secret for tests, long enough for every one of the HMAC algorithms"
KEYS = {
    "rsa": ("RS256", rsa.generate_private_key(65537, 2048)),
    "ec": ("ES256", ec.generate_private_key(ec.SECP256R1())),
    "next": ("ES256", ec.generate_private_key(ec.SECP256R1())),
    "shared": ("HS256", SECRET),
}


def mint(key=SECRET, algorithm="HS256", headers=None, **changes):
    """A claim given as None is left out."""
    claims = {"sub": "ann", "iat": int(time.time()), "exp": int(time.time()) + 600} | changes
    body = json.dumps({name: value for name, value in claims.items() if value is not None})
    return jwt.api_jws.encode(body.encode(), key, algorithm, headers)


def signed_by(name, kid=None):
    algorithm, key = KEYS[name]
    return mint(key, algorithm, {"kid": kid or name})


async def outcome(api, token):
    """The viewer's handle, or the error's code."""
    body = await api.send("{ viewer { user { handle } } }", {}, token)
    if "errors" in body:
        return body["errors"][0]["extensions"]["code"]
    return body["data"]["viewer"]["user"]["handle"]


@pytest.fixture
async def api(start_api):
    api = await start_api(jwt_secret=SECRET)
    api.ann = await api.person("ann")
    return api


async def test_a_jwt_is_its_subjects_token_and_costs_no_query(api):
    post = await Person(api, mint()).post("hello")

    assert await api.ann.home() == [post]
    with api.sql() as statements:
        assert await outcome(api, mint(iat=None)) == "ann"
        assert await outcome(api, mint(iat=time.time() + 5, nbf=time.time() + 5)) == "ann"
    assert statements == []


async def test_a_wrong_jwt_is_refused_with_the_reason(api):
    now = time.time()
    odd_header = base64url_encode(rb'{"alg":"HS256","crit":["\ud800"]}').decode()
    for token, reason in [
        (mint(SECRET + "!"), "Signature"),
        (mint(None, "none"), "alg"),
        (mint(algorithm="HS512"), "alg"),
        (signed_by("rsa"), "alg"),
        (mint(exp=None), "exp"),
        (mint(exp=now - 1), "expired"),
        (mint(exp=now * 1000), "exp"),
        (mint(exp=float("inf")), "exp"),
        (mint(exp=float("nan")), "exp"),
        (mint(exp="tomorrow"), "exp"),
        (mint(nbf=now + 600), "nbf"),
        (mint(iat=now + 600), "iat"),
        (mint(sub=None), "sub"),
        (mint(sub=7), "string"),
        *((mint(sub=sub), "upsertUser") for sub in ("bob", "", "\0", "\ud800", "a" * 300)),
        (mint(aud="another service"), "FANLINE_JWT_AUDIENCE"),
        (mint(fanline_scopes=["EVERYTHING"]), "fanline_scopes"),
        ("a.b.c", "JWT"),
        ("..", "JWT"),
        (f"{odd_header}.e30.e30", "JWT"),
    ]:
        refused = await refusal(Person(api, token).home())
        assert refused.code == "UNAUTHENTICATED", reason
        assert reason in refused.message


async def test_jwts_are_refused_unless_the_operator_turns_them_on(api, start_api):
    assert await outcome(await start_api(), mint()) == "UNAUTHENTICATED"


async def test_the_settings_bind_issuer_audience_and_scopes(api, start_api):
    strict = await start_api(
        jwt_secret=SECRET, jwt_issuer="ours", jwt_audience="feeds", jwt_scopes="reply, REACT"
    )
    right, post = {"iss": "ours", "aud": ["other", "feeds"]}, await api.ann.post("hello")

    for wrong in {"iss": None}, {"iss": "our"}, {"aud": None}, {"aud": "other"}:
        assert await outcome(strict, mint(**right | wrong)) == "UNAUTHENTICATED"
    ann = Person(strict, mint(**right, scope="openid POST"))
    await ann.like(await ann.reply(post, "a reply"))
    assert (await refusal(ann.post("forged"))).code == "FORBIDDEN"

    narrower = Person(strict, mint(**right, fanline_scopes=["POST", "REACT"]))
    await narrower.like(post)
    for attempt in narrower.post("forged"), narrower.reply(post, "no"):
        assert (await refusal(attempt)).code == "FORBIDDEN"
    assert (await refusal(Person(api, mint(fanline_scopes=[])).like(post))).code == "FORBIDDEN"


async def test_revoking_ends_every_jwt_made_before_and_none_made_after(api):
    before = [mint(), mint(iat=None)]
    assert [await outcome(api, token) for token in before] == ["ann"] * 2

    await api.service.on_user("revokeSessions", api.ann)
    after = mint()

    for _ in "warm", "cold":
        assert [await outcome(api, token) for token in before] == ["UNAUTHENTICATED"] * 2
        assert await outcome(api, after) == "ann"
        await api.world.cache_redis.flushall()


async def test_a_jwt_signs_out_only_everywhere(api):
    ann = Person(api, mint())

    assert (await refusal(ann.get("mutation { signOut { revokedCount } }"))).field == "everywhere"
    await ann.get("mutation { signOut(everywhere: true) { revokedCount } }")

    assert await outcome(api, ann.token) == await outcome(api, api.ann.token) == "UNAUTHENTICATED"


async def test_suspension_and_deletion_stop_a_jwt(api):
    token = mint()
    await api.service.suspend(api.ann)
    assert await outcome(api, token) == "UNAUTHENTICATED"
    await api.service.suspend(api.ann, False)
    assert await outcome(api, token) == "ann"
    await api.ann.delete_account()
    assert await outcome(api, token) == "UNAUTHENTICATED"


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"SECRET": "hunter2"}, "FANLINE_JWT_SECRET: .*32 bytes"),
        ({"SECRET": "-----BEGIN PUBLIC KEY-----" + SECRET}, "FANLINE_JWT_SECRET: .*JWKS"),
        ({"SECRET": SECRET, "JWKS_URL": "http://127.0.0.1/keys"}, "not both"),
        ({"JWKS_URL": "keys.json"}, "FANLINE_JWT_JWKS_URL"),
        ({"SCOPES": "REPLY,SHOUT"}, "FANLINE_JWT_SCOPES: .*REACT"),
    ],
)
def test_wrong_settings_are_named(monkeypatch, variables, message):
    for name, value in variables.items():
        monkeypatch.setenv(f"FANLINE_JWT_{name}", value)

    with pytest.raises(CommandFailed, match=message) as failure:
        load_settings()
    assert variables.get("SECRET", SECRET) not in str(failure.value)


def test_none_means_that_jwts_only_read(monkeypatch):
    monkeypatch.setenv("FANLINE_JWT_SCOPES", "none")

    assert load_settings().jwt_scopes == frozenset()


class KeyServer:
    def __init__(self):
        self.fetches = 0
        self.answering = asyncio.Event()
        self.answering.set()
        self.publish("rsa", "ec")

    def publish(self, *names, **more):
        keys = []
        for name in names:
            algorithm, key = KEYS[name]
            public = key if algorithm == "HS256" else key.public_key()
            listed = jwt.get_algorithm_by_name(algorithm).to_jwk(public, as_dict=True)
            keys.append(listed | {"kid": name} | more)
        self.answer("200 OK", json.dumps({"keys": keys}))

    def answer(self, status, body=""):
        self.response = f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()

    async def serve(self, reader, writer):
        with suppress(ConnectionError, asyncio.IncompleteReadError):
            await reader.readuntil(b"\r\n\r\n")
            self.fetches += 1
            await self.answering.wait()
            writer.write(self.response)
            await writer.drain()
        writer.close()


@pytest.fixture
async def issuer(api, make_settings, monkeypatch):
    """A key server, with an API that trusts it as `issuer.api`."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    issuer = KeyServer()
    async with await asyncio.start_server(issuer.serve, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/jwks.json"
        settings = make_settings(jwt_jwks_url=url, **WITHOUT_PAGES)
        async with open_world(settings) as world, open_api(world) as issuer.api:
            yield issuer
            issuer.answering.set()


async def test_a_listed_key_signs_with_its_own_algorithm_only(issuer):
    issuer.publish("rsa", "ec", "shared")
    api = issuer.api

    assert await outcome(api, signed_by("rsa")) == await outcome(api, signed_by("ec")) == "ann"
    for token in (
        signed_by("next", kid="ec"),
        signed_by("ec", kid="rsa"),
        signed_by("shared"),
        signed_by("shared", kid="rsa"),
        mint(KEYS["rsa"][1], "RS512", {"kid": "rsa"}),
        mint(None, "none", {"kid": "rsa"}),
        base64url_encode(b'{"alg":"RS256","kid":[]}').decode() + ".e30.e30",
    ):
        assert await outcome(api, token) == "UNAUTHENTICATED"
    assert issuer.fetches == 1


async def test_a_token_need_not_name_the_only_key(issuer):
    issuer.publish("ec")

    assert await outcome(issuer.api, mint(KEYS["ec"][1], "ES256")) == "ann"


async def test_unknown_key_ids_share_one_fetch(issuer, monkeypatch):
    monkeypatch.setattr(signing_keys, "COOLDOWN_SECONDS", 600)

    for wave in range(2):
        tokens = [signed_by("next", kid=f"{wave}.{number}") for number in range(50)]
        outcomes = await asyncio.gather(*(outcome(issuer.api, token) for token in tokens))
        assert set(outcomes) == {"UNAUTHENTICATED"}

    assert await outcome(issuer.api, signed_by("ec")) == "ann"
    assert issuer.fetches == 1


async def test_a_new_key_works_at_first_sight_while_known_ones_wait_for_nothing(
    issuer, monkeypatch
):
    monkeypatch.setattr(signing_keys, "COOLDOWN_SECONDS", 0)
    monkeypatch.setattr(signing_keys, "TIMEOUT_SECONDS", 60)
    assert await outcome(issuer.api, signed_by("ec")) == "ann"
    issuer.publish("ec", "next")
    issuer.answering.clear()

    rotated = asyncio.create_task(outcome(issuer.api, signed_by("next")))
    await eventually(lambda: issuer.fetches == 2)
    assert await outcome(issuer.api, signed_by("ec")) == "ann"
    assert not rotated.done()

    issuer.answering.set()
    assert await rotated == "ann"


async def test_a_withdrawn_key_stops_working_unasked(issuer, monkeypatch):
    monkeypatch.setattr(signing_keys, "REFRESH_SECONDS", 0.01)
    assert await outcome(issuer.api, signed_by("ec")) == "ann"

    issuer.publish("rsa")
    fetches = issuer.fetches
    await eventually(lambda: issuer.fetches >= fetches + 2)

    assert await outcome(issuer.api, signed_by("ec")) == "UNAUTHENTICATED"


async def test_keys_outlast_every_failure_of_their_server(issuer, monkeypatch):
    monkeypatch.setattr(signing_keys, "COOLDOWN_SECONDS", 0)
    issuer.answer("503 Service Unavailable")
    assert await outcome(issuer.api, signed_by("ec")) == "SERVICE_UNAVAILABLE"
    issuer.publish("ec")
    assert await outcome(issuer.api, signed_by("ec")) == "ann"

    def hang():
        monkeypatch.setattr(signing_keys, "TIMEOUT_SECONDS", 0.05)
        issuer.answering.clear()

    for fail in (
        lambda: issuer.answer("500 Internal Server Error"),
        lambda: issuer.answer("302 Found\r\nLocation: /elsewhere"),
        lambda: issuer.answer("200 OK", "<html>"),
        lambda: issuer.answer("200 OK", '{"keys": []}'),
        lambda: issuer.answer("200 OK", '{"keys": [{"kty": "RSA", "alg": []}, {"kty": "oct"}]}'),
        lambda: issuer.answer("200 OK", '{"keys": [{"kty": "RSA", "alg": "none"}]}'),
        lambda: issuer.publish("next", use="enc"),
        lambda: issuer.publish("next", padding="x" * signing_keys.MAX_BYTES),
        hang,
    ):
        fail()
        assert await outcome(issuer.api, signed_by("next")) == "SERVICE_UNAVAILABLE"
        assert await outcome(issuer.api, signed_by("ec")) == "ann"
