"""Reading a JWT that someone else issued. The settings choose the algorithm, never the token."""

import time
from typing import Annotated, Any

import jwt
import msgspec

from fanline.base.errors import Unauthenticated
from fanline.base.scopes import Scope, Scopes
from fanline.stores.services import Services

# An issuer's clock may run ahead of ours. Expiry gets no such slack.
_CLOCK_SLACK_SECONDS = 30
# Also catches a time in milliseconds, which would never expire.
_Seconds = Annotated[float, msgspec.Meta(ge=0, lt=100_000_000_000)]


class Claims(msgspec.Struct, frozen=True):
    external_id: str = msgspec.field(name="sub")
    expires_at_seconds: _Seconds = msgspec.field(name="exp")
    issued_at_seconds: _Seconds = msgspec.field(name="iat", default=0)
    """Without one, a token counts as older than any revocation."""
    scopes: frozenset[Scope] | None = msgspec.field(name="fanline_scopes", default=None)

    def scopes_within(self, allowed: Scopes) -> Scopes:
        if self.scopes is None:
            return allowed
        return self.scopes if allowed is None else self.scopes & allowed


def is_jwt(token: str) -> bool:
    return token.isascii() and token.count(".") == 2


async def verify(services: Services, token: str) -> Claims:
    try:
        claims = msgspec.convert(await _decode(services, token), Claims)
    except jwt.InvalidAudienceError:
        raise _refused("Its `aud` is not FANLINE_JWT_AUDIENCE") from None
    except jwt.InvalidIssuerError:
        raise _refused("Its `iss` is not FANLINE_JWT_ISSUER") from None
    except (jwt.PyJWTError, msgspec.ValidationError) as error:
        # The library may quote the token, whose text can be anything.
        raise _refused(str(error)[:200].encode(errors="replace").decode()) from None
    if claims.expires_at_seconds <= time.time():
        raise _refused("It has expired")
    return claims


async def _decode(services: Services, token: str) -> dict[str, Any]:
    settings = services.settings
    key: str | jwt.PyJWK
    if settings.jwt_secret:
        key, algorithm = settings.jwt_secret, "HS256"
    elif found := await services.signing_keys.find(jwt.get_unverified_header(token).get("kid")):
        key, algorithm = found, found.algorithm_name
    else:
        raise _refused("Its `kid` names no key at FANLINE_JWT_JWKS_URL")
    return jwt.decode(
        token,
        key,
        algorithms=[algorithm],
        issuer=settings.jwt_issuer,
        audience=settings.jwt_audience,
        leeway=_CLOCK_SLACK_SECONDS,
        options={"require": ["sub", "exp"], "verify_exp": False},
    )


def _refused(reason: str) -> Unauthenticated:
    return Unauthenticated(f"The JWT is refused. {reason.rstrip('.')}.")
