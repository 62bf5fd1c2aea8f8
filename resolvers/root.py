"""The three root types, put together from each subject's fields."""

import strawberry

from fanline.resolvers.accounts import AccountMutations
from fanline.resolvers.graph import GraphMutations
from fanline.resolvers.live import Subscription
from fanline.resolvers.lookups import LookupQueries
from fanline.resolvers.posts import PostMutations
from fanline.resolvers.search import SearchQueries
from fanline.resolvers.service import ServiceMutations, ServiceQueries
from fanline.resolvers.timeline import TimelineQueries
from fanline.schema.timeline import CaughtUp, PostAdded, PostRemoved, TimelineReset

__all__ = ["EXTRA_TYPES", "Mutation", "Query", "Subscription"]


@strawberry.type(description="Everything that can be read. Results are as the viewer may see them.")
class Query(ServiceQueries, SearchQueries, LookupQueries, TimelineQueries):
    pass


@strawberry.type(description="Everything that can be changed. The next read shows each change.")
class Mutation(ServiceMutations, AccountMutations, GraphMutations, PostMutations):
    pass


# Only an interface leads to these, so the schema has to be told of them.
EXTRA_TYPES = [PostAdded, PostRemoved, CaughtUp, TimelineReset]
