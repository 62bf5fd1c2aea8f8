"""Following tags. Each of these sets a state, so repeating it changes nothing."""

from sqlalchemy import text

from fanline.base.errors import BadUserInput, Forbidden
from fanline.base.text.tags import read_tag, tag_id
from fanline.stores.services import Services
from fanline.usecases.locks import bump_versions, lock_viewer
from fanline.usecases.transactions import transaction

_FOLLOW = text("""
    INSERT INTO followed_tags VALUES (:viewer, :id, :tag) ON CONFLICT DO NOTHING
    RETURNING (SELECT count(*) FROM followed_tags WHERE user_id = :viewer)
""")
_UNFOLLOW = text("DELETE FROM followed_tags WHERE user_id = :viewer AND tag_id = :id")
_FOLLOWED = text("SELECT tag FROM followed_tags WHERE user_id = :viewer ORDER BY seq DESC")


async def follow_tag(services: Services, viewer_id: int, typed: str) -> None:
    tag = _folded(typed)
    async with transaction(services, viewer_id) as tx:
        await lock_viewer(tx, viewer_id)
        count_before = await tx.value(_FOLLOW, viewer=viewer_id, id=tag_id(tag), tag=tag)
        if count_before is not None:
            if count_before >= (cap := services.settings.followed_tag_cap):
                raise Forbidden(f"An account may follow {cap} tags at most.")
            await bump_versions(tx, viewer_id, [viewer_id])


async def unfollow_tag(services: Services, viewer_id: int, typed: str) -> None:
    tag = _folded(typed)
    async with transaction(services, viewer_id) as tx:
        await lock_viewer(tx, viewer_id)
        if await tx.run(_UNFOLLOW, viewer=viewer_id, id=tag_id(tag)):
            await bump_versions(tx, viewer_id, [viewer_id])


async def followed_tags(services: Services, viewer_id: int) -> list[str]:
    """The most recently followed first."""
    return [tag for (tag,) in await services.database.rows(_FOLLOWED, viewer=viewer_id)]


def _folded(typed: str) -> str:
    if tag := read_tag(typed):
        return tag
    raise BadUserInput("tag", "This is not a hashtag. Give one such as `cats` or `#猫`.")
