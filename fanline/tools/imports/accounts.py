"""Matches the names in a file with accounts, in the table `names`."""

from fanline.base.errors import CommandFailed
from fanline.model.account_rules import lookup_handle
from fanline.tools.imports.options import BY_ADDRESS, BY_EXTERNAL_ID, BY_HANDLE, owner_name
from fanline.tools.imports.report import quoted
from fanline.tools.imports.workspace import Workspace

_MATCH = """UPDATE names SET account_id = users.id FROM users
    WHERE account_id IS NULL AND NOT was_deleted AND """
_BY_HANDLE = f"{_MATCH} sign = '{BY_HANDLE}' AND lower(users.handle) = lower(bare)"
_BY_EXTERNAL_ID = f"""{_MATCH} sign <> '{BY_HANDLE}' AND users.external_id = bare
    AND users.handle IS NOT NULL"""
# ada@one.example and ada@two.example are two people, and at most one of them is our ada.
_BY_NAME_IN_ADDRESS = f"""{_MATCH} lower(users.handle) = lower(split_part(bare, '@', 1))
    AND sign = '{BY_ADDRESS}' AND CASE
        WHEN strpos(bare, '@') = 0 THEN true
        WHEN :domain <> '' THEN lower(split_part(bare, '@', 2)) = lower(:domain)
        ELSE lower(users.handle) NOT IN (
            SELECT lower(split_part(bare, '@', 1)) FROM names WHERE sign = '{BY_ADDRESS}'
            GROUP BY 1 HAVING count(DISTINCT lower(bare)) > 1)
    END"""
_UNKNOWN_HANDLE = f"account_id IS NULL AND sign = '{BY_HANDLE}' AND NOT was_deleted"
_CREATE = f"""
    WITH made AS (
        INSERT INTO users (handle)
        SELECT bare FROM (
            SELECT DISTINCT ON (lower(bare)) bare, line FROM names WHERE {_UNKNOWN_HANDLE}
            ORDER BY lower(bare), line
        ) AS first_spellings ORDER BY line, bare
        ON CONFLICT DO NOTHING RETURNING id
    ) SELECT id FROM made
"""


DELETED = "rows skipped: the account was deleted (if this is someone else, pass --reuse-names)"
_UNKNOWN_ID = "rows skipped: no account has that external id (import users, or pass --by handle)"
_UNKNOWN_ADDRESS = "rows skipped: no account, or not just one, matches that address (see --domain)"


def was_deleted(sign: str, name: str) -> str:
    """SQL for whether a deleted account ever had this handle or external id."""
    return f"""EXISTS (
        SELECT FROM former_names JOIN users ON users.id = former_names.account_id
        WHERE users.handle IS NULL AND digest = name_digest(
            '{sign}', {f"lower({name})" if sign == BY_HANDLE else name}))"""


async def require_owner(work: Workspace, typed: str) -> None:
    """A slip in `--as` must not give one person's history to a new account."""
    query = "SELECT 1 FROM users WHERE lower(handle) = :handle"
    if not await work.first(query, handle=lookup_handle(typed)):
        raise CommandFailed(
            f"--as: there is no account {quoted(typed)}. Sign up, or import users, first."
        )


async def match_accounts(work: Workspace, *columns: str) -> None:
    """Makes an account, without a password, for each unknown handle in these staged columns."""
    mentions = " UNION ALL ".join(
        f"SELECT line, {column} AS name FROM staged" for column in columns
    )
    await work.derive(
        "names",
        f"""SELECT name, left(name, 1) AS sign, substr(name, 2) COLLATE "default" AS bare,
                   min(line) AS line, CAST(NULL AS bigint) AS account_id, false AS was_deleted
            FROM ({mentions}) AS mentions WHERE name IS NOT NULL GROUP BY name""",
    )
    await work.run(_BY_HANDLE)
    await work.run(_BY_EXTERNAL_ID)
    if work.options.owner:
        await work.run(_BY_NAME_IN_ADDRESS, domain=work.options.domain or "")
    if not work.options.reuse_names:
        await _leave_out_the_deleted(work)
    if work.options.by is None:
        await _refuse_ids_taken_for_handles(work)
    await work.derive("created", _CREATE)
    if created := await work.count("created"):
        work.report.count("accounts created", created)
    await work.run(_BY_HANDLE)
    await work.run("ANALYZE names")


async def skip_unmatched(work: Workspace, *columns: str) -> None:
    for column in columns:
        for sign, outcome in (
            (BY_HANDLE, DELETED),
            (BY_EXTERNAL_ID, _UNKNOWN_ID),
            (BY_ADDRESS, _UNKNOWN_ADDRESS),
        ):
            await work.note(
                outcome,
                f"""SELECT staged.line, bare FROM staged JOIN names ON name = {column}
                    WHERE account_id IS NULL AND sign = '{sign}'
                      AND NOT EXISTS (SELECT FROM set_aside WHERE line = staged.line)""",
            )
            await work.run("ANALYZE set_aside")


async def drop_unused_accounts(work: Workspace, lines: str, *columns: str) -> None:
    """Takes back the new accounts that none of these staged lines names."""
    dropped = await work.run(f"""
        DELETE FROM users WHERE id IN (
            SELECT id FROM created
            EXCEPT SELECT account_id FROM names WHERE name IN (
                SELECT unnest(ARRAY[{", ".join(columns)}]) FROM staged WHERE line IN ({lines})))
    """)
    work.report.count("accounts created", -dropped)


async def lock_accounts(work: Workspace, ids: str) -> None:
    """Live writes by these accounts wait from here until the commit, so this comes late."""
    deleted = await work.first(f"""
        WITH locked AS MATERIALIZED (
            SELECT handle FROM users WHERE id IN ({ids}) ORDER BY id FOR NO KEY UPDATE
        ) SELECT count(*) FROM locked WHERE handle IS NULL
    """)
    if deleted[0]:
        raise CommandFailed(
            "Nothing was imported: one of the file's accounts was deleted meanwhile. Run it again."
        )


async def _leave_out_the_deleted(work: Workspace) -> None:
    """Whoever has the handle now must not get the deleted account's posts and followers."""
    await work.run(
        f"""UPDATE names SET account_id = NULL, was_deleted = true
            WHERE sign = '{BY_HANDLE}' AND name <> :owner AND {was_deleted(BY_HANDLE, "bare")}""",
        owner=owner_name(work.options.owner or ""),
    )


async def _refuse_ids_taken_for_handles(work: Workspace) -> None:
    clash = await work.first(f"""
        SELECT line, bare FROM names JOIN users ON external_id = bare
        WHERE {_UNKNOWN_HANDLE} ORDER BY line LIMIT 1
    """)
    if clash:
        raise CommandFailed(
            f"Line {clash.line}: {quoted(clash.bare)} is no one's handle, but is an account's "
            "external id. Pass --by external-id or, to make new accounts, --by handle."
        )
