"""Who is calling, and the sessions that we issue. Only the hashes of their tokens are stored."""

import asyncio
import hashlib
import hmac
import math
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import unquote

import msgspec
from sqlalchemy import text

from fanline.base.errors import BadUserInput, Forbidden, NotFound, Unauthenticated
from fanline.base.scopes import Scope, Scopes
from fanline.base.validation import check_identifier
from fanline.model.accounts import ACCOUNTS, AccountRecord
from fanline.model.events import AccountChanged, SessionRevoked
from fanline.stores.cache import keys
from fanline.stores.cache.records import RecordCache
from fanline.stores.postgres.database import Database
from fanline.stores.services import Services
from fanline.usecases import external, jwts
from fanline.usecases.locks import lock_account, no_such_account
from fanline.usecases.transactions import Transaction, transaction

MAX_TTL_SECONDS = 366 * 86_400
AS_USER_HEADER = "Fanline-As-User"

_SESSIONS = text("""
    SELECT token_hash, user_id, epoch, CAST(extract(epoch FROM expires_at) AS float), scopes
    FROM sessions WHERE token_hash = ANY(:hashes)
""")
_ACCOUNT = text("SELECT session_epoch, is_suspended FROM users WHERE id = :id AND handle NOTNULL")
_INSERT = text("""
    INSERT INTO sessions (token_hash, user_id, epoch, expires_at, scopes)
    VALUES (:hash, :id, :epoch, now() + make_interval(secs => :seconds), :scopes)
    RETURNING expires_at
""")
_REVOKE = text("DELETE FROM sessions WHERE token_hash = :hash")
_REVOKE_ALL = text("""
    WITH account AS (
        UPDATE users
        SET session_epoch = session_epoch + 1, jwts_valid_from = greatest(jwts_valid_from, :second)
        WHERE id = :id RETURNING session_epoch
    ), revoked AS (DELETE FROM sessions WHERE user_id = :id RETURNING expires_at)
    SELECT session_epoch, (SELECT count(*) FROM revoked WHERE expires_at > now()) FROM account
""")


@dataclass(frozen=True, slots=True)
class Caller:
    account_id: int | None = None
    has_service_key: bool = False
    """With an account as well, the backend is acting as that user."""
    scopes: Scopes = None
    expires_at: datetime | None = None
    token_hash: str | None = None
    """Of a session."""
    issued_at_seconds: float | None = None
    """Of a JWT."""

    @property
    def is_service(self) -> bool:
        """Whether this is the backend as itself."""
        return self.has_service_key and self.account_id is None

    def may(self, *any_of: Scope) -> bool:
        return self.scopes is None or not self.scopes.isdisjoint(any_of)


ANONYMOUS = Caller()
SERVICE = Caller(has_service_key=True)


@dataclass(frozen=True)
class NewSession:
    token: str
    expires_at: datetime
    account_id: int


class SessionRecord(msgspec.Struct, frozen=True, array_like=True, gc=False):
    account_id: int
    epoch: int
    expires_at_seconds: float
    scopes: frozenset[Scope] | None


async def _select_sessions(database: Database, hashes: list[str]) -> dict[str, SessionRecord]:
    return {
        token_hash: msgspec.convert(fields, SessionRecord)
        for token_hash, *fields in await database.rows(_SESSIONS, hashes=hashes)
    }


SESSIONS = RecordCache(SessionRecord, keys.session, _select_sessions)


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode(errors="surrogatepass")).hexdigest()


async def authenticate(
    services: Services, authorization: str | None, as_user: str | None = None
) -> Caller:
    """Takes both headers as sent. A token that does not work is an error, never anonymous."""
    caller = ANONYMOUS if authorization is None else await _bearer(services, authorization)
    if as_user is None:
        return caller
    if not caller.has_service_key:
        raise Forbidden(f"Only the service key may send {AS_USER_HEADER}.")
    account = await external.get_by_external_id(services, _external_id_in(as_user))
    if account.is_suspended:
        raise Forbidden("This account is suspended.")
    return Caller(account.id, has_service_key=True)


def _external_id_in(header: str) -> str:
    with suppress(UnicodeError, BadUserInput):
        external_id = unquote(header.encode("ascii"), errors="strict")
        check_identifier(AS_USER_HEADER, external_id)
        return external_id
    message = f"{AS_USER_HEADER} must be an external id, percent-encoded as UTF-8."
    raise BadUserInput(AS_USER_HEADER, message)


async def _bearer(services: Services, authorization: str) -> Caller:
    scheme, _, token = authorization.strip().partition(" ")
    if scheme.lower() != "bearer":
        raise Unauthenticated("Send the token as `Bearer TOKEN`.")
    token = token.strip()
    token_hash = _hash(token)
    # Comparing hashes hides the length of a key as well.
    if any([hmac.compare_digest(token_hash, _hash(key)) for key in services.settings.service_key]):  # noqa: C419
        return SERVICE
    if services.settings.accepts_jwts and jwts.is_jwt(token):
        return await _jwt_holder(services, token)
    return await _session_holder(services, token_hash)


async def _session_holder(services: Services, token_hash: str) -> Caller:
    now = services.cache.reads
    session = await SESSIONS.get_one(services, token_hash)
    if session and session.expires_at_seconds > time.time():
        account = await ACCOUNTS.get_one(services, session.account_id, as_of=now)
        if account and not account.is_suspended and account.session_epoch == session.epoch:
            expires_at = datetime.fromtimestamp(session.expires_at_seconds, UTC)
            return Caller(account.id, False, session.scopes, expires_at, token_hash)
    raise Unauthenticated("The token is wrong, expired or revoked.")


async def _jwt_holder(services: Services, token: str) -> Caller:
    claims = await jwts.verify(services, token)
    try:
        account = await external.get_by_external_id(services, claims.external_id)
    except (NotFound, BadUserInput):
        message = "No account has the JWT's `sub` as its external id. Make one with `upsertUser`."
        raise Unauthenticated(message) from None
    _check_account(account, claims.issued_at_seconds)
    return Caller(
        account.id,
        scopes=claims.scopes_within(services.settings.jwt_scopes),
        expires_at=datetime.fromtimestamp(claims.expires_at_seconds, UTC),
        issued_at_seconds=claims.issued_at_seconds,
    )


def _check_account(account: AccountRecord | None, jwt_issued_at: float | None) -> None:
    if account is None or account.is_suspended:
        raise Unauthenticated("This account is deleted or suspended.")
    if jwt_issued_at is not None and jwt_issued_at < account.jwts_valid_from:
        raise Unauthenticated("The JWT is revoked. It takes one with a later `iat`.")


async def check_again(services: Services, caller: Caller) -> None:
    """Raises Unauthenticated if the caller has been revoked, suspended or deleted since."""
    if caller.token_hash:
        await _session_holder(services, caller.token_hash)
    elif caller.account_id:
        account = await ACCOUNTS.get_one(services, caller.account_id)
        _check_account(account, caller.issued_at_seconds)


async def create_session(
    services: Services, account_id: int, ttl_seconds: int | None = None, scopes: Scopes = None
) -> NewSession:
    if ttl_seconds is None:
        ttl_seconds = services.settings.session_ttl_seconds
    elif not 0 < ttl_seconds <= MAX_TTL_SECONDS:
        raise BadUserInput("ttlSeconds", f"ttlSeconds is from 1 to {MAX_TTL_SECONDS}.")
    async with transaction(services) as tx:
        account = await tx.first(_ACCOUNT, id=account_id)
        if account is None:
            raise no_such_account()
        if account.is_suspended:
            raise Forbidden("This account is suspended.")
        return await issue_token(tx, account_id, account.session_epoch, ttl_seconds, scopes)


async def issue_token(
    tx: Transaction, account_id: int, epoch: int, ttl_seconds: int, scopes: Scopes = None
) -> NewSession:
    token = "fl_" + secrets.token_urlsafe(32)
    names = None if scopes is None else sorted(scope.value for scope in scopes)
    expires_at = await tx.value(
        _INSERT, hash=_hash(token), id=account_id, epoch=epoch, seconds=ttl_seconds, scopes=names
    )
    return NewSession(token, expires_at, account_id)


class Revocation(NamedTuple):
    session_epoch: int
    session_count: int
    jwts_valid_from: int


async def revoke_all(tx: Transaction, account_id: int) -> Revocation:
    # `iat` is in whole seconds, so the rest of this second has to go too.
    second = math.ceil(time.time())
    epoch, count = await tx.first(_REVOKE_ALL, id=account_id, second=second)
    tx.emit(AccountChanged(account_id))
    return Revocation(epoch, count, second)


async def revoke_sessions(services: Services, account_id: int) -> int:
    """Ends every session and JWT, and counts the sessions. A JWT made once it returns works."""
    async with transaction(services) as tx:
        await lock_account(tx, account_id)
        revocation = await revoke_all(tx, account_id)
    if services.settings.accepts_jwts:
        # A timer may fire a little early.
        await asyncio.sleep(revocation.jwts_valid_from - time.time() + 0.01)
    return revocation.session_count


async def sign_out(services: Services, caller: Caller, everywhere: bool) -> int:
    if caller.account_id is None:
        raise Unauthenticated("Send the token to revoke.")
    if everywhere:
        return await revoke_sessions(services, caller.account_id)
    if caller.token_hash is None:
        message = "Only a session can be revoked by itself. To end JWTs, send `everywhere: true`."
        raise BadUserInput("everywhere", message)
    async with transaction(services) as tx:
        tx.emit(SessionRevoked(caller.account_id, caller.token_hash))
        return await tx.run(_REVOKE, hash=caller.token_hash)
