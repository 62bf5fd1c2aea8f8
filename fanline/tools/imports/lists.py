"""Imports lists: a row for each member, or one without a member for an empty list."""

from hashlib import sha256

from fanline.model.lists import check_list_name
from fanline.tools.imports import fields
from fanline.tools.imports.accounts import lock_accounts, match_accounts, skip_unmatched
from fanline.tools.imports.importer import Importer
from fanline.tools.imports.options import owner_name
from fanline.tools.imports.reading.columns import LISTS, OWN_LISTS, Shape
from fanline.tools.imports.reading.records import FROM_JSON, Values
from fanline.tools.imports.workspace import Row, Workspace

# A list is one that was imported before, or else the owner's of that name: any such list if the
# file has no ids, and otherwise the one with that id, as in this database's own export.
_LISTS = """
    SELECT DISTINCT ON (account_id, key) staged.line, account_id AS owner_id, key, title,
           coalesce(earlier.list_id, (
               SELECT min(id) FROM lists WHERE (owner_id, lists.name) = (account_id, title)
                                           AND (key LIKE ' %' OR key = 'l' || id)
           )) AS list_id
    FROM staged JOIN names ON names.name = owner
        LEFT JOIN imported_lists earlier
            ON (source, earlier.owner_id, old_id) = (:source, account_id, key)
    WHERE account_id IS NOT NULL ORDER BY account_id, key, staged.line
"""
_ROWS = """staged JOIN names owners ON owners.name = owner
    JOIN named_lists named ON (named.owner_id, named.key) = (owners.account_id, staged.key)"""
_NUMBERED = """
    SELECT *, nextval(pg_get_serial_sequence('lists', 'id')) AS new_id
    FROM (SELECT * FROM new_lists ORDER BY line) AS in_order
"""
_MEMBERS = f"""
    SELECT staged.line, list_id, named.owner_id, members.account_id AS user_id
    FROM {_ROWS} JOIN names members ON members.name = member
    WHERE members.account_id IS NOT NULL AND list_id IS NOT NULL AND staged.title = named.title
"""
_MAKE = """
    WITH made AS (
        INSERT INTO lists (id, owner_id, name) SELECT new_id, owner_id, title FROM numbered
    ) INSERT INTO imported_lists (source, owner_id, old_id, list_id)
      SELECT :source, owner_id, key, new_id FROM numbered
"""
_TOUCHED = """
    SELECT owner_id FROM numbered UNION SELECT unnest(ARRAY[owner_id, user_id]) FROM incoming
"""
_IS_GONE = "NOT EXISTS (SELECT FROM lists WHERE id = row.list_id)"


class ListsImporter(Importer):
    staged_columns = """owner text COLLATE "C", key text COLLATE "C", title text,
        member text COLLATE "C" """
    label = "concat_ws(' ', substr(owner, 2), title, substr(member, 2))"
    tables = "lists, list_members"

    @property
    def shape(self) -> Shape:
        return OWN_LISTS if self.options.owner else LISTS

    def parse(self, line: int, values: Values) -> Row:
        name, by = fields.text(values, "name") or "", self.options.by
        name = name if FROM_JSON in values else name.strip()
        check_list_name(name)
        # No id from a file starts with a space.
        key = fields.identifier(values, "id") or f" {sha256(name.encode()).hexdigest()[:32]}"
        if owner := self.options.owner:
            return line, owner_name(owner), key, name, fields.address(values, "member", by)
        member = fields.optional_account(values, "member", by)
        return line, fields.account(values, "owner", by), key, name, member

    async def plan(self, work: Workspace) -> int:
        await match_accounts(work, "owner", "member")
        await skip_unmatched(work, "owner", "member")
        await self._plan_lists(work)
        await work.derive("incoming", _MEMBERS)
        await work.skip_duplicates("incoming", "list_id, user_id")
        existing = await work.run("""
            DELETE FROM incoming USING list_members AS stored
            WHERE (stored.list_id, stored.user_id) = (incoming.list_id, incoming.user_id)
        """)
        cap = work.services.settings.list_member_cap
        await work.skip_past_cap("members", "incoming", "list_members", "list_id", cap)
        lists, members = await work.count("numbered"), await work.count("incoming")
        work.report.count("lists added", lists)
        work.report.count("members added", members)
        work.report.count("already there", existing)
        return lists + members

    async def _plan_lists(self, work: Workspace) -> None:
        """Leaves each list that is to get members in `named_lists`, with its id."""
        await work.derive("named_lists", _LISTS, source=self.source)
        await work.note(
            "is the name of a list whose id has another name above",
            f"""SELECT staged.line, staged.title FROM {_ROWS}
                WHERE staged.title <> named.title""",
            is_bad=True,
        )
        work.report.count("already there", await work.count("named_lists WHERE list_id NOTNULL"))
        await work.skip(
            "lists skipped: deleted since they were imported",
            f"named_lists AS row WHERE list_id IS NOT NULL AND {_IS_GONE}",
        )
        await work.derive("new_lists", "SELECT * FROM named_lists WHERE list_id IS NULL")
        cap = work.services.settings.list_cap
        await work.skip_past_cap("lists", "new_lists", "lists", "owner_id", cap)
        await work.derive("numbered", _NUMBERED)
        await work.run("""
            UPDATE named_lists SET list_id = new_id FROM numbered
            WHERE numbered.line = named_lists.line
        """)

    async def apply(self, work: Workspace) -> None:
        await work.run(_MAKE, source=self.source)
        await work.run("""
            INSERT INTO list_members (list_id, user_id)
            SELECT list_id, user_id FROM incoming ORDER BY line
        """)
        await lock_accounts(work, _TOUCHED)
        await work.run(
            "UPDATE lists SET version = version + 1 WHERE id IN (SELECT list_id FROM incoming)"
        )
        # A list that was deleted meanwhile could not take these members with it.
        await work.run(f"""
            DELETE FROM list_members AS row
            WHERE list_id IN (SELECT list_id FROM incoming) AND {_IS_GONE}
        """)
