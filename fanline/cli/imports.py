"""`fanline import …` and `fanline export`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fanline.base.errors import CommandFailed
from fanline.tools.imports.options import AccountKey, DateOrder, ImportOptions, Relationship
from fanline.tools.running import run_with_services

if TYPE_CHECKING:
    from fanline.tools.imports.importer import Importer

commands = typer.Typer()
importers = typer.Typer(
    help="Load users, follows, posts or likes from a file.", no_args_is_help=True
)
commands.add_typer(importers, name="import")

File = Annotated[
    Path, typer.Argument(exists=True, help="CSV or a similar table, or JSON Lines; may be gzipped.")
]
Encoding = Annotated[str, typer.Option(help="The file's encoding: shift_jis, euc-kr, utf-16, …")]
Columns = Annotated[
    str | None,
    typer.Option(
        help="Without a header, the order: followee,-,follower. With one, names: follower=fan."
    ),
]
NoQuotes = Annotated[bool, typer.Option("--no-quotes", help='Read " as an ordinary character.')]
Escapes = Annotated[
    bool | None,
    typer.Option(help=r"Whether this is PostgreSQL's text export, where \n is a line break."),
]
Null = Annotated[
    list[str] | None, typer.Option(metavar="WORD", help="A cell that is only this word is empty.")
]
Public = Annotated[
    list[str] | None, typer.Option(metavar="WORD", help="Also publish rows with this visibility.")
]
Kind = Annotated[Relationship | None, typer.Option(help="What rows without a kind are.")]
Order = Annotated[DateOrder | None, typer.Option(help="How to read a date like 01/02/2024.")]
Timezone = Annotated[
    str | None, typer.Option(help="The zone of dates without one, such as Asia/Tokyo; else UTC.")
]
By = Annotated[AccountKey | None, typer.Option(help="What the file's account columns hold.")]
Owner = Annotated[
    str | None, typer.Option("--as", metavar="HANDLE", help="The file is this account's own.")
]
Domain = Annotated[
    str | None, typer.Option(help="With --as, match only this Mastodon server's names to handles.")
]
Source = Annotated[
    str | None, typer.Option(help="A name for the system that the old post ids belong to.")
]
LongPosts = Annotated[bool, typer.Option("--long-posts", help="Keep texts over 280 characters.")]
ReuseNames = Annotated[
    bool, typer.Option("--reuse-names", help="Import rows that name a deleted account's handle.")
]
SkipBadRows = Annotated[bool, typer.Option("--skip-bad-rows", help="Import the other rows.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Report, and change nothing.")]
IdMap = Annotated[Path | None, typer.Option(dir_okay=False, help="Write old ids and new, as CSV.")]
ReportFile = Annotated[
    Path | None, typer.Option(dir_okay=False, help="List every bad or skipped row, as CSV.")
]


@importers.command()
def users(
    file: File,
    encoding: Encoding = "utf-8",
    columns: Columns = None,
    no_quotes: NoQuotes = False,
    escapes: Escapes = None,
    null: Null = None,
    date_order: Order = None,
    timezone: Timezone = None,
    reuse_names: ReuseNames = False,
    skip_bad_rows: SkipBadRows = False,
    dry_run: DryRun = False,
    id_map: IdMap = None,
    report: ReportFile = None,
) -> None:
    """Create or update accounts: handle, and optionally external_id, display_name, bio, …"""
    arguments = dict(locals())
    from fanline.tools.imports.users import UsersImporter

    _run(UsersImporter, **arguments)


@importers.command()
def follows(
    file: File,
    owner: Owner = None,
    kind: Kind = None,
    domain: Domain = None,
    by: By = None,
    encoding: Encoding = "utf-8",
    columns: Columns = None,
    no_quotes: NoQuotes = False,
    escapes: Escapes = None,
    null: Null = None,
    date_order: Order = None,
    timezone: Timezone = None,
    reuse_names: ReuseNames = False,
    skip_bad_rows: SkipBadRows = False,
    dry_run: DryRun = False,
    report: ReportFile = None,
) -> None:
    """Add follows: follower, followee. With --as, a following list from Mastodon."""
    arguments = dict(locals())
    from fanline.tools.imports.follows import FollowsImporter

    _run(FollowsImporter, **arguments)


@importers.command()
def posts(
    file: File,
    owner: Owner = None,
    by: By = None,
    source: Source = None,
    long_posts: LongPosts = False,
    public: Public = None,
    encoding: Encoding = "utf-8",
    columns: Columns = None,
    no_quotes: NoQuotes = False,
    escapes: Escapes = None,
    null: Null = None,
    date_order: Order = None,
    timezone: Timezone = None,
    reuse_names: ReuseNames = False,
    skip_bad_rows: SkipBadRows = False,
    dry_run: DryRun = False,
    id_map: IdMap = None,
    report: ReportFile = None,
) -> None:
    """Add posts: author, text, created_at. With --as, also a Twitter archive, zipped or not."""
    arguments = dict(locals())
    from fanline.tools.imports.posts import PostsImporter

    _run(PostsImporter, **arguments)


@importers.command()
def likes(
    file: File,
    by: By = None,
    source: Source = None,
    encoding: Encoding = "utf-8",
    columns: Columns = None,
    no_quotes: NoQuotes = False,
    escapes: Escapes = None,
    null: Null = None,
    reuse_names: ReuseNames = False,
    skip_bad_rows: SkipBadRows = False,
    dry_run: DryRun = False,
    report: ReportFile = None,
) -> None:
    """Add likes: user, and the old id of an imported post."""
    arguments = dict(locals())
    from fanline.tools.imports.likes import LikesImporter

    _run(LikesImporter, **arguments)


@commands.command()
def export(folder: Annotated[Path, typer.Argument(file_okay=False, help="Made if new.")]) -> None:
    """Write users, relationships, posts and likes as files that `fanline import` reads back."""
    from fanline.tools.export import export

    with _naming_file_errors():
        written = run_with_services(lambda services: export(services, folder))
    for path, rows in written.items():
        typer.echo(f"{rows:>11,} rows in {path}")


def _run(make: type["Importer"], /, file: Path, **given: Any) -> None:
    from fanline.tools.imports.progress import ImportProgress
    from fanline.tools.imports.run import run_import

    options = ImportOptions(**{name: value for name, value in given.items() if value is not None})
    paths = [path.resolve() for path in (file, options.id_map, options.report) if path]
    if len(set(paths)) < len(paths):
        raise CommandFailed("The file, --id-map and --report must be different files.")
    importer, progress = make(options), ImportProgress()
    with _naming_file_errors(), progress.bar:
        report = run_with_services(lambda services: run_import(services, importer, file, progress))
    typer.echo(report.summary())


@contextmanager
def _naming_file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CommandFailed(f"{error.filename or 'A file'}: {error.strerror or error}.") from None
