"""Settings for who may call: visitors, and the holders of JWTs."""

from typing import Annotated, Self

from pydantic import BaseModel, Field, HttpUrl, field_validator, model_validator
from pydantic_settings import NoDecode

from fanline.base.scopes import Scope

# RFC 7518 wants an HS256 key to be as long as its hash.
_MIN_SECRET_BYTES = 32


class TokenSettings(BaseModel):
    public_reads: bool = Field(
        True, description="Whether a visitor may do anything but sign in or up."
    )
    jwt_secret: str = Field("", repr=False, description="Accept JWTs signed with this, by HS256.")
    jwt_jwks_url: HttpUrl | None = Field(
        None, description="Accept JWTs signed with the keys listed here, by RS256 or ES256."
    )
    jwt_issuer: str | None = Field(None, description="The `iss` that a JWT must have.")
    jwt_audience: str | None = Field(None, description="The `aud` that a JWT must have.")
    jwt_scopes: Annotated[frozenset[Scope] | None, NoDecode] = Field(
        None, description="What a JWT may do: scopes separated by commas, or `none` to only read."
    )

    @field_validator("jwt_secret")
    @classmethod
    def _check_secret(cls, secret: str) -> str:
        if 0 < len(secret.encode()) < _MIN_SECRET_BYTES:
            raise ValueError(f"the secret needs {_MIN_SECRET_BYTES} bytes or more")
        if "-----BEGIN" in secret:
            raise ValueError("this is a key of a pair, which goes with FANLINE_JWT_JWKS_URL")
        return secret

    @field_validator("jwt_scopes", mode="before")
    @classmethod
    def _split_scopes(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        names = value.upper().replace(",", " ").split()
        return [] if names == ["NONE"] else names

    @model_validator(mode="after")
    def _check_one_kind_of_key(self) -> Self:
        if self.jwt_secret and self.jwt_jwks_url:
            raise ValueError("set FANLINE_JWT_SECRET or FANLINE_JWT_JWKS_URL, not both")
        return self

    @property
    def accepts_jwts(self) -> bool:
        return bool(self.jwt_secret or self.jwt_jwks_url)
