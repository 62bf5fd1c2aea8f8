"""Following, and asking to. Each of these sets a state, so repeating it changes nothing."""

from sqlalchemy import text

from fanline.base.errors import BadUserInput, Forbidden
from fanline.model.events import (
    Followed,
    FollowRequested,
    FollowRequestEnded,
    RelationshipsChanged,
    Unfollowed,
)
from fanline.stores.services import Services
from fanline.usecases.locks import bump_versions, lock_pair
from fanline.usecases.transactions import Transaction, transaction

_PAIR = "follower_id = :follower AND followee_id = :followee"
_STANDING = text(f"""
    SELECT (SELECT show_reposts FROM follows WHERE {_PAIR}) AS follow,
           (SELECT show_reposts FROM follow_requests WHERE {_PAIR}) AS request,
           (SELECT count(*) FROM follow_requests WHERE follower_id = :follower) AS request_count,
           EXISTS (SELECT FROM blocks WHERE user_id = :follower AND target_id = :followee
                                         OR user_id = :followee AND target_id = :follower) AS block
""")
_SHOW_REPOSTS = text(f"UPDATE follows SET show_reposts = :show WHERE {_PAIR}")
_REQUEST = text("""
    INSERT INTO follow_requests VALUES (:follower, :followee, :show)
    ON CONFLICT (follower_id, followee_id) DO UPDATE SET show_reposts = :show
""")
_WITHDRAW = text(f"DELETE FROM follow_requests WHERE {_PAIR} RETURNING show_reposts")
_COUNT = """
    WITH changed AS ({change} RETURNING followee_id),
         counted AS (INSERT INTO follower_changes SELECT followee_id, {step} FROM changed)
    UPDATE users SET following_count = following_count + {step},
                     relationship_version = relationship_version + 1
    FROM changed WHERE id = :follower
"""
_NEW_FOLLOW = "INSERT INTO follows VALUES (:follower, :followee, :show, DEFAULT, :approved)"
_INSERT = text(_COUNT.format(change=_NEW_FOLLOW, step=1))
_DELETE = text(_COUNT.format(change=f"DELETE FROM follows WHERE {_PAIR}", step=-1))


def refuse_self(viewer_id: int, target_id: int) -> None:
    if viewer_id == target_id:
        raise BadUserInput("userId", "This cannot be done to your own account.")


async def follow(
    services: Services, viewer_id: int, target_id: int, show_reposts: bool | None = None
) -> None:
    refuse_self(viewer_id, target_id)
    pair = {"follower": viewer_id, "followee": target_id}
    async with transaction(services, viewer_id) as tx:
        viewer, target = await lock_pair(tx, viewer_id, target_id, share_target=True)
        standing = await tx.first(_STANDING, **pair)
        if standing.block:
            raise Forbidden("There is a block between you and this account.")
        if standing.follow is not None:
            if show_reposts not in (None, standing.follow):
                await tx.run(_SHOW_REPOSTS, **pair, show=show_reposts)
                await bump_versions(tx, viewer_id, [viewer_id])
            return
        # Requests count, so that approving one can never pass the cap.
        cap = services.settings.follow_cap
        if standing.request is None and viewer.following_count + standing.request_count >= cap:
            raise Forbidden(f"An account may follow {cap} others at most.")
        show = standing.request is not False if show_reposts is None else show_reposts
        if target.is_protected:
            await tx.run(_REQUEST, **pair, show=show)
            if standing.request is None:
                tx.emit(FollowRequested(viewer_id, target_id))
            return
        if standing.request is not None:
            await tx.run(_WITHDRAW, **pair)
        await _start_following(tx, Followed(viewer_id, target_id), show)


async def unfollow(services: Services, viewer_id: int, target_id: int) -> None:
    async with transaction(services, viewer_id) as tx:
        await lock_pair(tx, viewer_id, target_id, even_suspended=True, share_target=True)
        await stop_following(tx, viewer_id, target_id)


async def approve_follower(services: Services, viewer_id: int, follower_id: int) -> None:
    async with transaction(services, viewer_id) as tx:
        await lock_pair(tx, viewer_id, follower_id)
        show = await tx.value(_WITHDRAW, follower=follower_id, followee=viewer_id)
        if show is not None:
            followed = Followed(follower_id, viewer_id, was_approved=True)
            await _start_following(tx, followed, show)


async def remove_follower(services: Services, viewer_id: int, follower_id: int) -> None:
    async with transaction(services, viewer_id) as tx:
        await lock_pair(tx, viewer_id, follower_id, even_suspended=True)
        await stop_following(tx, follower_id, viewer_id)


async def stop_following(tx: Transaction, follower: int, followee: int) -> None:
    """Also withdraws a request."""
    if await tx.run(_WITHDRAW, follower=follower, followee=followee):
        tx.emit(FollowRequestEnded(follower, followee))
    if await tx.run(_DELETE, follower=follower, followee=followee):
        tx.events += (
            Unfollowed(follower, followee),
            RelationshipsChanged(tx.account_id or 0, (follower,)),
        )


async def _start_following(tx: Transaction, followed: Followed, show_reposts: bool) -> None:
    follower, followee = followed.account_id, followed.other_id
    await tx.run(
        _INSERT,
        follower=follower,
        followee=followee,
        show=show_reposts,
        approved=followed.was_approved,
    )
    tx.events += followed, RelationshipsChanged(tx.account_id or 0, (follower,))
