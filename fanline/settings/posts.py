"""Settings for what a post may hold."""

from pydantic import BaseModel, Field

DEFAULT_POST_LENGTH = 280
MAX_POST_LENGTH = 10_000
MAX_MEDIA_PER_POST = 20


class PostSettings(BaseModel):
    post_length: int = Field(
        DEFAULT_POST_LENGTH, ge=1, le=MAX_POST_LENGTH, description="The most characters in a post."
    )
    media_per_post: int = Field(
        4, ge=0, le=MAX_MEDIA_PER_POST, description="The most attachments on a post."
    )
    edit_window_seconds: int = Field(
        3600, ge=0, description="How long a user's token may edit a post. 0 turns that off."
    )
