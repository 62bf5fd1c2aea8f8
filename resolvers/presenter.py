"""From ids to objects that are ready to execute: look ahead, load in bulk, build."""

from collections.abc import Collection

from fanline.model.accounts import AccountRecord
from fanline.model.details import load_details
from fanline.model.viewpoint import Viewpoint
from fanline.resolvers.builder import Builder
from fanline.resolvers.records import Records
from fanline.resolvers.selection import Selection
from fanline.resolvers.shapes import PostShape, UserShape
from fanline.schema.posts import Post
from fanline.schema.users import User
from fanline.usecases.locks import no_such_account
from fanline.usecases.targets import no_such_post


async def present_posts(
    viewpoint: Viewpoint, ids: Collection[int], selection: Selection
) -> dict[int, Post]:
    """Those of the posts that the viewer may see, in the order given."""
    shape = selection.derive(PostShape)
    records = Records(viewpoint)
    await records.load_posts(ids, shape)
    builder = await _builder(records)
    return {post_id: builder.post(post_id, shape) for post_id in ids if post_id in records.posts}


async def present_users(
    viewpoint: Viewpoint, ids: Collection[int], selection: Selection
) -> dict[int, User]:
    """Those of the accounts that are neither deleted nor suspended, in the order given."""
    shape = selection.derive(UserShape)
    records = Records(viewpoint)
    await records.load_accounts(ids, shape)
    builder = await _builder(records)
    return {user_id: builder.user(user_id, shape) for user_id in ids if user_id in records.accounts}


async def present_account(
    viewpoint: Viewpoint, account: AccountRecord, selection: Selection
) -> User:
    """Does not ask whether the account is hidden: it is for the service key."""
    shape = selection.derive(UserShape)
    records = Records(viewpoint)
    records.add_accounts([account], shape)
    return (await _builder(records)).user(account.id, shape)


async def present_post(viewpoint: Viewpoint, post_id: int, selection: Selection) -> Post:
    """For a mutation's payload. The post can vanish between the write and this."""
    posts = await present_posts(viewpoint, [post_id], selection)
    if not posts:
        raise no_such_post()
    return posts[post_id]


async def present_user(viewpoint: Viewpoint, account_id: int, selection: Selection) -> User:
    """For a mutation's payload. The account can vanish between the write and this."""
    users = await present_users(viewpoint, [account_id], selection)
    if not users:
        raise no_such_account()
    return users[account_id]


async def _builder(records: Records) -> Builder:
    viewpoint = records.viewpoint
    details = await load_details(
        viewpoint.services, viewpoint.viewer_id, records.detail_post_ids, records.detail_account_ids
    )
    return Builder(records, details)
