"""Imports follows and, where a `kind` column says so, requests, mutes and blocks."""

from collections.abc import Iterator
from pathlib import Path

from fanline.errors import CommandFailed
from fanline.imports import fields
from fanline.imports.accounts import lock_accounts, match_accounts, owner_name, skip_unmatched
from fanline.imports.importer import Importer
from fanline.imports.options import AccountKey
from fanline.imports.reading import columns
from fanline.imports.reading.records import Record, Values
from fanline.imports.reading.twitter import read_following
from fanline.imports.report import Report, quoted
from fanline.imports.workspace import Row, Workspace
from fanline.timeline.delivery import review_all

# Each kind's table, and its columns for who acts and on whom.
KINDS = {
    "block": ("blocks", "user_id", "target_id"),
    "mute": ("mutes", "user_id", "target_id"),
    "follow": ("follows", "follower_id", "followee_id"),
    "request": ("follow_requests", "follower_id", "followee_id"),
}

# A request to an open account is a follow. In one person's list, a follow of a protected account
# is a request, as it would be through the API.
_EDGES = """
    SELECT *, row_number() OVER (PARTITION BY from_id, to_id, kind ORDER BY line) AS repeat
    FROM (
        SELECT staged.line, follower.account_id AS from_id, users.id AS to_id, show_reposts,
               staged.created_at,
               CASE WHEN kind IN ('mute', 'block') THEN kind
                    WHEN is_protected AND (kind = 'request' OR :is_own_list) THEN 'request'
                    ELSE 'follow' END AS kind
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
            SELECT from_id, {cap} - following_count AS room
            FROM (SELECT from_id, count(*) FROM edges WHERE kind = 'follow' GROUP BY 1) AS wanted
                JOIN users ON id = from_id
            WHERE following_count + count > {cap}
        ) AS full_up USING (from_id)
        WHERE kind = 'follow'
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
               0 AS followers, true AS is_affected FROM edges GROUP BY 1
        UNION ALL SELECT to_id, 0, count(*) FILTER (WHERE kind = 'follow'), bool_or(kind = 'block')
                  FROM edges GROUP BY 1
        UNION ALL SELECT follower_id, -1, 0, true FROM ended
        UNION ALL SELECT followee_id, 0, -1, false FROM ended
    )
    UPDATE users SET following_count = following_count + following,
                     follower_count = follower_count + followers,
                     relationship_version = relationship_version + CAST(is_affected AS int)
    FROM (SELECT id, sum(following) AS following, sum(followers) AS followers,
                 bool_or(is_affected) AS is_affected FROM changes GROUP BY id) AS change
    WHERE users.id = change.id
"""


class FollowsImporter(Importer):
    staged_columns = """follower text COLLATE "C", followee text COLLATE "C", kind text,
        show_reposts boolean, created_at timestamptz"""
    label = "substr(follower, 2) || ' ' || substr(followee, 2)"
    tables = ("users", *(table for table, _, _ in KINDS.values()))

    @property
    def shape(self) -> columns.Shape:
        return columns.FOLLOWING if self.options.owner else columns.FOLLOWS

    def read_archive(self, path: Path, report: Report) -> Iterator[Record]:
        if not self.options.owner or self.options.by is not AccountKey.EXTERNAL_ID:
            raise CommandFailed(
                "A Twitter archive lists follows by Twitter's numeric ids alone. If those are "
                "your accounts' external ids, pass --as HANDLE --by external-id."
            )
        return read_following(path, report)

    def parse(self, line: int, values: Values) -> Row:
        if owner := self.options.owner:
            follower, followee = owner_name(owner), self._address(values)
        else:
            follower = fields.account(values, "follower", self.options.by)
            followee = fields.account(values, "followee", self.options.by)
        kind = (fields.word(values, "kind") or "follow").lower()
        if kind not in KINDS:
            raise fields.BadRow("kind", f"must be one of {', '.join(KINDS)}, not {quoted(kind)}")
        show_reposts = fields.flag(values, "show_reposts") is not False
        created_at = fields.date(values, "created_at", self.dates)
        return line, follower, followee, kind, show_reposts, created_at

    def _address(self, values: Values) -> str:
        if self.options.by or "followee" not in values:
            return fields.account(values, "followee", self.options.by)
        if address := fields.identifier(values, "followee"):
            return fields.BY_ADDRESS + address.removeprefix("@")
        raise fields.BadRow("followee", "is missing")

    async def plan(self, work: Workspace) -> int:
        await match_accounts(work, "follower", "followee")
        await skip_unmatched(work, "follower", "followee")
        await work.derive("edges", _EDGES, is_own_list=bool(self.options.owner))
        await work.skip("self-follows skipped", "edges AS row WHERE from_id = to_id")
        await work.skip("duplicates skipped", "edges AS row WHERE repeat > 1")
        await self._drop_existing(work)
        await work.skip(
            "follows skipped: one of the two blocks the other",
            f"""edges AS row USING ({_BLOCKED_PAIRS}) AS blocked
                WHERE kind IN ('follow', 'request') AND (from_id, to_id) = (one, other)""",
        )
        cap = work.services.settings.follow_cap
        await work.skip(
            f"follows skipped: past the cap of {cap:,} (FANLINE_FOLLOW_CAP)",
            f"edges AS row WHERE line IN ({_PAST_THE_CAP.format(cap=cap)})",
        )
        added = {kind: await work.count(f"edges WHERE kind = '{kind}'") for kind in KINDS}
        for kind, number in added.items():
            if number or kind == "follow":
                work.report.count(f"{kind}s added", number)
        return sum(added.values())

    async def _drop_existing(self, work: Workspace) -> None:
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

    async def apply(self, work: Workspace) -> None:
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
        await review_all(work.connection, work.services.settings)
