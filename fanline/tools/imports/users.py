"""Imports accounts: creates the new ones, and brings the others up to date."""

from sqlalchemy import text

from fanline.base.validation import check_identifier, is_blank
from fanline.model import account_rules
from fanline.model.events import TrendReviewDue
from fanline.stores import event_log
from fanline.stores.postgres.engines import plain
from fanline.tools.imports import fields
from fanline.tools.imports.accounts import DELETED, lock_accounts, was_deleted
from fanline.tools.imports.importer import Importer
from fanline.tools.imports.options import BY_EXTERNAL_ID, BY_HANDLE
from fanline.tools.imports.reading import columns
from fanline.tools.imports.reading.records import FROM_JSON, Values
from fanline.tools.imports.report import quoted
from fanline.tools.imports.workspace import Row, Workspace

_PEOPLE = """
    SELECT staged.*, coalesce(by_id.id, by_handle.id) AS account_id,
           by_id.id IS NOT NULL AS is_known_by_id,
           by_handle.id AS handle_holder,
           by_handle.id <> by_id.id OR (
               by_id.id IS NULL AND staged.external_id IS NOT NULL
               AND (by_handle.external_id IS NOT NULL OR by_handle.password_hash IS NOT NULL)
           ) AS is_taken,
           row_number() OVER (
               PARTITION BY lower(staged.handle), staged.external_id ORDER BY line) AS repeat
    FROM staged LEFT JOIN users by_id ON by_id.external_id = staged.external_id
        LEFT JOIN users by_handle ON lower(by_handle.handle) = lower(staged.handle)
"""
_DELETED = f"""people AS row WHERE NOT is_known_by_id AND (
    {was_deleted(BY_HANDLE, "row.handle")}
    OR {was_deleted(BY_EXTERNAL_ID, "row.external_id")})"""
_LATER_WITH_THE_SAME = """people AS row USING (
        SELECT {0} AS shared, min(line) AS first_line FROM people GROUP BY 1 HAVING count(*) > 1
    ) AS repeated WHERE {0} = shared AND line > first_line"""

# An empty cell leaves a field as it is, and no file lifts a protection or a suspension.
_KEPT_IF_EMPTY = ("external_id", "display_name", "bio", "avatar_url", "metadata_json", "created_at")
_UPDATES = {
    "handle": "CASE WHEN handle_holder IS NULL THEN people.handle ELSE users.handle END",
    **{name: f"coalesce(people.{name}, users.{name})" for name in _KEPT_IF_EMPTY},
    **{name: f"(people.{name} OR users.{name})" for name in ("is_protected", "is_suspended")},
}
_DIFFERS = " OR ".join(f"users.{name} IS DISTINCT FROM {new}" for name, new in _UPDATES.items())
_CHANGED = f"people JOIN users ON users.id = account_id WHERE {_DIFFERS}"
_HIDDEN = text("""
    SELECT account_id FROM people JOIN users ON users.id = account_id
    WHERE people.is_protected > users.is_protected OR people.is_suspended > users.is_suspended
""")
_UPDATE = f"""
    UPDATE users SET {", ".join(f"{name} = {new}" for name, new in _UPDATES.items())}
    FROM people WHERE users.id = account_id AND ({_DIFFERS})
"""
_INSERT = """
    INSERT INTO users (handle, external_id, display_name, bio, avatar_url, metadata_json,
                       is_protected, is_suspended, created_at)
    SELECT handle, external_id, display_name, coalesce(bio, ''), avatar_url, metadata_json,
           is_protected, is_suspended, coalesce(created_at, now())
    FROM people WHERE account_id IS NULL ORDER BY line
"""


class UsersImporter(Importer):
    staged_columns = """handle text, external_id text, display_name text, bio text,
        avatar_url text, metadata_json text, is_protected boolean, is_suspended boolean,
        created_at timestamptz"""
    label = "handle"
    tables = "users"
    id_map = """
        SELECT coalesce(people.external_id, people.handle), 'u' || users.id
        FROM people JOIN users ON lower(users.handle) = lower(people.handle) ORDER BY line
    """

    @property
    def shape(self) -> columns.Shape:
        return columns.USERS

    def parse(self, line: int, values: Values) -> Row:
        handle = (fields.text(values, "handle") or "").strip().removeprefix("@")
        if account_rules.lookup_handle(handle) != handle.lower():
            raise fields.BadRow("handle", f"{quoted(handle)} is not 1 to 30 of A-Z, a-z, 0-9 and _")
        display_name = fields.text(values, "display_name") or ""
        if FROM_JSON not in values:
            display_name = display_name.strip()
        account_rules.check_display_name(display_name)
        if bio := fields.text(values, "bio"):
            account_rules.check_bio(bio)
        if avatar_url := fields.word(values, "avatar_url"):
            account_rules.check_avatar_url(avatar_url)
        return (
            line,
            handle,
            _external_id(values),
            None if is_blank(display_name) else display_name,
            bio or None,
            avatar_url,
            fields.metadata(values),
            bool(fields.flag(values, "is_protected")),
            bool(fields.flag(values, "is_suspended")),
            fields.date(values, "created_at", self.dates),
        )

    async def plan(self, work: Workspace) -> int:
        await work.derive("people", _PEOPLE)
        if not self.options.reuse_names:
            await work.skip(DELETED, _DELETED)
        await work.skip("duplicates skipped", "people AS row WHERE repeat > 1")
        await work.skip("is another account's handle", "people AS row WHERE is_taken", is_bad=True)
        for shared, cause in (
            ("lower(handle)", "is on an earlier line with another external id"),
            ("external_id", "has the external id of an earlier line"),
            ("account_id", "is the account of an earlier line"),
        ):
            await work.skip(cause, _LATER_WITH_THE_SAME.format(shared), is_bad=True)
        added = await work.count("people WHERE account_id IS NULL")
        updated = await work.count(_CHANGED)
        work.report.count("accounts added", added)
        work.report.count("accounts updated", updated)
        work.report.count("already there", await work.count("people") - added - updated)
        return added + updated

    async def apply(self, work: Workspace) -> None:
        await work.run(_INSERT)
        await lock_accounts(work, f"SELECT account_id FROM {_CHANGED}")
        hidden = await work.connection.scalars(_HIDDEN)
        await event_log.record(
            await plain(work.connection), [TrendReviewDue(each) for each in hidden]
        )
        await work.run(_UPDATE)


def _external_id(values: Values) -> str | None:
    """An application may have made up any string, and JSON gives it exactly."""
    if FROM_JSON in values and isinstance(exact := values.get("external_id"), str) and exact:
        check_identifier("external_id", exact)
        return exact
    return fields.identifier(values, "external_id")
