"""Settings for sockets, event streams and resuming."""

from pydantic import BaseModel, Field


class LiveSettings(BaseModel):
    live_replay_limit: int = Field(
        1000, ge=1, description="The most missed posts and deletions that a resume replays."
    )
    live_queue_limit: int = Field(
        2000, ge=1, description="Events that may wait for a client before it is dropped."
    )
    live_ping_seconds: float = Field(
        20, gt=0, description="How often a quiet client is pinged, and how long it has to answer."
    )
    socket_init_seconds: float = Field(
        10, gt=0, description="How long a new socket has to send `connection_init`."
    )
    max_socket_operations: int = Field(
        20, ge=1, description="The most operations that may run at once on one socket."
    )
    max_account_sockets: int = Field(
        20, ge=1, description="The most sockets and event streams of one account, per process."
    )
