"""The consumer that makes notifications.

An event only says which causes to look at. Whether each holds is read from the tables, under the
lock of its recipient's bell, so batches may be repeated and come in any order.
"""

from collections.abc import Collection, Mapping
from datetime import datetime

from sqlalchemy import text

from fanline.model import events
from fanline.model.events import BellsChanged, Notified
from fanline.model.loaded import Loaded
from fanline.model.notifications import GATHERED, Cause, causes_of, is_shown
from fanline.model.relationships import RELATIONSHIPS
from fanline.stores.postgres.database import row_at
from fanline.stores.services import Services
from fanline.usecases.consumers import Batch, Consumer
from fanline.usecases.transactions import Transaction, transaction

_AT_ONCE = 1000

_LOCK_BELLS = text("""
    INSERT INTO bells SELECT id FROM users WHERE id = ANY(:ids) AND deleted_at IS NULL ORDER BY id
    ON CONFLICT (user_id) DO UPDATE SET read_seq = 0 WHERE false
""")
_COLUMNS = """CAST(:users AS bigint[]), CAST(:kinds AS text[]), CAST(:posts AS bigint[]),
              CAST(:actors AS bigint[])"""
_KEY = "user_id, kind, post_id, actor_id"
_ACTOR, _USER, _POST = "cause.actor_id", "cause.user_id", "cause.post_id"
_TO_USER = {"follower_id": _ACTOR, "followee_id": _USER}
_STORED = row_at(
    "notification_causes", user_id=_USER, kind="cause.kind", post_id=_POST, actor_id=_ACTOR
)
_STANDING = text(f"""
    SELECT (SELECT is_undone FROM {_STORED}), coalesce(CASE kind
        WHEN 'LIKE' THEN (SELECT true FROM {row_at("likes", post_id=_POST, user_id=_ACTOR)})
        WHEN 'REPOST' THEN (
            SELECT true FROM {row_at("reposts", original_id=_POST, author_id=_ACTOR)})
        WHEN 'FOLLOW' THEN (SELECT NOT was_approved FROM {row_at("follows", **_TO_USER)})
        WHEN 'FOLLOW_APPROVED' THEN (
            SELECT was_approved FROM {row_at("follows", follower_id=_USER, followee_id=_ACTOR)})
        WHEN 'FOLLOW_REQUEST' THEN (SELECT true FROM {row_at("follow_requests", **_TO_USER)})
        WHEN 'MENTION' THEN (
            SELECT CAST(user_id AS text) IN (SELECT value FROM jsonb_each_text(mentions))
            FROM posts WHERE id = post_id
        ) AND NOT EXISTS (
            SELECT FROM notification_causes
            WHERE ({_KEY}) = (cause.user_id, 'QUOTE', cause.post_id, cause.actor_id))
        ELSE (SELECT true FROM posts WHERE id = post_id)
    END, false) AND NOT EXISTS (
        SELECT FROM users WHERE id IN (user_id, actor_id) AND deleted_at NOTNULL
    )
    FROM unnest({_COLUMNS}) WITH ORDINALITY AS cause ({_KEY}, number) ORDER BY number
""")
_ADD = text(f"""
    WITH cause AS MATERIALIZED (
        SELECT *, nextval('notification_causes_seq_seq') AS seq,
               CASE WHEN kind = ANY(:gathered) THEN 0 ELSE actor_id END AS sole_actor_id,
               CAST(created_at AT TIME ZONE 'UTC' AS date) AS day
        FROM unnest({_COLUMNS}, CAST(:times AS timestamptz[])) AS given ({_KEY}, created_at)
    ), notification AS (
        INSERT INTO notifications AS known
            (user_id, kind, post_id, sole_actor_id, day, seq, actor_count, updated_at)
        SELECT user_id, kind, post_id, sole_actor_id, day, max(seq), count(*), max(created_at)
        FROM cause GROUP BY 1, 2, 3, 4, 5
        ON CONFLICT (post_id, user_id, kind, sole_actor_id, day) DO UPDATE
        SET seq = excluded.seq, actor_count = known.actor_count + excluded.actor_count,
            updated_at = greatest(known.updated_at, excluded.updated_at)
        RETURNING id, user_id, kind, post_id, sole_actor_id, day
    )
    INSERT INTO notification_causes ({_KEY}, notification_id, seq, created_at)
    SELECT {_KEY}, id, seq, created_at
    FROM cause JOIN notification USING (user_id, kind, post_id, sole_actor_id, day)
""")
_TOGGLE = text(f"""
    WITH toggled AS (
        UPDATE notification_causes SET is_undone = NOT is_undone
        WHERE ({_KEY}) IN (SELECT * FROM unnest({_COLUMNS})) RETURNING notification_id, is_undone
    )
    UPDATE notifications SET actor_count = actor_count + step FROM (
        SELECT notification_id, sum(CASE WHEN is_undone THEN -1 ELSE 1 END) AS step
        FROM toggled GROUP BY 1
    ) AS steps WHERE id = notification_id
""")
_CONCERNED = text("""
    SELECT user_id FROM notifications WHERE post_id = ANY(:posts)
    UNION
    SELECT user_id FROM notification_causes JOIN bells USING (user_id)
    WHERE actor_id = ANY(:actors) AND seq > read_seq
""")
# Their causes, which may be many, are only ids, and expire by themselves.
_FORGET_POSTS = text("DELETE FROM notifications WHERE post_id = ANY(:posts)")
_ERASE_RECEIVED = [
    text(f"""
        DELETE FROM {table} WHERE user_id = :id
        AND ctid = ANY(ARRAY(SELECT ctid FROM {table} WHERE user_id = :id LIMIT 5000))
    """)
    for table in ("notification_causes", "notifications", "bells")
]
_SOME_NOTIFIED = text("SELECT user_id FROM notification_causes WHERE actor_id = :id LIMIT 200")
_ERASE_CAUSED = text("""
    WITH erased AS (
        DELETE FROM notification_causes WHERE actor_id = :id AND user_id = ANY(:users)
        RETURNING notification_id, is_undone
    ), emptied AS (
        DELETE FROM notifications
        WHERE id IN (SELECT notification_id FROM erased) AND sole_actor_id = :id
    )
    UPDATE notifications SET actor_count = actor_count - 1 FROM erased
    WHERE id = notification_id AND sole_actor_id = 0 AND NOT is_undone
""")


async def _notify(services: Services, batch: Batch) -> None:
    made_at: dict[Cause, datetime | None] = {}
    kept_seconds = services.settings.notification_days * 86_400
    for position, event in batch.events.items():
        entry = batch.entries[position]
        for cause, is_made in causes_of(event):
            # A replay must not bring back what has expired.
            is_news = is_made and entry.age_seconds < kept_seconds
            made_at[cause] = made_at.get(cause) or (entry.created_at if is_news else None)
    if made_at:
        async with transaction(services) as tx:
            await _settle(services, tx, made_at)
    await _mind_visibility(services, batch.events.values())


async def _settle(
    services: Services, tx: Transaction, made_at: Mapping[Cause, datetime | None]
) -> None:
    await tx.run(_LOCK_BELLS, ids=list({cause.user_id for cause in made_at}))
    new, toggled = [], []
    standings = await tx.rows(_STANDING, **_columns(made_at))
    for cause, (is_undone, holds) in zip(made_at, standings, strict=True):
        if is_undone == holds:
            toggled.append(cause)
        elif is_undone is None and holds and made_at[cause]:
            new.append(cause)
    if toggled:
        await tx.run(_TOGGLE, **_columns(toggled))
    if new:
        times = [made_at[cause] for cause in new]
        await tx.run(_ADD, **_columns(new), times=times, gathered=list(GATHERED))
        tx.events += await _notices(services, new)
    _ring(tx, {cause.user_id for cause in (*new, *toggled)})


async def _notices(services: Services, causes: list[Cause]) -> list[Notified]:
    loaded = Loaded(services)
    viewers = await RELATIONSHIPS.get(services, {cause.user_id for cause in causes})
    await loaded.load_posts(cause.post_id for cause in causes if cause.post_id)
    await loaded.load_accounts([*viewers, *(cause.actor_id for cause in causes)])
    return [
        Notified(actor_id, user_id, kind, post_id or None)
        for user_id, kind, post_id, actor_id in causes
        if (recipient := loaded.accounts.get(user_id))
        and not recipient.is_suspended
        and is_shown(viewers[user_id], post_id, actor_id, loaded)
    ]


async def _mind_visibility(services: Services, happened: Collection[events.Event]) -> None:
    """Reads judge by how things stand, so only the open bells have to be told."""
    posts = [each for each in happened if isinstance(each, _POST_CHANGES) and not each.repost_of_id]
    actor_ids = [
        each.account_id
        for each in happened
        if isinstance(each, events.AccountChanged) and each.visibility_changed
    ]
    if not posts and not actor_ids:
        return
    async with transaction(services) as tx:
        concerned = await tx.values(
            _CONCERNED, posts=[each.post_id for each in posts], actors=actor_ids
        )
        _ring(tx, set(concerned))
        deleted_ids = [each.post_id for each in posts if isinstance(each, events.PostDeleted)]
        await tx.run(_FORGET_POSTS, posts=deleted_ids)


async def erase_some_notifications(tx: Transaction, deleted_account_id: int) -> bool:
    """Those that it caused, and then its own. False when none were left."""
    if user_ids := set(await tx.values(_SOME_NOTIFIED, id=deleted_account_id)):
        await tx.run(_LOCK_BELLS, ids=list(user_ids))
        await tx.run(_ERASE_CAUSED, id=deleted_account_id, users=list(user_ids))
        _ring(tx, user_ids)
        return True
    return any([await tx.run(each, id=deleted_account_id) for each in _ERASE_RECEIVED])


def _ring(tx: Transaction, user_ids: set[int]) -> None:
    ids = sorted(user_ids)
    for start in range(0, len(ids), _AT_ONCE):
        tx.emit(BellsChanged(0, tuple(ids[start : start + _AT_ONCE])))


def _columns(causes: Collection[Cause]) -> dict[str, object]:
    return dict(zip(("users", "kinds", "posts", "actors"), zip(*causes, strict=True), strict=True))


_POST_CHANGES = (events.PostDeleted, events.PostHidden, events.PostRestored)

NOTIFICATIONS = Consumer(
    "notifications",
    (
        *(events.PostCreated, events.PostEdited, *_POST_CHANGES, events.LikeEvent),
        *(events.Followed, events.Unfollowed, events.FollowRequested, events.FollowRequestEnded),
        *(events.UserUpdated, events.UserDeleted),
    ),
    _notify,
    batch_size=500,
    pause_seconds=0.1,
)
