"""Puts the community into the database. Every step can be repeated after an interruption."""

import tempfile
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from sqlalchemy import text

from fanline.base.errors import CommandFailed
from fanline.stores.services import Services
from fanline.tools.demo import cast
from fanline.tools.demo.history import SPAN, Row, make_history
from fanline.tools.imports.follows import FollowsImporter
from fanline.tools.imports.importer import Importer
from fanline.tools.imports.likes import LikesImporter
from fanline.tools.imports.options import ImportOptions
from fanline.tools.imports.posts import PostsImporter
from fanline.tools.imports.report import NothingUsable
from fanline.tools.imports.run import run_import
from fanline.tools.imports.users import UsersImporter
from fanline.tools.local.community import PASSWORD, SIGN_IN_HANDLES
from fanline.usecases.accounts import update_profile
from fanline.usecases.follows import follow
from fanline.usecases.groups import GroupChanges, upsert_group
from fanline.usecases.likes import like
from fanline.usecases.memberships import set_role
from fanline.usecases.mutes_and_blocks import block, mute
from fanline.usecases.passwords import hash_password
from fanline.usecases.posting import Draft, create_post
from fanline.usecases.transactions import transaction

# It starts each demo account's external id, which tells them from real people with those handles.
SOURCE = "fanline-demo"

_ACCOUNTS = text("""
    SELECT id, lower(handle) AS handle, external_id, password_hash NOTNULL AS has_password
    FROM users WHERE lower(handle) = ANY(:handles)
""")
_SET_PASSWORD = text("UPDATE users SET password_hash = :hash WHERE id = ANY(:ids)")


async def seed(services: Services) -> dict[str, int]:
    """Returns the accounts' ids by handle. What visitors changed stays, but for the passwords."""
    ids, is_complete = await _find_accounts(services)
    if not is_complete:
        await _import_community(services)
        ids, _ = await _find_accounts(services)
        await _add_relationships(services, ids)
        await _add_groups(services, ids)
    password_hash = await hash_password(services.settings, PASSWORD)
    async with transaction(services) as tx:
        sign_ins = [ids[handle] for handle in SIGN_IN_HANDLES]
        await tx.run(_SET_PASSWORD, hash=password_hash, ids=sign_ins)
    return ids


async def _find_accounts(services: Services) -> tuple[dict[str, int], bool]:
    rows = await services.database.rows(_ACCOUNTS, handles=list(cast.EVERYONE))
    if taken := [row.handle for row in rows if row.external_id != f"{SOURCE}:{row.handle}"]:
        raise CommandFailed(
            f"The demo needs handles that belong to other accounts here: {', '.join(taken)}. "
            "Give it a folder of its own with --data-dir."
        )
    # The passwords come last, so they show that everything before them was done.
    is_complete = len(rows) == len(cast.EVERYONE) and any(row.has_password for row in rows)
    return {row.handle: row.id for row in rows}, is_complete


async def _import_community(services: Services) -> None:
    now = datetime.now(UTC)
    users: list[Row] = [
        {
            "handle": person.handle,
            "external_id": f"{SOURCE}:{person.handle}",
            "display_name": person.name,
            "bio": person.bio,
            "created_at": (now - 2 * SPAN).isoformat(),
        }
        for person in cast.EVERYONE.values()
    ]
    follows: list[Row] = [{"follower": one, "followee": other} for one, other in cast.follows()]
    posts, likes = make_history(now)
    await _import(services, UsersImporter, users)
    await _import(services, FollowsImporter, follows)
    await _import(services, PostsImporter, posts)
    await _import(services, LikesImporter, likes)


async def _import(services: Services, kind: type[Importer], rows: list[Row]) -> None:
    with tempfile.NamedTemporaryFile(suffix=".jsonl") as file:
        file.write(msgspec.json.Encoder().encode_lines(rows))
        file.flush()
        # To a second import, a post that is there already is a bad row, as its date differs.
        importer = kind(ImportOptions(source=SOURCE, reuse_names=True, skip_bad_rows=True))
        with suppress(NothingUsable):
            print((await run_import(services, importer, Path(file.name))).summary())


async def _add_relationships(services: Services, ids: dict[str, int]) -> None:
    await update_profile(services, ids[cast.PROTECTED], {"is_protected": True})
    for handle in cast.PENDING_REQUESTS:
        await follow(services, ids[handle], ids[cast.PROTECTED])
    for handle, target in cast.MUTES:
        await mute(services, ids[handle], ids[target])
    for handle, target in cast.BLOCKS:
        await block(services, ids[handle], ids[target])


async def _add_groups(services: Services, ids: dict[str, int]) -> None:
    """Not imported, since an import notifies nobody, and these are to ring the members' bells."""
    for group in cast.GROUPS:
        about: GroupChanges = {
            "name": group.name,
            "description": group.description,
            "is_closed": group.is_closed,
        }
        await upsert_group(services, None, group.key, about, may_create=True)
        admin, *others = members = [ids[handle] for handle in group.members]
        for member in members:
            await set_role(services, None, group.key, member, is_admin=member == admin)
        for number, (handle, words) in enumerate(group.posts):
            draft = Draft(words, group_key=group.key, idempotency_key=f"{group.key}/{number}")
            post_id = await create_post(services, ids[handle], draft)
            for fan in others:
                await like(services, fan, post_id)
