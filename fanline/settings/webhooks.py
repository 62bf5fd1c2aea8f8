"""Settings for calling the application when something happens."""

import base64
from typing import Annotated, Self

from pydantic import BaseModel, Field, HttpUrl, field_validator, model_validator
from pydantic_settings import NoDecode

from fanline.base.event_kinds import EventKind
from fanline.settings.core import CommaSeparated

_PREFIX = "whsec_"
# What the Standard Webhooks specification asks for.
_MIN_SECRET_BYTES, _MAX_SECRET_BYTES = 24, 64


def webhook_key(secret: str) -> bytes:
    return base64.b64decode(secret.removeprefix(_PREFIX), validate=True)


class WebhookSettings(BaseModel):
    webhook_url: HttpUrl | None = Field(None, repr=False, description="Where to post each event.")
    webhook_secret: CommaSeparated = Field(
        [], repr=False, description="Signs them: `whsec_…`. Give two, with a comma, to rotate it."
    )
    webhook_kinds: Annotated[frozenset[EventKind], NoDecode] = Field(
        frozenset(EventKind), min_length=1, description="The kinds to send, separated by commas."
    )
    webhook_concurrency: int = Field(
        64, ge=4, le=1000, description="The most requests that one worker has open at once."
    )
    webhook_timeout_seconds: float = Field(
        15, gt=0, description="How long the receiver has to answer."
    )

    @field_validator("webhook_secret")
    @classmethod
    def _check_secrets(cls, secrets: list[str]) -> list[str]:
        for secret in secrets:
            try:
                size = len(webhook_key(secret)) if secret.startswith(_PREFIX) else 0
            except ValueError:
                size = 0
            if not _MIN_SECRET_BYTES <= size <= _MAX_SECRET_BYTES:
                raise ValueError(
                    f"expected {_PREFIX} and then {_MIN_SECRET_BYTES} to {_MAX_SECRET_BYTES} bytes "
                    f"in base64, as from `echo {_PREFIX}$(openssl rand -base64 32)`"
                )
        return secrets

    @field_validator("webhook_kinds", mode="before")
    @classmethod
    def _split_kinds(cls, value: object) -> object:
        return value.upper().replace(",", " ").split() if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check_signed(self) -> Self:
        if self.webhook_url and not self.webhook_secret:
            raise ValueError("FANLINE_WEBHOOK_URL needs FANLINE_WEBHOOK_SECRET")
        return self
