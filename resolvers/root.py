"""The three root types, put together from each subject's fields."""

import strawberry
from strawberry.schema.config import StrawberryConfig

from fanline.edge.execution.compiled import CompiledExecutor
from fanline.edge.execution.engine import Engine
from fanline.edge.execution.roots import unwrap_queries
from fanline.resolvers.access import guard_root_fields
from fanline.resolvers.accounts import AccountMutations
from fanline.resolvers.activity import ActivitySubscriptions
from fanline.resolvers.events import EventQueries
from fanline.resolvers.feed_choices import FeedChoiceMutations
from fanline.resolvers.graph import GraphMutations
from fanline.resolvers.groups import GroupMutations, GroupQueries
from fanline.resolvers.live import TimelineSubscriptions
from fanline.resolvers.lookups import LookupQueries
from fanline.resolvers.moderation import ModerationMutations, ModerationQueries
from fanline.resolvers.notifications import NotificationMutations, NotificationSubscriptions
from fanline.resolvers.posts import PostMutations, PostQueries
from fanline.resolvers.retries import retry_mutations
from fanline.resolvers.search import SearchQueries
from fanline.resolvers.service import ServiceMutations, ServiceQueries
from fanline.resolvers.timeline import TimelineQueries
from fanline.schema.defaults import drop_null_defaults
from fanline.schema.scalars import SCALARS
from fanline.schema.timeline import CaughtUp, PostAdded, PostChanged, PostRemoved, TimelineReset
from fanline.settings import Settings


@strawberry.type(description="Everything that can be read. Results are as the viewer may see them.")
class Query(
    EventQueries,
    ModerationQueries,
    PostQueries,
    ServiceQueries,
    SearchQueries,
    GroupQueries,
    LookupQueries,
    TimelineQueries,
):
    pass


@strawberry.type(description="Everything that can be changed. The next read shows each change.")
class Mutation(
    NotificationMutations,
    ModerationMutations,
    ServiceMutations,
    AccountMutations,
    GroupMutations,
    FeedChoiceMutations,
    GraphMutations,
    PostMutations,
):
    pass


@strawberry.type(description="Streams, over a WebSocket or Server-Sent Events.")
class Subscription(ActivitySubscriptions, NotificationSubscriptions, TimelineSubscriptions):
    pass


# Only an interface leads to these, so the schema has to be told of them.
EXTRA_TYPES = [PostAdded, PostChanged, PostRemoved, CaughtUp, TimelineReset]


def build_schema(settings: Settings) -> strawberry.Schema:
    schema = strawberry.Schema(
        Query,
        Mutation,
        Subscription,
        types=EXTRA_TYPES,
        config=StrawberryConfig(scalar_map=SCALARS),
        execution_context_class=CompiledExecutor if settings.compiled_execution else None,
    )
    drop_null_defaults(schema._schema)
    unwrap_queries(schema._schema)
    retry_mutations(schema._schema, settings.database_timeout_seconds)
    guard_root_fields(schema._schema, settings)
    return schema


def build_engine(settings: Settings) -> Engine:
    return Engine(build_schema(settings), settings)
