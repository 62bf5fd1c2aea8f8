"""Every consumer of the event log. Workers run these, and status and metrics report on them."""

from fanline.feeds.fanout import DELIVERY_REVIEW, TIMELINE
from fanline.feeds.reposts import REPOSTS
from fanline.search.indexing import SEARCH, SEARCH_RANGES, TREND_REVIEW
from fanline.settings import Settings
from fanline.usecases.consumers import Consumer
from fanline.usecases.counts import COUNTS
from fanline.usecases.erasure import ERASURE
from fanline.usecases.notifying import NOTIFICATIONS
from fanline.usecases.webhooks import webhook_consumer


def consumers(settings: Settings) -> list[Consumer]:
    return [
        *(TIMELINE, NOTIFICATIONS),
        *(SEARCH, SEARCH_RANGES, TREND_REVIEW),
        *(ERASURE, DELIVERY_REVIEW, REPOSTS, COUNTS),
        *([webhook_consumer(settings)] if settings.webhook_url else []),
    ]
