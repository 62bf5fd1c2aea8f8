"""`fanline import …` and `fanline export`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from fanline.base.errors import CommandFailed
from fanline.tools.imports.options import AccountKey, DateOrder, ImportOptions, Relationship
from fanline.tools.running import run_with_services

commands = typer.Typer()
importers = typer.Typer(
    help="Load users, follows, posts and more from files.", no_args_is_help=True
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
    str | None, typer.Option(help="A name for the system that the old ids belong to.")
]
LongPosts = Annotated[
    bool, typer.Option("--long-posts", help="Keep texts over FANLINE_POST_LENGTH.")
]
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
    _run("users", **locals())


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
    _run("follows", **locals())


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
    _run("posts", **locals())


@importers.command()
def lists(
    file: File,
    owner: Owner = None,
    domain: Domain = None,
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
    """Add lists: owner, name, member. With --as, the lists from Mastodon."""
    _run("lists", **locals())


def _plain_rows(
    context: typer.Context,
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
    given = dict(locals())
    _run(given.pop("context").info_name, **given)


for _name, _summary in {
    "groups": "Add groups: key, access (open or closed), and optionally name and description.",
    "members": "Add members to groups: group, user, and optionally role.",
    "bookmarks": "Add bookmarks: user, and the old id of an imported post.",
    "likes": "Add likes: user, and the old id of an imported post.",
    "tags": "Add followed tags: user, tag.",
    "markers": "Move read markers forward: user, feed, and the old id of an imported post.",
}.items():
    importers.command(_name, help=_summary)(_plain_rows)


@importers.command("export")
def whole_export(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False)],
    source: Source = None,
    reuse_names: ReuseNames = False,
) -> None:
    """Import each file that `fanline export` wrote in a folder, in the right order."""
    from fanline.tools.imports.kinds import IMPORTERS
    from fanline.tools.imports.report import NothingUsable

    if not (folder / "users.jsonl").exists():
        raise CommandFailed(f"{folder} is no export: it has no users.jsonl.")
    for name in IMPORTERS:
        if (file := folder / f"{name}.jsonl").exists():
            typer.echo(file)
            try:
                _run(name, file, source=source, reuse_names=reuse_names)
            except NothingUsable as report:  # Its rows may all concern what has been deleted.
                typer.echo(report)


@commands.command()
def export(folder: Annotated[Path, typer.Argument(file_okay=False, help="Made if new.")]) -> None:
    """Write accounts and all they keep as files that `fanline import export` reads back."""
    from fanline.tools.export import export

    with _naming_file_errors():
        written = run_with_services(lambda services: export(services, folder))
    for path, rows in written.items():
        typer.echo(f"{rows:>11,} rows in {path}")


def _run(name: str, /, file: Path, **given: Any) -> None:
    from fanline.tools.imports.kinds import IMPORTERS
    from fanline.tools.imports.progress import ImportProgress
    from fanline.tools.imports.run import run_import

    options = ImportOptions(**{key: value for key, value in given.items() if value is not None})
    paths = [path.resolve() for path in (file, options.id_map, options.report) if path]
    if len(set(paths)) < len(paths):
        raise CommandFailed("The file, --id-map and --report must be different files.")
    importer, progress = IMPORTERS[name](options), ImportProgress()
    with _naming_file_errors(), progress.bar:
        report = run_with_services(lambda services: run_import(services, importer, file, progress))
    typer.echo(report.summary())


@contextmanager
def _naming_file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CommandFailed(f"{error.filename or 'A file'}: {error.strerror or error}.") from None
