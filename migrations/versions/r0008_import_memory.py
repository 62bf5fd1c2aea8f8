"""What keeps an old file from bringing back a deleted account or list."""

from alembic import op

revision = "0008"
down_revision = "0007"

_STATEMENTS = (
    """CREATE TABLE imported_lists (
        source text COLLATE "C",
        owner_id bigint,
        old_id text COLLATE "C",
        list_id bigint NOT NULL,
        PRIMARY KEY (source, owner_id, old_id)
    )""",
    "CREATE TABLE former_names (digest bytea, account_id bigint, PRIMARY KEY (digest, account_id))",
    """CREATE FUNCTION name_digest(sign text, name text) RETURNS bytea
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN sha256(convert_to(sign || name, 'UTF8'))""",
    """CREATE FUNCTION note_former_names() RETURNS trigger
    LANGUAGE plpgsql AS $$
    BEGIN
        INSERT INTO former_names
        SELECT digest, OLD.id FROM unnest(ARRAY[
            name_digest('@', lower(OLD.handle)),
            CASE WHEN NEW.handle IS NULL THEN name_digest('=', OLD.external_id) END
        ]) AS digest WHERE digest IS NOT NULL
        ON CONFLICT DO NOTHING;
        RETURN NULL;
    END $$""",
    """CREATE TRIGGER note_former_names AFTER UPDATE OF handle ON users
    FOR EACH ROW WHEN (lower(OLD.handle) IS DISTINCT FROM lower(NEW.handle))
    EXECUTE FUNCTION note_former_names()""",
)


def upgrade() -> None:
    for statement in _STATEMENTS:
        op.execute(statement)
