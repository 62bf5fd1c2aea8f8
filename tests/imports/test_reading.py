import gzip
import io
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fanline.base.errors import BadUserInput, CommandFailed
from fanline.tools.imports.follows import FollowsImporter
from fanline.tools.imports.options import ImportOptions
from fanline.tools.imports.posts import PostsImporter
from fanline.tools.imports.reading.columns import POSTS as POST_COLUMNS
from fanline.tools.imports.reading.dates import DateReader
from fanline.tools.imports.reading.lines import MAX_LINE_LENGTH, read_lines
from fanline.tools.imports.reading.records import read_records
from fanline.tools.imports.report import Report
from fanline.tools.imports.users import UsersImporter


def read(kind, content, **options):
    """The rows that would be staged, without their line numbers. Bad rows raise."""
    importer, report = kind(ImportOptions(**options)), Report()
    file = io.BufferedReader(io.BytesIO(content.encode() if isinstance(content, str) else content))
    lines = read_lines(file, importer.options.encoding)
    rows = []
    for line, values in read_records(lines, importer.shape, importer.options, report):
        try:
            rows.append(importer.parse(line, values)[1:])
        except BadUserInput as error:
            report.refuse(line, str(error))
    report.stop_at_bad_rows()
    return rows


@pytest.mark.parametrize(
    "content",
    [
        "follower,followee\nada,bo\nbo,cy\n",
        "ada bo\nbo   cy",
        "ada\tbo\t0.5\rbo\tcy\t1\r",
        "\ufeffFollowee;Note;FOLLOWER\r\nbo;a, b;ada\r\n;;\r\ncy;;bo\r\n",
        '# made "by hand\n\n@ada, @bo\n  \n# more\n"bo","cy"\n',
        "Follower and followee list\n\nfollower followee\nada bo\nbo cy\n",
        "Our follows\nada,bo\nbo,cy\n",
        "sep=;\nsource;target\nada;bo\nsource;target\nbo;cy\n",
        "# followee\tfollower\nbo\tada\ncy\tbo\n",
        '{"Follower": "ada", "followee": "bo"}\n\n{"followee": "cy", "x": 1, "follower": "bo"}\n',
        "# An example\n# FromNodeId\tToNodeId\nada\tbo\nbo\tcy\n",
        gzip.compress(b"ada bo\nbo cy\n"),
    ],
)
def test_follows_as_people_save_them(content):
    assert [row[:2] for row in read(FollowsImporter, content)] == [("@ada", "@bo"), ("@bo", "@cy")]


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("fan,idol\nada,bo\n", "follower=fan,followee=idol"),
        ("bo,7,ada\n", "followee,-,follower"),
        ("source,target\nbo,ada\n", "followee,follower"),
    ],
)
def test_columns_can_be_named_or_ordered(content, columns):
    assert read(FollowsImporter, content, columns=columns)[0][:2] == ("@ada", "@bo")


@pytest.mark.parametrize(
    ("content", "options", "text"),
    [
        ('ada,"a, ""b""\n#c\n\nd",2024-03-14\n', {}, 'a, "b"\n#c\n\nd'),
        ("ada;one, two, three;2024-03-14\n", {}, "one, two, three"),
        ("text,author,date\n# note\n#tag first,ada,2024-03-14\n", {}, "#tag first"),
        ('ada\t"Hi" she said\t2024-03-14\n', {"no_quotes": True}, '"Hi" she said'),
        ("ada\tC:\\new\t2024-03-14\n", {"escapes": False}, "C:\\new"),
        (
            "\tada\t2024-03-14\ta\\",
            {"escapes": True, "columns": "id,author,created_at,text"},
            "a\\",
        ),
        ("ada,C:\\new,2024-03-14\n", {}, "C:\\new"),
        ("ada\t\\(^o^)/\t2024-03-14\tignored\\n\n", {}, "\\(^o^)/"),
        ('{"author": "ada", "text": "\\\\N", "date": "2024-03-14"}', {}, "\\N"),
        ("ada,表示ソフト,2024-03-14".encode("shift_jis"), {"encoding": "shift_jis"}, "表示ソフト"),
        ("ada,안녕,2024-03-14".encode("euc-kr"), {"encoding": "euc-kr"}, "안녕"),
        ("ada\t猫\t2024-03-14".encode("utf-16"), {"encoding": "utf-16"}, "猫"),
        (f"ada,{'a' * 500},2024-03-14", {"long_posts": True}, "a" * 500),
    ],
)
def test_text_arrives_as_typed(content, options, text):
    [(_, author, _, found, *_)] = read(PostsImporter, content, **options)
    assert (author, found) == ("@ada", text)


POSTS = "id,author,text,created_at,media\n"
OUTBOX = '{"@context":["https://www.w3.org/ns/activitystreams"],"orderedItems":[]}'
TWEETS_CSV = """tweet_id,timestamp,text,retweeted_status_user_id,expanded_urls
7,2016-01-02 03:04:05 +0000,fish &amp; chips,,
"""


@pytest.mark.parametrize(
    ("kind", "content", "message"),
    [
        (FollowsImporter, "", "empty"),
        (FollowsImporter, "ada bo\nbo\nbo cy\n", "line 2: followee is missing"),
        (FollowsImporter, "ada bo\nbo c\x1by\n", r"line 2: followee 'c\\x1by' is not a handle"),
        (FollowsImporter, "fan,idol\n1,2\n3,4\n", "Line 1 looks like a header.*--columns"),
        (FollowsImporter, "end_1,end_2\n5,60\n6,70\n", "Line 1 looks like a header"),
        (FollowsImporter, "end1 end2\n5 60\n", "Line 1 looks like a header"),
        (FollowsImporter, "fan,idol\n@ada,@bo\n@bo,@cy\n", "Line 1 looks like a header"),
        (FollowsImporter, "fan,idol,since\na,b,2020-01-01\nb,c,2021-01-01", "like a header"),
        (PostsImporter, OUTBOX, "Mastodon archive.*jq"),
        (PostsImporter, OUTBOX.replace("{", "{\n "), "Mastodon archive.*jq"),
        (PostsImporter, OUTBOX + " " * MAX_LINE_LENGTH, "Mastodon archive.*jq"),
        (PostsImporter, '[{"text": "' + "a" * MAX_LINE_LENGTH, "JSON array"),
        (PostsImporter, TWEETS_CSV, "tweets.csv from a Twitter archive.*zip file or folder"),
        (PostsImporter, "window.YTD.tweets.part0 = [", "part of a Twitter archive"),
        (FollowsImporter, "follower,idol\nada,bo\n", "no column for followee"),
        (FollowsImporter, "Account address,Show boosts\nbo@a.example,true\n", "--as HANDLE"),
        (FollowsImporter, '[{"follower": "ada"}]', "JSON array"),
        (FollowsImporter, '{"follower":"a","followee":"b"}\n{"a":', "line 2: not a JSON object"),
        (FollowsImporter, '{"a":' + "[" * 100_000, "line 1: not a JSON object"),
        (FollowsImporter, gzip.compress(b"ada bo\n" * 99)[:-9], "gzip file is damaged"),
        (FollowsImporter, b"PK\x03\x04", "workbook"),
        (FollowsImporter, "a" * MAX_LINE_LENGTH, "Line 1 has"),
        (UsersImporter, "handle,name\nada,Ada\nyuki,雪\n".encode("cp932"), "Line 3.*--encoding"),
        (UsersImporter, "handle,bio\nada,maths, mostly\n", "line 2: 3 cells for 2 columns"),
        (UsersImporter, "handle,avatar\nada,javascript:alert(1)\n", "line 2: avatarUrl must"),
        (UsersImporter, "handle\tbio\nada\ta\\\\b\n", r"line 2: bio has \\\\.*--escapes"),
        (PostsImporter, "ada\ta\\nb\t2024-03-14\n", r"line 1: text has \\n.*--no-escapes"),
        (PostsImporter, "ada hi 2024-03-14 09:30\n", "line 1: 4 cells for 3 columns"),
        (
            PostsImporter,
            POSTS + '1,ada,"a\nb",2024-03-14\n2,ada,,2024-03-14',
            "line 4: A post needs text",
        ),
        (PostsImporter, POSTS + '1,ada,"open,2024-03-14\n', "line 2: a quote is misplaced"),
        (PostsImporter, POSTS + "1,ada,a\0b,2024-03-14", "line 2: text may not contain NUL"),
        (PostsImporter, POSTS + f"1,ada,{'a' * 281},2024-03-14", "not 281.*--long-posts"),
        (PostsImporter, POSTS + "12.000,ada,hi,2024-03-14", "changed by a spreadsheet"),
        (PostsImporter, POSTS + "1\u00a0001,ada,hi,2024-03-14", "changed by a spreadsheet"),
        (PostsImporter, POSTS + "#REF!,ada,hi,2024-03-14", "changed by a spreadsheet"),
        (FollowsImporter, "#DIV/0!,2\n2,3\n", "line 1: follower '#DIV/0!'"),
        (PostsImporter, POSTS + "1.23457E+18,ada,hi,2024-03-14", "loses digits"),
        (PostsImporter, POSTS + "1,ada,hi,2024-03-14,ftp://a.example/x", "media.0.url must"),
        (PostsImporter, POSTS + "1,ada,hi,01/02/2024", "line 2.*ambiguous.*--date-order"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_bad_file_gets_its_line_and_cause(kind, content, message):
    with pytest.raises(CommandFailed, match=message):
        read(kind, content)


@pytest.mark.parametrize(
    ("typed", "options"),
    [
        ("2024-03-04T09:30:00Z", {}),
        ("2024-03-04 18:30:00.000000+09", {}),
        ("2024-03-04 09:30:00 UTC", {}),
        ("2024-03-04 09:30", {}),
        ("2024-03-04 18:30:00 JST", {"timezone": "Asia/Tokyo"}),
        ("2024/3/4 18:30", {"timezone": "Asia/Tokyo"}),
        ("2024年3月4日 18:30", {"timezone": "Asia/Tokyo"}),
        ("2024. 3. 4. 18:30", {"timezone": "Asia/Seoul"}),
        ("Mon Mar 04 09:30:00 +0000 2024", {}),
        ("Mon, 04 Mar 2024 18:30:00 GMT+0900", {}),
        ("04.03.2024 09:30", {"date_order": "dmy"}),
        ("3/4/24 9:30 AM", {"date_order": "mdy"}),
        ("04-03-2024 09.30", {"date_order": "dmy"}),
        ("4.3.2024 9.30.00", {"date_order": "dmy"}),
        ("2024-03-04 09.30", {}),
        ("4 Mar 2024, 18.30 +0900", {}),
        ("1709544600", {}),
        ("1709544600.0", {}),
        ("1709544600000", {}),
        ("1709544600000000", {}),
        ("202403040930", {}),
    ],
)
def test_one_moment_in_many_spellings(typed, options):
    moment = DateReader(ImportOptions(**options)).read(typed)
    assert moment == datetime(2024, 3, 4, 9, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("03/04/2024", "--date-order"),
        ("24-03-14", "--date-order"),
        ("2024-03-04 09:30 CST", "--timezone"),
        ("45355", "serial number"),
        ("March 4", "lacks"),
        ("2024-02-30", "not a date"),
        ("0001-01-01T00:00:00+09:00", "before 1970"),
        ("2999-01-01", "future"),
    ],
)
def test_a_doubtful_date_is_never_guessed(typed, message):
    with pytest.raises(ValueError, match=message):
        DateReader(ImportOptions()).read(typed)


@pytest.mark.parametrize(
    "content",
    [
        "author,language,text,date,time,\nada,en,hi,2024-03-14,09:30,\n",
        '{"author": "ada", "language": "en"}\n{"language": 1, "date": 1, "time": 1}\n',
    ],
)
def test_the_report_names_the_columns_that_were_ignored(content):
    report = Report()
    list(read_records(enumerate(io.StringIO(content), 1), POST_COLUMNS, ImportOptions(), report))
    assert report.summary() == "Columns ignored: 'language', 'time'. See --columns."


def test_the_report_holds_no_formula():
    file = io.StringIO()
    Report(file).note(2, "skipped", "=1+1")
    assert file.getvalue().splitlines()[1] == "2,skipped,'=1+1"


PIECES = [*',;\t "\n\r#@{}[]:\0/-', "ada", "author", "text", "date", "2024", "03", "T", "+", "é"]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join), st.booleans())
def test_no_file_crashes_the_reader(content, as_date):
    try:
        rows = read(PostsImporter, f"ada\thi\t{content}" if as_date else content)
    except CommandFailed:
        return
    assert all(author.startswith("@") and "\0" not in text for _, author, _, text, *_ in rows)
