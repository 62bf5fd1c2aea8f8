"""Hiding a post, bringing it back, and reporting it to the application."""

from sqlalchemy import text

from fanline.base.errors import BadUserInput, Forbidden
from fanline.base.scopes import missing_scope
from fanline.base.validation import check_text, is_blank
from fanline.model.events import PostHidden, PostReported, PostRestored
from fanline.model.post_rules import MAX_REASON_CHARACTERS, Moderator
from fanline.stores.services import Services
from fanline.usecases.alterations import DESCRIBE, alteration
from fanline.usecases.locks import lock_viewer
from fanline.usecases.targets import (
    Target,
    find_post,
    no_such_post,
    require_visible,
    visible_original,
)
from fanline.usecases.transactions import Transaction, transaction

_STARTED_CONVERSATION = text("""
    SELECT FROM posts
    WHERE id = (SELECT root_id FROM replies WHERE post_id = :post) AND author_id = :viewer
""")
_LOCK = text(f"SELECT {DESCRIBE} FROM posts AS post WHERE id = :post FOR UPDATE")
_SET = text("UPDATE posts SET hidden_by = :moderator WHERE id = :post")
_REPORT = text("INSERT INTO reports VALUES (:post, :viewer) ON CONFLICT DO NOTHING")
# In one statement, an event that is on its way to the log could be missed in both tables.
_ERASE_REPORTS = (
    text("DELETE FROM reports WHERE user_id = :id"),
    *(
        text(f"""
            UPDATE {log} SET body = body - 'reason'
            WHERE account_id = :id AND kind = '{PostReported.__name__}'
        """)
        for log in ("pending_events", "events")
    ),
)


async def set_hidden(
    services: Services,
    viewer_id: int | None,
    post_id: int,
    hidden: bool,
    allowed: frozenset[Moderator] = frozenset(Moderator),
) -> None:
    """With no viewer, this is the service key. `allowed` has the roles that a token may act in."""
    async with transaction(services) as tx:
        if viewer_id is not None:
            await lock_viewer(tx, viewer_id)
        post = await find_post(tx, viewer_id or 0, post_id)
        if post is None or post.is_group_deleted:
            raise no_such_post()
        rank = await _rank(tx, viewer_id, post, allowed) if viewer_id else Moderator.SERVICE
        if post.repost_of_id:
            raise BadUserInput("postId", "A repost cannot be hidden by itself. Hide its original.")
        if (before := await tx.first(_LOCK, post=post_id)) is None:
            raise no_such_post()
        tx.account_id, hidden_by = post.author_id, before.hidden_by or 0
        if not hidden and hidden_by > rank:
            who = "the application" if hidden_by == Moderator.SERVICE else "the group's admins"
            raise Forbidden(f"Only {who} can bring this post back.")
        await tx.run(_SET, post=post_id, moderator=max(hidden_by, rank) if hidden else None)
        if hidden != bool(hidden_by):
            tx.emit(alteration(PostHidden if hidden else PostRestored, before, actor_id=viewer_id))


async def _rank(
    tx: Transaction, viewer_id: int, post: Target, allowed: frozenset[Moderator]
) -> Moderator:
    """A moderator need not see the post: it may be hidden already, or by someone they block."""
    roles = [Moderator.GROUP_ADMIN] if post.viewer_is_admin else []
    started = await tx.run(_STARTED_CONVERSATION, post=post.post_id, viewer=viewer_id)
    if started and not post.is_out_of_reach:
        roles.append(Moderator.CONVERSATION_AUTHOR)
    if not roles:
        require_visible(post)
        raise Forbidden("Only a group's admins, or whoever began the conversation, may hide this.")
    if allowed.isdisjoint(roles):
        raise missing_scope(*(role.scope for role in roles))
    return max(allowed.intersection(roles))


async def report_post(services: Services, viewer_id: int, post_id: int, reason: str) -> int:
    """Returns the original post's id. Only a viewer's first report of a post is passed on."""
    check_text("reason", reason, MAX_REASON_CHARACTERS)
    if is_blank(reason):
        raise BadUserInput("reason", "A report needs a reason.")
    async with transaction(services) as tx:
        await lock_viewer(tx, viewer_id)
        post = await visible_original(tx, viewer_id, post_id, hold=True)
        if await tx.run(_REPORT, post=post.post_id, viewer=viewer_id):
            tx.emit(PostReported(viewer_id, post.post_id, post.author_id, reason))
    return post.post_id


async def erase_reports(services: Services, deleted_account_id: int) -> None:
    for statement in _ERASE_REPORTS:
        await services.database.run(statement, id=deleted_account_id)
