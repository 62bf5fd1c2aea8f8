"""The ids that posts have in the application. They are kept with those of imports."""

from sqlalchemy import text

from fanline.base.errors import Conflict
from fanline.model.post_rules import DEFAULT_SOURCE, check_external_id
from fanline.stores.services import Services
from fanline.usecases.transactions import Transaction

_FIND = text(f"""
    SELECT post_id, author_id FROM imported_posts LEFT JOIN posts ON id = post_id
    WHERE (source, old_id) = ('{DEFAULT_SOURCE}', :external_id)
""")
_CLAIM = text(f"""
    INSERT INTO imported_posts (source, old_id, post_id)
    VALUES ('{DEFAULT_SOURCE}', :external_id, :post) ON CONFLICT DO NOTHING
""")


async def earlier_post(tx: Transaction, author_id: int, external_id: str) -> int | None:
    """The author must be locked: then neither a retry nor an import can add theirs meanwhile."""
    earlier = await tx.first(_FIND, external_id=external_id)
    if earlier is None:
        return None
    if earlier.author_id is None:
        raise Conflict("This externalId was used for a post that has been deleted.")
    if earlier.author_id != author_id:
        raise _taken()
    return int(earlier.post_id)


async def claim_external_id(tx: Transaction, external_id: str, post_id: int) -> None:
    if not await tx.run(_CLAIM, external_id=external_id, post=post_id):
        raise _taken()


def _taken() -> Conflict:
    return Conflict("This externalId was used for another user's post.")


async def post_id_by_external_id(services: Services, external_id: str) -> int | None:
    """The post may have been deleted since."""
    check_external_id(external_id)
    rows = await services.database.rows(_FIND, external_id=external_id)
    return rows[0].post_id if rows else None
