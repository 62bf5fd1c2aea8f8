"""Settings for OpenSearch and trends."""

from urllib.parse import urlsplit

from pydantic import BaseModel, Field, FilePath, field_validator


class SearchSettings(BaseModel):
    opensearch_url: str = Field(
        "",
        repr=False,
        description="OpenSearch, as https://user:password@host:9200. Unset, post search is off.",
    )
    opensearch_ca_file: FilePath | None = Field(
        None, description="PEM certificates to trust for OpenSearch, in place of the public ones."
    )
    opensearch_client_certificate_file: FilePath | None = Field(
        None, description="A PEM certificate and its key, if OpenSearch asks clients for one."
    )
    opensearch_timeout_seconds: float = Field(
        3, gt=0, description="How long a search may take before it is SEARCH_UNAVAILABLE."
    )
    search_index_prefix: str = Field(
        "fanline",
        pattern=r"^[a-z0-9][a-z0-9_-]{0,99}$",
        description="Starts every index's name. Deployments that share a cluster each need one.",
    )
    search_shards: int = Field(1, ge=1, description="Primary shards in each new month's index.")
    search_replicas: int | None = Field(
        None,
        ge=0,
        description="Replicas of each new index's shards. Unset, one if there is a second node.",
    )
    trends_cache_seconds: float = Field(
        10, ge=0, description="How long a process reuses its list of trending hashtags."
    )

    @field_validator("opensearch_url")
    @classmethod
    def _check_opensearch_url(cls, url: str) -> str:
        try:
            parts = urlsplit(url)
            is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_usable = False
        if url and not is_usable:
            raise ValueError("expected https://user:password@host:9200, percent-encoded")
        return url
