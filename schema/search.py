"""The options and results that only search has."""

from enum import Enum

import strawberry


@strawberry.enum(description="Whose posts a search covers.")
class SearchScope(Enum):
    EVERYONE = strawberry.enum_value(
        "EVERYONE", description="Anyone whose posts the viewer may see."
    )
    FOLLOWING = strawberry.enum_value("FOLLOWING", description="Accounts that the viewer follows.")


@strawberry.enum(description="How search results are sorted.")
class SearchOrder(Enum):
    NEWEST = strawberry.enum_value("NEWEST", description="The latest post first.")
    RELEVANCE = strawberry.enum_value("RELEVANCE", description="The best match first.")


@strawberry.type(description="A hashtag that people are using now.")
class TrendingHashtag:
    tag: str = strawberry.field(description="The tag, without its #.")
    author_count: int = strawberry.field(
        description="How many different public accounts used it in the last 24 hours."
    )
