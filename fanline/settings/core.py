"""Settings for the stores, accounts and timelines."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field
from pydantic_settings import NoDecode


def _split_commas(value: object) -> object:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return value


CommaSeparated = Annotated[list[str], NoDecode, BeforeValidator(_split_commas)]

# A key short enough to guess would hand out every account.
ServiceKey = Annotated[str, Field(min_length=16)]


class CoreSettings(BaseModel):
    database_url: str = Field("", repr=False, description="The PostgreSQL primary.")
    database_replica_urls: CommaSeparated = Field(
        [], repr=False, description="Streaming replicas that take reads, separated by commas."
    )
    database_pool_size: int = Field(
        10, ge=2, description="Connections that a process keeps to each PostgreSQL server."
    )
    database_timeout_seconds: float = Field(
        10, gt=0, description="The longest that a request waits for a connection or a statement."
    )
    database_pgbouncer: bool = Field(
        False, description="Prepare no statements, as PgBouncer in transaction mode requires."
    )
    cache_url: str = Field(
        "", repr=False, description="The Redis that holds timelines. May evict; may be a cluster."
    )
    cache_timeout_seconds: float = Field(
        1, gt=0, description="How long to wait for the cache before reading PostgreSQL instead."
    )
    cache_max_age_seconds: int = Field(
        86_400, ge=1, description="The age at which a cache entry goes, however often it is read."
    )
    memory_cache_bytes: int = Field(
        128 * 2**20, ge=0, description="Memory per process for records and their rendered fields."
    )
    queue_url: str = Field(
        "", repr=False, description="The Redis for jobs, live events and rate limits. One primary."
    )
    service_key: Annotated[list[ServiceKey], NoDecode, BeforeValidator(_split_commas)] = Field(
        [], repr=False, description="Your backend's key. Give two, with a comma, to rotate it."
    )
    sign_up: bool = Field(True, description="Whether anyone may create an account with `signUp`.")
    session_ttl_seconds: int = Field(30 * 86_400, ge=1, description="How long a token lasts.")
    password_cost: Literal["standard", "test"] = Field(
        "standard", description="`test` makes password hashes cheap, and unsafe."
    )
    follow_cap: int = Field(10_000, ge=1, description="The most accounts that one may follow.")
    list_cap: int = Field(100, ge=0, description="The most lists that an account may keep.")
    list_member_cap: int = Field(1000, ge=1, description="The most members of one list.")
    followed_tag_cap: int = Field(200, ge=0, description="The most tags that one may follow.")
    group_cap: int = Field(500, ge=0, description="The most groups that an account may be in.")
    user_groups: bool = Field(
        True, description="Whether users may make groups. If not, only the service key may."
    )
    notification_days: int = Field(
        90, ge=1, le=36_500, description="How long a notification is kept."
    )
    celebrity_threshold: int = Field(
        10_000, ge=0, description="Followers from which an author's posts are pulled, not pushed."
    )
    timeline_cap: int = Field(800, ge=1, description="Post ids that a cached timeline holds.")
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="The least severe level that is logged."
    )
    log_format: Literal["json", "console"] = Field("json", description="How log lines look.")
