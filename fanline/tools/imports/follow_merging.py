"""Merges staged follows, requests, mutes and blocks into the graph, through the table `edges`."""

from fanline.feeds.fanout import review_all
from fanline.stores.postgres.engines import plain
from fanline.tools.imports.accounts import lock_accounts, match_accounts, skip_unmatched
from fanline.tools.imports.workspace import Workspace
from fanline.usecases.mutes_and_blocks import MAX_MUTES_OR_BLOCKS

# Each kind's table, and its columns for who acts and on whom.
KINDS = {
    "block": ("blocks", "user_id", "target_id"),
    "mute": ("mutes", "user_id", "target_id"),
    "follow": ("follows", "follower_id", "followee_id"),
    "request": ("follow_requests", "follower_id", "followee_id"),
}

# In one person's list, a follow of a protected account is a request, as through the API.
_EDGES = """
    SELECT *, row_number() OVER (PARTITION BY from_id, to_id, kind ORDER BY line) AS repeat
    FROM (
        SELECT staged.line, follower.account_id AS from_id, users.id AS to_id, show_reposts,
               staged.created_at,
               CASE WHEN kind = 'follow' AND is_protected AND :is_own_list THEN 'request'
                    ELSE kind END AS kind
        FROM staged JOIN names follower ON follower.name = staged.follower
            JOIN names followee ON followee.name = staged.followee
            JOIN users ON users.id = followee.account_id
        WHERE follower.account_id IS NOT NULL
    ) AS matched
"""
_BLOCKED_PAIRS = """
    SELECT user_id AS one, target_id AS other FROM blocks
    UNION ALL SELECT target_id, user_id FROM blocks
    UNION ALL SELECT from_id, to_id FROM edges WHERE kind = 'block'
    UNION ALL SELECT to_id, from_id FROM edges WHERE kind = 'block'
"""
_PAST_THE_CAP = """
    SELECT line FROM (
        SELECT line, room, row_number() OVER (PARTITION BY from_id ORDER BY line) AS place
        FROM edges JOIN (
            SELECT from_id, {cap} - ({held}) AS room FROM edges WHERE kind IN ({kinds})
            GROUP BY from_id HAVING count(*) + ({held}) > {cap}
        ) AS full_up USING (from_id)
        WHERE kind IN ({kinds})
    ) AS placed WHERE place > room
"""
_TOUCHED = "SELECT from_id FROM edges UNION SELECT to_id FROM edges"
# Also ends an imported follow that someone blocked while the import ran.
_END_ACROSS_BLOCKS = """
    DELETE FROM {table} USING (
        SELECT user_id AS one, target_id AS other FROM blocks
        UNION ALL SELECT target_id, user_id FROM blocks
    ) AS blocked
    WHERE (follower_id, followee_id) = (one, other) AND one IN (SELECT id FROM touched)
    RETURNING follower_id, followee_id
"""
_UPDATE_ACCOUNTS = f"""
    WITH ended AS ({_END_ACROSS_BLOCKS.format(table="follows")}),
    changes AS (
        SELECT from_id AS id, count(*) FILTER (WHERE kind = 'follow') AS following,
               0 AS followers, true AS is_affected, bool_or(kind IN ('mute', 'block')) AS filters
        FROM edges GROUP BY 1
        UNION ALL SELECT to_id, 0, count(*) FILTER (WHERE kind = 'follow'),
                         bool_or(kind = 'block'), bool_or(kind = 'block') FROM edges GROUP BY 1
        UNION ALL SELECT follower_id, -1, 0, true, false FROM ended
        UNION ALL SELECT followee_id, 0, -1, false, false FROM ended
    )
    UPDATE users SET following_count = following_count + following,
                     follower_count = follower_count + followers,
                     relationship_version = relationship_version + CAST(is_affected AS int),
                     filter_version = filter_version + CAST(filters AS int)
    FROM (SELECT id, sum(following) AS following, sum(followers) AS followers,
                 bool_or(is_affected) AS is_affected, bool_or(filters) AS filters
          FROM changes GROUP BY id) AS change
    WHERE users.id = change.id
"""


async def plan(work: Workspace) -> int:
    await match_accounts(work, "follower", "followee")
    await skip_unmatched(work, "follower", "followee")
    await work.derive("edges", _EDGES, is_own_list=bool(work.options.owner))
    await work.skip("self-follows skipped", "edges AS row WHERE from_id = to_id")
    await work.skip("duplicates skipped", "edges AS row WHERE repeat > 1")
    await _drop_existing(work)
    await work.skip(
        "follows skipped: one of the two blocks the other",
        f"""edges AS row USING ({_BLOCKED_PAIRS}) AS blocked
            WHERE kind IN ('follow', 'request') AND (from_id, to_id) = (one, other)""",
    )
    cap = work.services.settings.follow_cap
    await _skip_past(work, cap, "follows", "follow", "request")
    await _skip_past(work, MAX_MUTES_OR_BLOCKS, "mutes", "mute")
    await _skip_past(work, MAX_MUTES_OR_BLOCKS, "blocks", "block")
    added = {kind: await work.count(f"edges WHERE kind = '{kind}'") for kind in KINDS}
    for kind, number in added.items():
        if number or kind == "follow":
            work.report.count(f"{kind}s added", number)
    return sum(added.values())


async def _drop_existing(work: Workspace) -> None:
    existing = await work.run("""
        DELETE FROM edges USING (
            SELECT from_id AS one, to_id AS other FROM edges WHERE kind = 'follow'
            UNION ALL SELECT follower_id, followee_id FROM follows
        ) AS followed WHERE kind = 'request' AND (from_id, to_id) = (one, other)
    """)
    for kind, (table, actor, target) in KINDS.items():
        existing += await work.run(f"""
            DELETE FROM edges USING {table}
            WHERE kind = '{kind}' AND (from_id, to_id) = ({actor}, {target})
        """)
    work.report.count("already there", existing)


async def write(work: Workspace) -> None:
    for kind, (table, actor, target) in KINDS.items():
        flag = ", show_reposts" if actor == "follower_id" else ""
        await work.run(f"""
            INSERT INTO {table} ({actor}, {target}{flag}) SELECT from_id, to_id{flag}
            FROM edges WHERE kind = '{kind}' ORDER BY created_at, line
        """)
    await work.derive("touched", f"SELECT * FROM ({_TOUCHED}) AS touched (id)")
    await lock_accounts(work, "SELECT id FROM touched")
    await work.run(_END_ACROSS_BLOCKS.format(table="follow_requests"))
    await work.run("""
        DELETE FROM follow_requests USING edges
        WHERE kind = 'follow' AND (follower_id, followee_id) = (from_id, to_id)
    """)
    await work.run(_UPDATE_ACCOUNTS)
    await review_all(await plain(work.connection), work.services.settings)


async def _skip_past(work: Workspace, cap: int, name: str, *kinds: str) -> None:
    held = " + ".join(
        f"(SELECT count(*) FROM {table} WHERE {actor} = from_id)"
        for table, actor, _ in map(KINDS.__getitem__, kinds)
    )
    lines = _PAST_THE_CAP.format(cap=cap, held=held, kinds=", ".join(map(repr, kinds)))
    await work.skip(
        f"{name} skipped: past an account's cap of {cap:,}", f"edges AS row WHERE line IN ({lines})"
    )
