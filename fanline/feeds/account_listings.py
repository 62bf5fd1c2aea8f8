"""An account's lists of other accounts, most recent first."""

from collections.abc import Sequence
from enum import Enum

from sqlalchemy import text

from fanline.model.viewpoint import Viewpoint
from fanline.stores.postgres.listing import Listing, Page, Window
from fanline.stores.services import Services

_REQUEST_COUNT = text("""
    SELECT count(*) FROM follow_requests JOIN users ON users.id = follower_id
    WHERE followee_id = :id AND deleted_at IS NULL AND NOT is_suspended
""")


class AccountList(Enum):
    FOLLOWERS = Listing("follows", owner="followee_id", position="seq", item="follower_id")
    FOLLOWING = Listing("follows", owner="follower_id", position="seq", item="followee_id")
    REQUESTS = Listing("follow_requests", owner="followee_id", position="seq", item="follower_id")
    MUTED = Listing("mutes", owner="user_id", position="seq", item="target_id")
    BLOCKED = Listing("blocks", owner="user_id", position="seq", item="target_id")


async def list_accounts(
    viewpoint: Viewpoint, which: AccountList, windows: Sequence[Window]
) -> list[Page]:
    return await which.value.pages(viewpoint.services.database, windows, viewpoint.accounts)


async def count_follow_requests(services: Services, account_id: int) -> int:
    [(count,)] = await services.database.rows(_REQUEST_COUNT, id=account_id)
    return int(count)
