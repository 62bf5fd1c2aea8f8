"""Imports groups and their members."""

from fanline.base.errors import CommandFailed
from fanline.tools.imports import fields
from fanline.tools.imports.account_rows import AccountRowsImporter, bump_versions
from fanline.tools.imports.importer import Importer
from fanline.tools.imports.reading.columns import GROUPS, MEMBERS, Shape
from fanline.tools.imports.reading.records import Values
from fanline.tools.imports.workspace import Row, Workspace
from fanline.usecases.groups import group_columns

NO_SUCH_GROUP = "is no group's key (import groups first; for a deleted one's, pass --reuse-names)"

_IS_CLOSED = {"open": False, "public": False, "closed": True, "private": True, "secret": True}
_IS_ADMIN = {"member": False, "admin": True, "owner": True}
_WAS_DELETED = "EXISTS (SELECT FROM groups WHERE key = {} AND deleted_at IS NOT NULL)"


async def match_groups(work: Workspace) -> None:
    """Finds the groups that staged rows name, in the table `named_groups`.

    Whoever has a deleted group's key now must not get that group's members and posts.
    """
    await work.derive(
        "named_groups",
        f"""SELECT key AS group_key, id AS group_id FROM groups AS live
            WHERE deleted_at IS NULL AND key IN (SELECT group_key FROM staged)
              AND (:reuse_names OR NOT {_WAS_DELETED.format("live.key")})""",
        reuse_names=work.options.reuse_names,
    )


async def hold_groups(work: Workspace, ids: str) -> None:
    """A group that was deleted meanwhile could not take the new rows with it."""
    deleted = await work.first(f"""
        WITH locked AS MATERIALIZED (
            SELECT deleted_at FROM groups WHERE id IN ({ids}) ORDER BY id FOR NO KEY UPDATE
        ) SELECT count(deleted_at) FROM locked
    """)
    if deleted[0]:
        raise CommandFailed("Nothing was imported: one of the file's groups has been deleted.")


class GroupsImporter(Importer):
    staged_columns = """key text COLLATE "C", is_closed boolean, name text, description text,
        metadata_json text"""
    label = "key"
    tables = "groups"

    @property
    def shape(self) -> Shape:
        return GROUPS

    def parse(self, line: int, values: Values) -> Row:
        if (key := fields.group_key(values, "key")) is None:
            raise fields.BadRow("key", "is missing")
        stated = {fields.choice(values, "access", _IS_CLOSED), fields.flag(values, "is_closed")}
        if len(stated := stated - {None}) != 1:
            raise fields.BadRow("access", "must say whether the group is open or closed")
        columns = group_columns(
            {
                "name": fields.text(values, "name"),
                "description": fields.text(values, "description"),
                "metadata": fields.json_value(values, "metadata"),
            }
        )
        return line, key, stated.pop(), *columns.values()

    async def plan(self, work: Workspace) -> int:
        await work.derive("incoming", "SELECT * FROM staged")
        await work.skip(
            "is closed here, but open in another row or in the database",
            """incoming AS row WHERE is_closed AND key IN (
                   SELECT key FROM staged WHERE NOT is_closed
                   UNION ALL SELECT key FROM groups WHERE deleted_at IS NULL AND NOT is_closed)""",
            is_bad=True,
        )
        await work.skip(
            "is open here, but closed in another row",
            "incoming AS row WHERE (key, NOT is_closed) IN (SELECT key, is_closed FROM staged)",
            is_bad=True,
        )
        await work.skip_duplicates("incoming", "key")
        if not work.options.reuse_names:
            await work.skip(
                "groups skipped: deleted (if this is another group, pass --reuse-names)",
                f"incoming AS row WHERE {_WAS_DELETED.format('row.key')}",
            )
        existing = await work.run("""
            DELETE FROM incoming USING groups WHERE groups.key = incoming.key AND deleted_at IS NULL
        """)
        added = await work.count("incoming")
        work.report.count("groups added", added)
        work.report.count("already there", existing)
        return added

    async def apply(self, work: Workspace) -> None:
        names = "key, is_closed, name, description, metadata_json"
        await work.run(f"INSERT INTO groups ({names}) SELECT {names} FROM incoming ORDER BY line")


class MembersImporter(AccountRowsImporter):
    staged_columns = 'account text COLLATE "C", group_key text COLLATE "C", is_admin boolean'
    label = "group_key || ' ' || substr(account, 2)"
    noun = "members"
    tables = "group_members, groups"
    columns, key = "user_id, group_id, is_admin", "user_id, group_id"
    incoming = """
        SELECT staged.line, account_id AS user_id, group_id, is_admin
        FROM staged JOIN names ON name = account JOIN named_groups USING (group_key)
        WHERE account_id IS NOT NULL
    """

    @property
    def shape(self) -> Shape:
        return MEMBERS

    def parse(self, line: int, values: Values) -> Row:
        if (key := fields.group_key(values, "group")) is None:
            raise fields.BadRow("group", "is missing")
        is_admin = fields.choice(values, "role", _IS_ADMIN) or fields.flag(values, "is_admin")
        return line, fields.account(values, "user", self.options.by), key, bool(is_admin)

    async def plan(self, work: Workspace) -> int:
        await match_groups(work)
        await work.note(
            NO_SUCH_GROUP,
            """SELECT line, group_key FROM staged LEFT JOIN named_groups USING (group_key)
               WHERE group_id IS NULL""",
            is_bad=True,
        )
        return await super().plan(work)

    async def skip_past_cap(self, work: Workspace) -> None:
        cap = work.services.settings.group_cap
        await work.skip_past_cap(self.noun, "incoming", "group_members", "user_id", cap)

    async def apply(self, work: Workspace) -> None:
        await super().apply(work)
        await hold_groups(work, "SELECT group_id FROM incoming")
        await work.run("""
            UPDATE groups SET member_count = member_count + count
            FROM (SELECT group_id, count(*) FROM incoming GROUP BY 1) AS added WHERE id = group_id
        """)
        await bump_versions(work)
