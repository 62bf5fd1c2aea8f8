"""Tokens: making them, recognising them and revoking them. Only their hashes are stored."""

import hashlib
import hmac
import secrets
import time
from dataclasses import dataclass
from datetime import UTC, datetime

import msgspec
from sqlalchemy import text

from fanline.base.errors import BadUserInput, Forbidden, Unauthenticated
from fanline.model.accounts import ACCOUNTS
from fanline.model.events import AccountChanged, SessionRevoked
from fanline.stores.cache import keys
from fanline.stores.cache.records import RecordCache
from fanline.stores.postgres.database import Database
from fanline.stores.services import Services
from fanline.usecases.locks import no_such_account
from fanline.usecases.transactions import Transaction, transaction

MAX_TTL_SECONDS = 366 * 86_400

_SESSIONS = text("""
    SELECT token_hash, user_id, epoch, CAST(extract(epoch FROM expires_at) AS float)
    FROM sessions WHERE token_hash = ANY(:hashes)
""")
_ACCOUNT = text("SELECT session_epoch, is_suspended FROM users WHERE id = :id AND handle NOTNULL")
_INSERT = text("""
    INSERT INTO sessions VALUES (:hash, :id, :epoch, now() + make_interval(secs => :seconds))
    RETURNING expires_at
""")
_REVOKE = text("DELETE FROM sessions WHERE token_hash = :hash")
_REVOKE_ALL = text("""
    WITH account AS (
        UPDATE users SET session_epoch = session_epoch + 1 WHERE id = :id RETURNING session_epoch
    ), revoked AS (DELETE FROM sessions WHERE user_id = :id RETURNING expires_at)
    SELECT session_epoch, (SELECT count(*) FROM revoked WHERE expires_at > now()) FROM account
""")


@dataclass(frozen=True, slots=True)
class Caller:
    account_id: int | None = None
    is_service: bool = False
    token_hash: str | None = None
    expires_at: datetime | None = None


ANONYMOUS = Caller()
SERVICE = Caller(is_service=True)


@dataclass(frozen=True)
class NewSession:
    token: str
    expires_at: datetime
    account_id: int


class SessionRecord(msgspec.Struct, frozen=True, array_like=True, gc=False):
    account_id: int
    epoch: int
    expires_at_seconds: float


async def _select_sessions(database: Database, hashes: list[str]) -> dict[str, SessionRecord]:
    return {
        row[0]: SessionRecord(*row[1:]) for row in await database.rows(_SESSIONS, hashes=hashes)
    }


SESSIONS = RecordCache(SessionRecord, keys.session, _select_sessions)


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode(errors="surrogatepass")).hexdigest()


async def authenticate(services: Services, authorization: str | None) -> Caller:
    """A token that does not work is an error, never anonymous."""
    if authorization is None:
        return ANONYMOUS
    scheme, _, token = authorization.strip().partition(" ")
    if scheme.lower() != "bearer":
        raise Unauthenticated("Send the token as `Bearer TOKEN`.")
    token_hash = _hash(token.strip())
    # Comparing hashes hides the length of a key as well.
    if any([hmac.compare_digest(token_hash, _hash(key)) for key in services.settings.service_key]):  # noqa: C419
        return SERVICE
    return await recognise(services, token_hash)


async def recognise(services: Services, token_hash: str) -> Caller:
    session = await SESSIONS.get_one(services, token_hash)
    if session and session.expires_at_seconds > time.time():
        account = await ACCOUNTS.get_one(services, session.account_id)
        if account and not account.is_suspended and account.session_epoch == session.epoch:
            expires_at = datetime.fromtimestamp(session.expires_at_seconds, UTC)
            return Caller(account.id, False, token_hash, expires_at)
    raise Unauthenticated("The token is wrong, expired or revoked.")


async def create_session(
    services: Services, account_id: int, ttl_seconds: int | None = None
) -> NewSession:
    if ttl_seconds is None:
        ttl_seconds = services.settings.session_ttl_seconds
    elif not 0 < ttl_seconds <= MAX_TTL_SECONDS:
        raise BadUserInput("ttlSeconds", f"ttlSeconds is from 1 to {MAX_TTL_SECONDS}.")
    async with transaction(services) as tx:
        account = (await tx.run(_ACCOUNT, id=account_id)).first()
        if account is None:
            raise no_such_account()
        if account.is_suspended:
            raise Forbidden("This account is suspended.")
        return await issue_token(tx, account_id, account.session_epoch, ttl_seconds)


async def issue_token(tx: Transaction, account_id: int, epoch: int, ttl_seconds: int) -> NewSession:
    token = "fl_" + secrets.token_urlsafe(32)
    inserted = await tx.run(
        _INSERT, hash=_hash(token), id=account_id, epoch=epoch, seconds=ttl_seconds
    )
    return NewSession(token, inserted.scalar_one(), account_id)


async def revoke_all(tx: Transaction, account_id: int) -> tuple[int, int]:
    """Returns the account's new session epoch, and how many tokens stopped working."""
    epoch, count = (await tx.run(_REVOKE_ALL, id=account_id)).one()
    tx.emit(AccountChanged(account_id))
    return epoch, count


async def sign_out(services: Services, caller: Caller, everywhere: bool) -> int:
    if caller.account_id is None or caller.token_hash is None:
        raise Unauthenticated("Send the token to revoke.")
    async with transaction(services) as tx:
        if everywhere:
            _, count = await revoke_all(tx, caller.account_id)
            return count
        tx.emit(SessionRevoked(caller.account_id, caller.token_hash))
        return (await tx.run(_REVOKE, hash=caller.token_hash)).rowcount
