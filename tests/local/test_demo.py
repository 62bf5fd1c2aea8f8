import json
import random
import re
import subprocess
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from fanline.settings import Settings
from fanline.tools.demo import cast
from fanline.tools.demo.story import Story
from fanline.tools.local import programs
from fanline.tools.local.community import CELEBRITY_THRESHOLD, PASSWORD, SIGN_IN_HANDLES
from fanline.usecases.posting import Draft
from tests.support.processes import run_fanline
from tests.support.servers import temporary_folder
from tests.support.stack import Up, eventually

pytestmark = pytest.mark.slow

SIGN_IN = """mutation($handle: String!, $password: String!) {
    signIn(input: {handle: $handle, password: $password}) { token } }"""
HOME = """query($after: String) { homeTimeline(first: 100, after: $after) {
    pageInfo { hasNextPage endCursor }
    edges { node { id text createdAt likeCount replyToId quoteOfId repostOf { id }
                   author { handle } entities { kind } } } } }"""
PROFILE = "query($handle: String!) { user(handle: $handle) { postCount followerCount } }"


@pytest.fixture(scope="module")
def demo():
    with temporary_folder() as folder, Up(folder, "--demo") as up:
        yield up


def sign_in(demo, handle):
    return demo.data_of(SIGN_IN, handle=handle, password=PASSWORD)["signIn"]["token"]


@pytest.fixture(scope="module")
def maya(demo):
    return sign_in(demo, "maya")


def whole_timeline(demo, token):
    posts, page_info = [], {"hasNextPage": True, "endCursor": None}
    while page_info["hasNextPage"]:
        page = demo.data_of(HOME, token, after=page_info["endCursor"])["homeTimeline"]
        posts += [edge["node"] for edge in page["edges"]]
        page_info = page["pageInfo"]
    return posts


def test_the_printed_curl_line_returns_a_timeline(demo):
    assert f"maya, password {PASSWORD}" in demo.logs()
    line = re.search(r"curl .*", demo.logs())[0]
    answer = json.loads(subprocess.check_output(line, shell=True))
    assert len(answer["data"]["homeTimeline"]["edges"]) == 5


def test_mayas_timeline_has_something_of_everything(demo, maya):
    posts = whole_timeline(demo, maya)
    texts = " ".join(post["text"] for post in posts)
    assert all(re.search(script, texts) for script in (" the ", "[ぁ-ん]", "[가-힣]"))
    for field in ("replyToId", "quoteOfId", "repostOf", "likeCount"):
        assert any(post[field] for post in posts), field
    kinds = {entity["kind"] for post in posts for entity in post["entities"]}
    assert kinds == {"HASHTAG", "MENTION", "LINK"}
    assert datetime.fromisoformat(posts[-1]["createdAt"]) < datetime.now(UTC) - timedelta(days=10)
    authors = {post["author"]["handle"] for post in posts}
    assert {person.handle for person in cast.CHARACTERS} - authors == {"dealsdave", "replyguy"}


def test_the_protected_account_has_requests_to_answer(demo):
    query = "{ viewer { followRequestCount user { isProtected } } }"
    viewer = demo.data_of(query, sign_in(demo, "nina"))["viewer"]
    assert viewer == {"followRequestCount": 2, "user": {"isProtected": True}}


def test_the_history_becomes_searchable_once_opensearch_is_up(demo, maya):
    eventually(lambda: re.search("OpenSearch is up|without post search", demo.logs()), 200)
    if not programs.OPENSEARCH.is_fetched:
        pytest.skip("OpenSearch is not to be had here.")
    query = '{ searchPosts(query: "三日なら六杯") { edges { node { author { handle } } } } }'
    found = {"searchPosts": {"edges": [{"node": {"author": {"handle": "haruto"}}}]}}
    eventually(lambda: demo.ask(query, maya).get("data") == found)


def test_it_keeps_posting(demo, maya):
    query = "{ homeTimeline(first: 1) { edges { node { createdAt } } } }"

    def age_of_newest():
        [edge] = demo.data_of(query, maya)["homeTimeline"]["edges"]
        return datetime.now(UTC) - datetime.fromisoformat(edge["node"]["createdAt"])

    # The history ends two minutes before the start.
    eventually(lambda: age_of_newest() < timedelta(seconds=30))


def test_a_restart_doubles_nothing_and_restores_a_deleted_account(demo, maya):
    haruto = demo.data_of(PROFILE, maya, handle="haruto")
    demo.data_of("mutation { deleteAccount { deletedId } }", sign_in(demo, "seoyeon"))
    demo.arguments.append("--no-search")
    demo.restart()
    assert demo.data_of(PROFILE, maya, handle="haruto") == haruto
    assert whole_timeline(demo, sign_in(demo, "seoyeon"))
    verified = run_fanline({"data_dir": demo.data}, "verify", "--sample", "20")
    assert verified.returncode == 0, verified.stdout + verified.stderr


def test_only_the_celebrities_pass_the_threshold():
    followers = Counter(followee for _, followee in set(cast.follows()))
    passing = {handle for handle, count in followers.items() if count >= CELEBRITY_THRESHOLD}
    assert passing == set(cast.CELEBRITIES)


def test_the_story_never_runs_out_and_the_silent_stay_silent():
    story = Story(random.Random(1), silent=SIGN_IN_HANDLES)
    for post_id in range(1, 2000):
        entry = story.next_entry()
        likers = story.note_posted(entry, post_id)
        assert not {entry.author, *likers} & set(SIGN_IN_HANDLES)
        assert not set("{|}") & set(entry.text)
        if not entry.repost_of:
            Draft(entry.text).check(Settings())
